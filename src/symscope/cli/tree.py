from pathlib import Path
from typing import Any

import click

from symscope.cli.options import emit, output_options, target_options
from symscope.commands.tree import text as tree_text
from symscope.commands.tree.command import tree


@click.command("tree")
@target_options
@output_options
def command(form: str, output: Path | None, verbose: bool, **inputs: Any) -> None:
    """Show how each library is found, or every place tried."""
    result = tree(**inputs)
    emit(result, lambda: tree_text.render(result, verbose), form, output)
