import click

from symscope.cli.gate import CI_FORMATS, finish_under_settings
from symscope.cli.options import gate_options, output_options_with
from symscope.commands.patches import text as patches_text
from symscope.commands.patches.command import patches
from symscope.commands.patches.styles import STYLES


@click.command("patches", short_help="Check patches' status tags, and whether they still apply.")
@click.argument("paths", metavar="PATH...", nargs=-1, required=True)
@click.option(
    "--style",
    type=click.Choice(list(STYLES)),
    default="rise",
    help="Whose form of the tag to require.  [default: rise]",
)
@click.option("--source", metavar="DIR", help="Also try the patches on this tree, in memory.")
@gate_options
@output_options_with(*CI_FORMATS)
def command(
    paths: tuple[str, ...],
    style: str,
    source: str | None,
    verbose: bool,
    **_: object,
) -> None:
    """Check patches' Upstream-Status tags, and whether they still apply.

    PATH is a patch, or a folder that is searched for *.patch and *.diff.
    """
    report = patches(paths, style=style, source=source)
    finish_under_settings(report, lambda kept: patches_text.render(kept, verbose))
