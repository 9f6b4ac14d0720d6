"""The public `check` function: the analysis, under a project's settings and baseline."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Unpack

from symscope.commands.check import baseline as baselines
from symscope.commands.check.gate import sift
from symscope.commands.check.settings import Config, read_config
from symscope.errors import NoSuchModule
from symscope.files.overwrites import guarding_files, reads, writes
from symscope.findings.merging import merged_reports
from symscope.findings.records import Report, Stale, Unchecked
from symscope.findings.wording import printable
from symscope.inputs.install.wheel import closing_wheels
from symscope.inputs.keywords import Options, Target, Targets, selection_of
from symscope.inputs.targets import Selection
from symscope.pipeline import Pipeline

if TYPE_CHECKING:
    from symscope.loader.analysis import Analysis


@guarding_files()
def check(
    targets: Targets = (),
    *,
    licenses: bool = False,
    config: Target | bool | None = None,
    baseline: Target | None = None,
    write_baseline: Target | None = None,
    **options: Unpack[Options],
) -> Report:
    """What will break, or works only by luck, when the targets are installed together.

    `config` holds the settings: by default the nearest pyproject.toml, and False for none.
    """
    with closing_wheels():
        selection = selection_of(targets, options)
        return gated_report(selection, read_config(config), licenses, baseline, write_baseline)


def gated_report(
    selection: Selection,
    settings: Config,
    licenses: bool,
    baseline: Target | None,
    write_baseline: Target | None,
    keep: "list[Analysis] | None" = None,
) -> Report:
    """The pipeline's report, as the settings and the baseline would have it."""
    accepting = write_baseline or baseline or settings.baseline
    if write_baseline:
        writes(Path(write_baseline), "--write-baseline")
    # To read a baseline and write it again is how it is updated.
    for given in filter(None, (baseline, settings.baseline)):
        if not write_baseline or Path(given).resolve() != Path(write_baseline).resolve():
            reads(given)
    # A bad file is refused before the work.
    read = baselines.read_if_any if write_baseline else baselines.read_baseline
    entries = read(Path(accepting)) if accepting else {}

    missing_licenses = None
    if licenses:
        from symscope.commands.licenses.command import findings_for  # slow to import

        missing_licenses = partial(findings_for, config=settings.file or False)

    selection = replace(selection, companions=(*selection.companions, *settings.companions))
    selection = replace(selection, default_cpu=settings.cpu)
    report = Pipeline(selection).report(missing_licenses, keep)
    if not selection.imports:
        orders = (_in_order(replace(selection, imports=order)) for order in settings.import_orders)
        report = merged_reports([report, *orders])
    if write_baseline:
        findings, unchecked, _ = sift(report.findings, report.unchecked, settings, {})
        entries = baselines.write_baseline(
            Path(write_baseline), replace(report, findings=findings, unchecked=unchecked)
        )
    here = baselines.platforms_of(report.analysed)
    findings, unchecked, accepted = sift(report.findings, report.unchecked, settings, entries, here)
    # A run of chosen imports says nothing of the other findings.
    stale = () if selection.imports else tuple(_stale(report, settings, entries))
    return replace(report, findings=findings, unchecked=unchecked, accepted=accepted, stale=stale)


def _in_order(selection: Selection) -> Report:
    """What one of the settings' import orders adds."""
    try:
        return replace(Pipeline(selection).report(), analysed=())
    except NoSuchModule as error:
        gap = Unchecked(
            id=f"import-order:{','.join(selection.imports)}",
            message=printable(f"the order {', '.join(selection.imports)} needs {error.module}"),
            fix="add its package to `with`, or correct the name",
            files=(),
            libraries=(),
        )
        return Report(findings=(), unchecked=(gap,), analysed=())


def _stale(
    report: Report, settings: Config, entries: Mapping[str, baselines.Entry]
) -> Iterator[Stale]:
    ids = {*(finding.id for finding in report.findings), *(item.id for item in report.unchecked)}
    here = baselines.platforms_of(report.analysed)
    for entry in entries.values():
        if entry.id not in ids and here.issuperset(entry.extents):
            yield Stale(id=entry.id, source="baseline")
    for ignore in (ignore for ignore in settings.ignores if not any(map(ignore.covers, ids))):
        from symscope.rules.load.checks import CHECK_RULES

        # The others are for other commands.
        if any(ignore.pattern.startswith(f"{rule.name}:") for rule in CHECK_RULES):
            yield Stale(id=ignore.pattern, source="ignore")
