"""The command line: one thin command a file."""

import gc
import io
import sys
from importlib import import_module

import click

from symscope.errors import Error
from symscope.index.progress import listener
from symscope.report.progress import for_standard_error
from symscope.rules.wording import printable

COULD_NOT_DO_ITS_JOB = 2
_NAMES = """check why tree run exports diff bisect link fix rename licenses explain port patches
    rules""".split()


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return _NAMES

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        """Only the command that runs is imported."""
        return import_module(f"{__name__}.{cmd_name}").command if cmd_name in _NAMES else None

    def invoke(self, ctx: click.Context) -> object:
        listener.set(for_standard_error())
        try:
            return super().invoke(ctx)
        except BrokenPipeError:
            raise  # click ends quietly
        except (Error, OSError) as error:
            for line in str(error).split("\n"):
                click.echo(f"symscope: {printable(line)}", err=True)
            ctx.exit(COULD_NOT_DO_ITS_JOB)


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="symscope")
def symscope() -> None:
    """Say which definition each native symbol binds to, what will break, and how to fix it.

    A TARGET is a wheel, an environment, a folder, one binary, a pylock.toml, a script, or a
    requirement such as torch==2.8.0.
    """


def main() -> None:
    # A run builds millions of small objects and frees few, so frequent collections only cost.
    gc.set_threshold(200_000, 50, 100)
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    symscope(prog_name="symscope")
