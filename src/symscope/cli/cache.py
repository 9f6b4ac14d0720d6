from pathlib import Path

import click

from symscope.cache import limit as cache_limit
from symscope.cli.options import emit, output_options
from symscope.commands import cache as cache_text
from symscope.errors import Error


@click.command("cache")
@click.argument("action", type=click.Choice(["show", "clear"]), default="show")
@output_options
def command(action: str, form: str, output: Path | None, verbose: bool) -> None:
    """Show the cache, or clear it.

    SYMSCOPE_CACHE_DIR moves it, and SYMSCOPE_CACHE_SIZE (10GB) limits it.
    """
    usage = cache_limit.clear() if action == "clear" else cache_limit.usage()
    emit(usage, lambda: cache_text.render(usage), form, output)
    if action == "clear" and (usage.facts or usage.wheels):
        raise Error(f"{usage.folder}: some entries are read-only or in use, and remain")
