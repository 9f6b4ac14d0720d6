from pathlib import Path
from typing import Any

import click

from symscope.cli.options import emit, output_options, target_options
from symscope.commands.why import text as why_text
from symscope.commands.why.command import why


@click.command("why")
@click.argument("symbol")
@target_options
@output_options
def command(symbol: str, form: str, output: Path | None, verbose: bool, **inputs: Any) -> None:
    """Show who defines a symbol, who uses it, and who wins.

    SYMBOL is a raw name, a demangled name or a glob. Given a library's name, show who loads it.
    """
    explanation = why(symbol, **inputs)
    emit(explanation, lambda: why_text.render(explanation, symbol, verbose), form, output)
