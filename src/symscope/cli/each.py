"""`check --each`, kept apart so that a plain check imports none of it."""

from contextlib import closing
from pathlib import Path
from typing import Any

from symscope.cli.options import COULD_NOT_DO_ITS_JOB, exit_status
from symscope.commands.check.each.command import check_each
from symscope.commands.check.each.results import as_line
from symscope.commands.check.each.text import Tally
from symscope.findings.wording import printable
from symscope.report.terminal import show, tell


def run(fail_on: str, strict: bool, output: Path | None, **inputs: Any) -> int:
    tally, status = Tally(), 0
    with closing(check_each(output=output, **inputs)) as reports:
        for report in reports:
            if output is None:
                show(as_line(report).decode())
            if report.outcome == "failed":
                cause = (report.error or "").removeprefix(f"{report.wheel}: ")
                tell(printable(f"symscope: {report.wheel}: {cause}"))
            tally.add(report)
            status |= exit_status(report.findings, report.unchecked, fail_on, strict)
    tell(tally.render())
    is_done = tally.outcomes["checked"] and not tally.outcomes["failed"]
    return status if is_done else COULD_NOT_DO_ITS_JOB
