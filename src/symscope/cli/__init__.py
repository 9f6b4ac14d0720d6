"""The command line: one thin command a file."""

import gc
import io
import os
import signal
import sys
import time
from contextlib import suppress
from importlib import import_module

import click

from symscope.cache import limit as cache_limit
from symscope.cli.options import COULD_NOT_DO_ITS_JOB
from symscope.errors import Error
from symscope.files.overwrites import guarding_files
from symscope.findings.wording import printable
from symscope.index.progress import listener
from symscope.report.progress import for_standard_error
from symscope.report.terminal import tell

# What a shell reports for these signals. click's own 1 would read as findings.
_INTERRUPTED, _PIPE_CLOSED, _TERMINATED = 130, 141, 143
_PATHS = ("TARGET", "FILE", "DIR", "LOG", "PLACE")
_NAMES = """check solve why tree run exports diff bisect link fix rename licenses explain port
    patches rules schema cache""".split()


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return _NAMES

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        """Only the command that runs is imported."""
        if cmd_name not in _NAMES:
            return None
        command: click.Command = import_module(f"{__name__}.{cmd_name}").command
        for param in command.params:
            is_path = isinstance(param, click.Argument) or param.metavar in _PATHS
            if is_path and param.type is click.STRING:
                param.type = click.Path(readable=False)  # so that shells complete file names
        return command

    def invoke(self, ctx: click.Context) -> object:
        listener.set(for_standard_error())
        try:
            return self._invoke_and_trim(ctx)
        except KeyboardInterrupt:
            tell("symscope: interrupted")
            ctx.exit(_INTERRUPTED)
        except BrokenPipeError:
            ctx.exit(_PIPE_CLOSED)
        except click.ClickException as error:
            error.show(usage := io.StringIO())  # it may quote an argument
            tell(usage.getvalue())
            ctx.exit(error.exit_code)
        except MemoryError:
            tell("symscope: out of memory")
            ctx.exit(COULD_NOT_DO_ITS_JOB)
        except (Error, OSError) as error:
            for line in str(error).split("\n"):
                tell(f"symscope: {printable(line)}")
            ctx.exit(COULD_NOT_DO_ITS_JOB)

    @guarding_files()
    def _invoke_and_trim(self, ctx: click.Context) -> object:
        cache_limit.limit()  # a bad setting is refused before the work, not after it
        started = time.time()
        try:
            return super().invoke(ctx)
        finally:
            if ctx.invoked_subcommand != "cache":
                cache_limit.trim(started)


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="symscope")
def symscope() -> None:
    """Say which definition each native symbol binds to, what will break, and how to fix it.

    A TARGET is a wheel, an environment, a project, a lock file, a saved image, a conda package, a
    folder, one binary, a script, or a requirement such as torch==2.8.0.
    """


def main() -> None:
    # Wheels and binaries spell file names in UTF-8, whatever the locale.
    if sys.getfilesystemencoding() != "utf-8" and "utf8" not in sys._xoptions:
        os.execv(sys.executable, [sys.executable, "-X", "utf8", *sys.orig_argv[1:]])
    # A run builds millions of small objects and frees few, so frequent collections only cost.
    gc.set_threshold(1_000_000, 50, 100)
    if isinstance(getattr(sys.stdout, "buffer", None), io.FileIO):
        # Under PYTHONUNBUFFERED, what a full disk refuses would be dropped in silence.
        encoding = sys.stdout.encoding
        sys.stdout = open(sys.stdout.fileno(), "w", encoding=encoding, closefd=False)  # noqa: SIM115
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    # As an exception, so that drafts are removed and children ended.
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(_TERMINATED))
    try:
        symscope(prog_name="symscope")
    finally:
        _drop_unwritable_output()
        gc.freeze()  # the last collection would only delay the exit


def _drop_unwritable_output() -> None:
    """Python would try it once more at exit, then complain and change the status."""
    for stream in filter(None, (sys.stdout, sys.stderr)):
        try:
            stream.flush()
        except OSError:
            with suppress(OSError):
                os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
