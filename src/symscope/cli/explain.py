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

    def text() -> str:
        is_comparable = not any(item.id.startswith("no-versions:") for item in diagnosis.unchecked)
        is_same = inputs["good"] and is_comparable and not diagnosis.changes
        return explain_text.render(diagnosis, verbose) + (
            "No version that both logs mention has changed.\n" if is_same else ""
        )

    emit(diagnosis, text, form, output)
    raise SystemExit(exit_status(diagnosis.findings, diagnosis.unchecked, fail_on, strict))
