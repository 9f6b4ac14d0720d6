import subprocess
from pathlib import Path

import click

from symscope.cli.gate import CI_FORMATS, finish_under_settings
from symscope.cli.options import emit, gate_options, output_options_with
from symscope.commands.link import text as link_text
from symscope.commands.link.command import link
from symscope.errors import Error, InputError
from symscope.files.overwrites import OverwriteError, writes
from symscope.findings.wording import printable
from symscope.linker.results import LinkReport
from symscope.report.terminal import tell

_COMMAND = "symscope.link.command"


class _WithCommand(click.Command):
    """Keeps what follows `--` apart, so that a command is never taken for a folder."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        end = args.index("--") if "--" in args else len(args)
        ctx.meta[_COMMAND] = args[end + 1 :]
        return super().parse_args(ctx, args[:end])


def _link(build_dir: str | None, words: list[str], output: Path | None) -> LinkReport:
    report = link(build_dir, command=words)
    for step in report.links if output and words else ():
        writes(Path(step.output), "the link")
    return report


@click.command("link", cls=_WithCommand)
@click.argument("build_dir", metavar="(BUILD_DIR | -- COMMAND...)", required=False)
@click.option("--run", is_flag=True, help="Then RUN the command, and exit with its status.")
@gate_options
@output_options_with(*CI_FORMATS)
@click.pass_context
def command(
    ctx: click.Context,
    /,
    build_dir: str | None,
    run: bool,
    form: str,
    output: Path | None,
    verbose: bool,
    **_: object,
) -> None:
    """Predict which input supplies each symbol of a link.

    Give a CMake or Ninja build folder to check every link in it, or one command after --. For
    setuptools, give a file with the output of `pip wheel -v .`.
    """
    words = ctx.meta[_COMMAND]
    if not run:
        report = _link(build_dir, words, output)
        finish_under_settings(report, lambda kept: link_text.render(kept, verbose))
    if form in CI_FORMATS:
        raise InputError(f"--run cannot write {form}")
    if build_dir or not words:
        raise InputError("--run needs a link command after --")
    # As a launcher it must never stop a build, and stays silent unless it has something to say.
    try:
        report = _link(None, words, output)
        if output or form != "text":
            emit(report, lambda: link_text.render(report, verbose), form, output)
        elif verbose or any(finding.severity != "note" for finding in report.findings):
            tell(link_text.render(report, verbose))
    except OverwriteError:
        raise
    except (Error, OSError) as error:
        tell(f"symscope: not checked: {printable(str(error))}")
    status = subprocess.call(words, close_fds=False)  # make's job server is an inherited pipe
    raise SystemExit(status if status >= 0 else 128 - status)
