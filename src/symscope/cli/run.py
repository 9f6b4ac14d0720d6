from pathlib import Path
from typing import Any

import click

from symscope.cli.options import emit, output_options, target_options
from symscope.commands.run import text as run_text
from symscope.commands.run.command import DEFAULT_TIMEOUT, run
from symscope.errors import InputError


@click.command("run")
@target_options
@click.option(
    "--timeout",
    type=click.FloatRange(min=0, min_open=True),
    default=DEFAULT_TIMEOUT,
    metavar="SECONDS",
    help=f"The time limit of each process.  [default: {DEFAULT_TIMEOUT:g}]",
)
@output_options
def command(form: str, output: Path | None, verbose: bool, **inputs: Any) -> None:
    """Run the imports, or a script, and compare with the prediction.

    This RUNS the targets' code, with your rights, in a child process. After a crash it runs it
    once more under gdb.
    """
    report = run(**inputs)
    emit(report, lambda: run_text.render(report, verbose), form, output)
    if not report.runs and (report.unchecked or any(each.binaries for each in report.analysed)):
        raise InputError("nothing was run: give --import MODULE, a script, or a program's path")
    is_damaged = any(item.is_damage for item in report.unchecked)
    raise SystemExit(int(is_damaged or any(run.outcome != "passed" for run in report.runs)))
