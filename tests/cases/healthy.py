"""Measure false alarms: check widely used packages, one at a time and all together.

    python -m tests.cases.healthy [--platform TAG]... [--python X.Y] [--show] [PACKAGE]...

It fails on an error that healthy_faults.toml doesn't list as real, and on one warning or more for
every two packages. It downloads the latest releases, about 3 GB. With --python it leaves out, and
names, the packages that have no wheel for that Python.
"""

import argparse
import os
import sys
import tomllib
from pathlib import Path

import click
from packaging.requirements import Requirement

import symscope
from symscope.index.client import Index
from symscope.index.progress import Progress
from symscope.index.settings import IndexOptions
from symscope.platforms.machine import Machine, parse_platform, parse_python
from symscope.report.findings_text import finding_lines

HERE = Path(__file__).parent
# Names without a release, so that each wheel is held to its own tag.
PLATFORMS = ("linux-x86_64", "macos-arm64", "windows-x86_64")
UNAVAILABLE = {("uvloop", "windows-x86_64")}


def packages():
    lines = (HERE / "healthy.txt").read_text().splitlines()
    return [line for line in lines if line and not line.startswith("#")]


def have_wheels(names, platform, python):
    machine = Machine(parse_platform(platform)[0], parse_python(python))
    with Index(IndexOptions(), Progress()) as index:
        index.prefetch(names)
        found = [name for name in names if any(index.candidates(Requirement(name), machine))]
    print(f"{platform}, without a wheel: {sorted({*names} - {*found})}", flush=True)
    return found


def findings_for(targets, platform, python):
    report = symscope.check(targets, deps=True, platform=platform, python=python or "3.11")
    return [finding for finding in report.findings if finding.severity != "note"]


def judge(title, findings, real, package_count, show):
    """Print one run's result, and say whether it is quiet enough."""
    errors = [f for f in findings if f.severity == "error"]
    false = [f for f in errors if f.id not in real]
    warnings = len(findings) - len(errors)
    print(
        f"{title}: {len(errors) - len(false)} real errors, {len(false)} unexplained, "
        f"{warnings} warnings for {package_count} packages",
        flush=True,
    )
    for line in finding_lines(findings if show else false, verbose=False):
        click.echo(f"    {line}")
    return not false and 2 * warnings < max(package_count, 2)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("packages", nargs="*", default=packages())
    parser.add_argument("--platform", action="append")
    parser.add_argument("--python")
    parser.add_argument("--show", action="store_true", help="print every error and warning")
    options = parser.parse_args()
    # An installed package would stand in for its wheel, and bring this host's system with it.
    os.chdir(HERE)
    for variable in ("VIRTUAL_ENV", "CONDA_PREFIX"):
        os.environ.pop(variable, None)
    real = tomllib.loads((HERE / "healthy_faults.toml").read_text())
    passed = []
    for platform in options.platform or PLATFORMS:
        names = [name for name in options.packages if (name, platform) not in UNAVAILABLE]
        if options.python:
            names = have_wheels(names, platform, options.python)
        apart = [f for name in names for f in findings_for(name, platform, options.python)]
        together = findings_for(names, platform, options.python)
        for title, findings in (("one at a time", apart), ("all together", together)):
            passed.append(judge(f"{platform}, {title}", findings, real, len(names), options.show))
    return int(not all(passed))


if __name__ == "__main__":
    sys.exit(main())
