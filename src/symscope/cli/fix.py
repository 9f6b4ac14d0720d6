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
from symscope.commands.fix import text as fix_text
from symscope.commands.fix.command import fix


@click.command("fix")
@click.argument("wheel")
@with_option("Installed beside it.")
@click.option("--deps", is_flag=True, help="Also download the dependencies, as --with.")
@click.option("--hide", metavar="PATTERN", multiple=True, help="Hide these too, unless needed.")
@click.option("--keep", metavar="PATTERN", multiple=True, help="Go on exporting these.")
@click.option("--output-dir", metavar="DIR", help="Write the wheel here.")
@click.option("--dry-run", is_flag=True, help="Show the edits and their proof, and write nothing.")
@click.option("--emit", metavar="DIR", help="Write export lists for the build here instead.")
@machine_options
@gate_options
@output_options
def command(strict: bool, form: str, output: Path | None, verbose: bool, **inputs: Any) -> None:
    """Write a cured copy of a wheel, and prove the cure.

    WHEEL may also be a requirement, such as the name of an installed package.
    """
    report = fix(**inputs)
    emit(report, lambda: fix_text.render(report, verbose), form, output)
    findings = () if report.outcome == "emitted" else report.findings
    status = exit_status(findings, report.unchecked, inputs["fail_on"], strict)
    raise SystemExit(status or int(report.outcome == "refused"))
