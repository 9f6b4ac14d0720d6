"""The flags that commands share, and writing their result."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, TypeVar

import click

from symscope.files.overwrites import writes
from symscope.findings.records import Finding, Unchecked
from symscope.report import as_json
from symscope.report.terminal import OUTPUT_ROLE, show

COULD_NOT_DO_ITS_JOB = 2

_F = TypeVar("_F", bound=Callable[..., Any])


def _together(*decorators: Callable[[Any], Any]) -> Callable[[_F], _F]:
    def apply(function: _F) -> _F:
        for decorator in reversed(decorators):
            function = decorator(function)
        return function

    return apply


def with_option(meaning: str) -> Callable[[_F], _F]:
    return click.option("--with", "with_", metavar="TARGET", multiple=True, help=meaning)


# Their names are those of the public functions' keyword arguments.
index_options = _together(
    click.option("--index-url", "-i", metavar="URL", help="The package index, as in pip."),
    click.option(
        "--extra-index-url", "extra_index_urls", metavar="URL", multiple=True, help="As in pip."
    ),
    click.option("--find-links", "-f", metavar="PLACE", multiple=True, help="As in pip."),
    click.option("--no-index", is_flag=True, help="As in pip."),
)

machine_options = _together(
    click.option("--platform", metavar="TAG", help="A wheel tag, or a name such as macos-arm64."),
    click.option("--python", metavar="X.Y", help="A Python version, or an interpreter's path."),
    index_options,
    click.option(
        "--no-cache",
        "cache",
        flag_value=False,
        default=True,
        help="Neither read nor write cached facts.",
    ),
)

requirement_option = click.option(
    "--requirement",
    "-r",
    "requirements",
    metavar="FILE",
    multiple=True,
    help="A requirements file.",
)

_project_options = _together(
    click.option("--extra", "extras", metavar="NAME", multiple=True, help="A project's extra too."),
    click.option("--group", "groups", metavar="NAME", multiple=True, help="A project's group too."),
    click.option("--all-extras", is_flag=True, help="All of a project's extras."),
    click.option("--all-groups", is_flag=True, help="All of a project's dependency groups."),
    click.option(
        "--no-default-groups",
        "default_groups",
        flag_value=False,
        default=True,
        help="Only the groups that are named.",
    ),
    click.option("--all-platforms", is_flag=True, help="Every platform that a lock is for."),
)

target_options = _together(
    click.argument("targets", metavar="[TARGET]...", nargs=-1),
    click.option(
        "--import",
        "imports",
        metavar="MODULE",
        multiple=True,
        help="Exactly these imports, in this order.",
    ),
    with_option("Installed too. Only faults that affect a target are reported."),
    requirement_option,
    click.option("--deps", is_flag=True, help="Also download the dependencies, as --with."),
    click.option(
        "--cpu",
        metavar="LEVEL",
        help="The processor, such as x86-64-v3 or armv8.2-a.  [default: the host's for its own "
        "environment, else x86-64-v2, armv8-a or apple-m1]",
    ),
    click.option("--sysroot", metavar="DIR", help="The system libraries of a foreign environment."),
    _project_options,
    machine_options,
)


def _declared_output(_context: click.Context, _option: object, path: Path | None) -> Path | None:
    if path is None or str(path) == "-":
        return None
    writes(path, OUTPUT_ROLE)
    return path


def output_options_with(*more_formats: str) -> Callable[[Any], Any]:
    formats = click.Choice(["text", "json", *more_formats])
    return _together(
        click.option("--format", "form", type=formats, default="text", help="[default: text]"),
        click.option(
            "--output",
            "-o",
            type=click.Path(dir_okay=False, path_type=Path),
            callback=_declared_output,
            help="Write the result here.",
        ),
        click.option("--verbose", "-v", is_flag=True, help="Show notes, and shorten no list."),
    )


output_options = output_options_with()


gate_options = _together(
    click.option(
        "--fail-on",
        type=click.Choice(["error", "warning", "never"]),
        default="error",
        help="The severity that gives exit status 1.  [default: error]",
    ),
    click.option("--strict", is_flag=True, help="Fail too when anything was left unchecked."),
)


def emit(result: object, text: Callable[[], str], form: str, output: Path | None) -> None:
    show(as_json.render(result) if form == "json" else text(), output)


def exit_status(
    findings: Sequence[Finding], unchecked: Sequence[Unchecked], fail_on: str, strict: bool
) -> int:
    failing = {"error": ("error",), "warning": ("error", "warning"), "never": ()}[fail_on]
    return int(
        any(finding.severity in failing for finding in findings) or bool(strict and unchecked)
    )
