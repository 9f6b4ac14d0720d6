from pathlib import Path
from typing import Any

import click

from symscope.cli.gate import CI_FORMATS, finish_under_settings
from symscope.cli.options import (
    gate_options,
    machine_options,
    output_options_with,
    requirement_option,
)
from symscope.commands.licenses import text as licenses_text
from symscope.commands.licenses.command import licenses
from symscope.commands.licenses.results import LicenseReport
from symscope.commands.licenses.sbom import cyclonedx


@click.command("licenses")
@click.argument("targets", metavar="TARGET...", nargs=-1)
@click.option("--source", metavar="DIR", help="The sources, in which to find licence texts.")
@click.option(
    "--build-dir",
    metavar="PATH",
    help="A finished build, or setuptools' output, to see what was compiled in.",
)
@click.option(
    "--output-dir", metavar="DIR", help="Write each wheel here with its texts and an SBOM."
)
@click.option(
    "--sysroot",
    "sysroots",
    metavar="DIR",
    multiple=True,
    help="A root folder, conda environment or Homebrew prefix that libraries were bundled from.",
)
@click.option("--config", metavar="FILE", help="More components.  [default: pyproject.toml]")
@requirement_option
@machine_options
@gate_options
@output_options_with("cyclonedx", *CI_FORMATS)
def command(
    fail_on: str, strict: bool, form: str, output: Path | None, verbose: bool, **inputs: Any
) -> None:
    """List the embedded libraries, and the licence texts owed.

    A TARGET may also be a static library or an object.
    """
    report = licenses(**inputs)

    def text(report: LicenseReport) -> str:
        if form == "cyclonedx":
            return cyclonedx(
                report.components, [name for a in report.analysed for name in a.packages]
            )
        return licenses_text.render(report, verbose)

    finish_under_settings(report, text, inputs["config"])
