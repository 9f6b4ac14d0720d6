from pathlib import Path
from typing import Any

import click

from symscope.cli.options import (
    emit,
    exit_status,
    gate_options,
    index_options,
    output_options_with,
    requirement_option,
)
from symscope.commands.port import cibuildwheel
from symscope.commands.port import text as port_text
from symscope.commands.port.command import port

_PLANS = {"cibuildwheel": cibuildwheel.as_table, "cibuildwheel-env": cibuildwheel.as_variables}


@click.command("port")
@click.argument("targets", metavar="(REQUIREMENT | SOURCE_DIR | FILE)...", nargs=-1)
@click.option("--platform", metavar="TAG", required=True, help="A tag, or such as linux-riscv64.")
@click.option("--python", metavar="X.Y", multiple=True, help="[default: the supported ones]")
@click.option("--test", "--tests", "test", is_flag=True, help="Walk the test dependencies too.")
@click.option(
    "--test-requires", metavar="REQUIREMENT", multiple=True, help="One that isn't declared."
)
@requirement_option
@index_options
@click.option("--no-cache", is_flag=True, expose_value=False, hidden=True)
@gate_options
@output_options_with(*_PLANS)
def command(
    fail_on: str, strict: bool, form: str, output: Path | None, verbose: bool, **inputs: Any
) -> None:
    """List every obstacle to a port, and plan its builds.

    A FILE is an sdist, a requirements file or a lock file. Nothing is built or run.
    """
    report = port(**inputs)

    def text() -> str:
        return _PLANS[form](report.plan) if form in _PLANS else port_text.render(report, verbose)

    emit(report, text, form, output)
    is_blocked = bool(report.blockers) and fail_on != "never"
    raise SystemExit(
        int(is_blocked) or exit_status(report.findings, report.unchecked, fail_on, strict)
    )
