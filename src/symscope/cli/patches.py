from pathlib import Path

import click

from symscope.cli.options import emit, exit_status, gate_options, output_options
from symscope.patching.commands import patches
from symscope.patching.styles import STYLES
from symscope.report import patches_text


@click.command("patches")
@click.argument("paths", metavar="PATH...", nargs=-1, required=True)
@click.option(
    "--style",
    type=click.Choice(list(STYLES)),
    default="rise",
    help="Whose form of the tag to require.  [default: rise]",
)
@click.option("--source", metavar="DIR", help="Also try the patches on this tree, in memory.")
@gate_options
@output_options
def command(
    paths: tuple[str, ...],
    style: str,
    source: str | None,
    fail_on: str,
    strict: bool,
    form: str,
    output: Path | None,
    verbose: bool,
) -> None:
    """Check patches' Upstream-Status tags, and whether they still apply.

    PATH is a patch, or a folder that is searched for *.patch and *.diff.
    """
    report = patches(paths, style=style, source=source)
    emit(report, lambda: patches_text.render(report, verbose), form, output)
    raise SystemExit(exit_status(report.findings, report.unchecked, fail_on, strict))
