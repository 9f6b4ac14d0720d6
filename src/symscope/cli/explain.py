from pathlib import Path
from typing import Any

import click

from symscope.cli.options import (
    emit,
    exit_status,
    gate_options,
    machine_options,
    output_options,
    with_option,
)
from symscope.commands.explain import text as explain_text
from symscope.commands.explain.command import explain


@click.command("explain")
@click.argument("log")
@with_option("Wheels, an environment or a build folder, in which to find the culprit.")
@click.option("--good", metavar="LOG", help="The last passing log, to list changed versions.")
@click.option("--online", is_flag=True, help="Ask the index for releases that have a wheel.")
@machine_options
@gate_options
@output_options
def command(
    fail_on: str, strict: bool, form: str, output: Path | None, verbose: bool, **inputs: Any
) -> None:
    """Find the cause of a failed log, and its fix.

    LOG is a file, a gzip, a zip or a folder of logs, or - for standard input.
    """
    diagnosis = explain(**inputs)
    emit(diagnosis, lambda: explain_text.render(diagnosis, verbose), form, output)
    raise SystemExit(exit_status(diagnosis.findings, diagnosis.unchecked, fail_on, strict))
