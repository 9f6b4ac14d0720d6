from pathlib import Path
from typing import Any

import click

from symscope import api
from symscope.cli.options import emit, exit_status, gate_options, output_options, target_options
from symscope.report import findings_text


@click.command("check")
@target_options
@click.option("--licenses", is_flag=True, help="Also look for missing licence texts.")
@click.option("--each", is_flag=True, help="Check every wheel apart, with a JSON line for each.")
@click.option(
    "--jobs",
    "-j",
    type=click.IntRange(min=1),
    metavar="N",
    help="With --each, wheels at a time.  [default: all cores]",
)
@click.option("--scheduler", metavar="ADDRESS", help="With --each, use this Dask cluster.")
@gate_options
@output_options
def command(
    each: bool,
    jobs: int | None,
    scheduler: str | None,
    fail_on: str,
    strict: bool,
    form: str,
    output: Path | None,
    verbose: bool,
    **inputs: Any,
) -> None:
    """Find what will break, or works only by luck.

    With no TARGET, check the activated environment, else .venv. Nothing is run.
    With --each, a run that was interrupted resumes from its --output.
    """
    if each:
        from symscope.cli.each import run

        raise SystemExit(run(fail_on, strict, output, jobs=jobs, scheduler=scheduler, **inputs))
    if jobs or scheduler:
        raise click.UsageError("--jobs and --scheduler need --each")
    report = api.check(**inputs)
    emit(report, lambda: findings_text.render(report, verbose), form, output)
    raise SystemExit(exit_status(report.findings, report.unchecked, fail_on, strict))
