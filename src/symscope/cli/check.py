from pathlib import Path
from typing import Any, cast

import click

from symscope.cli.gate import CI_FORMATS, finish
from symscope.cli.options import gate_options, output_options_with, target_options
from symscope.commands.check.command import gated_report
from symscope.commands.check.settings import read_config
from symscope.inputs.install.wheel import closing_wheels
from symscope.inputs.keywords import Options, selection_of
from symscope.report import findings_text


@click.command("check")
@target_options
@click.option("--licenses", is_flag=True, help="Also look for missing licence texts.")
@click.option("--config", metavar="FILE", help="The settings.  [default: pyproject.toml]")
@click.option("--no-config", is_flag=True, help="Read no settings.")
@click.option("--baseline", metavar="FILE", help="Accept the findings in this file.")
@click.option("--write-baseline", metavar="FILE", help="Accept today's findings, in this file.")
@click.option("--each", is_flag=True, help="Check every wheel apart, with a JSON line for each.")
@click.option(
    "--jobs",
    "-j",
    type=click.IntRange(min=1),
    metavar="N",
    help="With --each, wheels at a time.  [default: all cores]",
)
@click.option("--scheduler", metavar="ADDRESS", help="With --each, use this Dask cluster.")
@click.option(
    "--timeout",
    type=click.FloatRange(min=0, min_open=True),
    metavar="SECONDS",
    help="With --each, the time limit of each wheel.  [default: 900]",
)
@gate_options
@output_options_with(*CI_FORMATS, "html")
def command(
    each: bool,
    jobs: int | None,
    scheduler: str | None,
    timeout: float | None,
    config: str | None,
    no_config: bool,
    baseline: str | None,
    write_baseline: str | None,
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

        if config or baseline or write_baseline:
            raise click.UsageError("--each takes no settings and no baseline")
        inputs |= {"timeout": timeout} if timeout else {}
        raise SystemExit(run(fail_on, strict, output, jobs=jobs, scheduler=scheduler, **inputs))
    if jobs or scheduler or timeout:
        raise click.UsageError("--jobs, --scheduler and --timeout need --each")
    settings = read_config(False if no_config else config)
    targets, licenses = inputs.pop("targets"), inputs.pop("licenses")
    selection = selection_of(targets, cast(Options, inputs))
    analyses: list[Any] | None = [] if form == "html" else None

    def text() -> str:
        if analyses is None:
            return findings_text.render(report, verbose)
        from symscope.commands.check.page.command import page

        return page(report, analyses, settings.file or False)

    with closing_wheels():
        report = gated_report(selection, settings, licenses, baseline, write_baseline, analyses)
        finish(report, text, settings, findings_text.closing_lines(report))
