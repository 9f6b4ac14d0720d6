from pathlib import Path
from typing import Any

import click

from symscope.cli.options import emit, machine_options, output_options
from symscope.commands.exports import text as exports_text
from symscope.commands.exports.command import exports


@click.command("exports")
@click.argument("target")
@machine_options
@click.option("--strict", is_flag=True, help="Fail when a file could not be read.")
@output_options
def command(strict: bool, form: str, output: Path | None, verbose: bool, **inputs: Any) -> None:
    """List a target's exports, by library prefix or namespace.

    With --format json, write a snapshot that `diff` takes in place of the target.
    """
    snapshot = exports(**inputs)
    emit(snapshot, lambda: exports_text.render(snapshot, verbose), form, output)
    raise SystemExit(int(strict and bool(snapshot.unchecked)))
