from pathlib import Path
from typing import Any

import click

from symscope.cli.options import emit, output_options, target_options
from symscope.commands.solve import text as solve_text
from symscope.commands.solve.command import DEFAULT_BUDGET, solve
from symscope.commands.solve.results import Solution


@click.command("solve", short_help="Find the versions that work together.")
@target_options
@click.option("--keep", metavar="PROJECT", multiple=True, help="Don't change this package.")
@click.option("--range", metavar="PROJECT", help="List the releases of it that TARGET loads with.")
@click.option(
    "--budget",
    type=click.IntRange(min=1),
    default=DEFAULT_BUDGET,
    metavar="N",
    help=f"The most sets of versions to check.  [default: {DEFAULT_BUDGET}]",
)
@click.option("--config", metavar="FILE", help="The settings.  [default: pyproject.toml]")
@click.option("--no-config", is_flag=True, help="Read no settings.")
@output_options
def command(
    config: str | None,
    no_config: bool,
    form: str,
    output: Path | None,
    verbose: bool,
    **inputs: Any,
) -> None:
    """Find the smallest change of versions that leaves `check` with no error.

    It reads the candidates' wheels, and installs nothing. The exit status is 1 if errors remain,
    or with --range, if the declared range admits a release that fails.
    """
    result = solve(config=False if no_config else config, **inputs)
    emit(result, lambda: solve_text.render(result, verbose), form, output)
    is_good = result.works if isinstance(result, Solution) else not result.admitted_failures
    raise SystemExit(int(not is_good))
