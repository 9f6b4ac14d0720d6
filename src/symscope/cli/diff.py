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
from symscope.commands.diff import text as diff_text
from symscope.commands.diff.command import diff


@click.command("diff", short_help="Compare two targets' exports, libraries and platform floors.")
@click.argument("old")
@click.argument("new")
@with_option("Your wheel, archive, object or build tree: say first what the change does to it.")
@machine_options
@gate_options
@output_options
def command(
    fail_on: str, strict: bool, form: str, output: Path | None, verbose: bool, **inputs: Any
) -> None:
    """Compare two targets' packages, exports, needed libraries and platform floors.

    OLD and NEW may also be snapshots from `exports --format json`.
    """
    result = diff(**inputs)
    emit(result, lambda: diff_text.render(result, bool(inputs["with_"]), verbose), form, output)
    raise SystemExit(exit_status(result.findings, result.unchecked, fail_on, strict))
