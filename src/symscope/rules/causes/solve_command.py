"""The `solve` command, as the owner's remedy for an error that other versions may cure."""

import shlex
from dataclasses import replace

from symscope.findings.records import Finding, Remedy, Report
from symscope.findings.wording import printable
from symscope.index.settings import IndexOptions
from symscope.inputs.install.model import Install
from symscope.inputs.targets import Targets


def with_solve_remedies(report: Report, install: Install, targets: Targets) -> Report:
    names = [want.requirement.name for want in targets.requirements if not want.requirement.marker]
    versions = {(wheel.name, wheel.version) for wheel in targets.wheels if not wheel.companion}
    if len(set(names)) < len(names) or len(dict(versions)) < len(versions):
        return report  # `solve` takes one version of each project
    given = {wheel.name for wheel in targets.wheels}

    def may_change(name: str) -> bool:
        package = install.layout.distributions.get(name)
        return package is None or package.is_published or bool(package.wheel and name not in given)

    def helped(finding: Finding) -> Finding:
        if finding.severity != "error" or not any(map(may_change, finding.at_odds)):
            return finding
        command = printable(shlex.join(["symscope", "solve", *_words(install, targets)]))
        remedy = Remedy(audience="owner", text="find versions that work", command=command)
        return replace(finding, remedies=(*finding.remedies, remedy))

    return replace(report, findings=tuple(map(helped, report.findings)))


def _words(install: Install, targets: Targets) -> list[str]:
    """The targets and options of this run, narrowed to the one install."""
    selection, machine = targets.selection, install.machine
    parts, platform, python = selection.parts, selection.platform, selection.python
    words = [f"./{target}" if target.startswith("-") else target for target in selection.targets]
    if install.root and len(targets.roots[0].pythons) > 1 and not python:
        python = install.layout.prefix
    if selection.all_platforms or (targets.wheels and not install.is_environment):
        platform = platform or str(machine.platform.without_release())
        python = python or str(machine.python)
    for flag, values in {
        "-r": selection.requirement_files,
        "--with": selection.companions,
        "--import": selection.imports,
        "--extra": parts.extras,
        "--group": parts.groups,
        "--sysroot": [selection.sysroot],
        "--platform": [platform],
        "--python": [python],
        "--cpu": [selection.cpu],
    }.items():
        words += [word for value in values if value for word in (flag, value)]
    switches = {
        "--all-extras": parts.all_extras,
        "--all-groups": parts.all_groups,
        "--no-default-groups": not parts.default_groups,
    }
    return [
        *words,
        *(flag for flag, is_on in switches.items() if is_on),
        *index_flags(selection.index),
    ]


def index_flags(options: IndexOptions) -> list[str]:
    """As symscope, pip and uv all spell them."""
    words = ["--index-url", options.index_url] if options.index_url else []
    words += [word for url in options.extra_index_urls for word in ("--extra-index-url", url)]
    words += [word for place in options.find_links for word in ("--find-links", place)]
    return words + ["--no-index"] * options.no_index
