"""`check --each`, kept apart so that a plain check imports none of it."""

from contextlib import closing
from pathlib import Path
from typing import Any

import click

from symscope.batch.commands import check_each
from symscope.batch.results import as_line
from symscope.cli.options import COULD_NOT_DO_ITS_JOB, exit_status
from symscope.report.each_text import Tally
from symscope.rules.wording import printable


def run(fail_on: str, strict: bool, output: Path | None, **inputs: Any) -> int:
    output = None if str(output) == "-" else output
    tally, status = Tally(), 0
    with closing(check_each(output=output, **inputs)) as reports:
        for report in reports:
            if output is None:
                click.echo(as_line(report), nl=False)
            if report.outcome == "failed":
                cause = (report.error or "").removeprefix(f"{report.wheel}: ")
                click.echo(printable(f"symscope: {report.wheel}: {cause}"), err=True)
            tally.add(report)
            status |= exit_status(report.findings, report.unchecked, fail_on, strict)
    click.echo(tally.render(), err=True, nl=False)
    is_done = tally.outcomes["checked"] and not tally.outcomes["failed"]
    return status if is_done else COULD_NOT_DO_ITS_JOB
