from pathlib import Path
from typing import Any

import click

from symscope.cli.options import emit, machine_options, output_options
from symscope.commands.bisect import text as bisect_text
from symscope.commands.bisect.command import bisect


@click.command(
    "bisect", short_help="Find the release that began to export a symbol, or to break you."
)
@click.argument("project")
@click.option("--exports", metavar="SYMBOL", help="Find where this export appears or disappears.")
@click.option("--breaks", metavar="TARGET", help="Find the first release that breaks this.")
@machine_options
@output_options
def command(form: str, output: Path | None, verbose: bool, **inputs: Any) -> None:
    """Find the first release that starts or stops exporting a symbol, or breaks a target.

    PROJECT is a range such as 'torch>=2.4,<2.10', or a folder of one project's wheels. The exit
    status is 1 when both ends of the range agree.
    """
    result = bisect(**inputs)
    asked = inputs["exports"], inputs["breaks"]
    emit(result, lambda: bisect_text.render(result, *asked, verbose), form, output)
    raise SystemExit(int(result.first is None))
