"""The public `check` function: the analysis, under a project's settings and baseline."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Unpack

from symscope import checking
from symscope.errors import NoSuchModule
from symscope.gating import baseline as baselines
from symscope.gating.config import Config, read_config
from symscope.gating.gate import sift
from symscope.inputs.keywords import Options, Target, Targets, strings
from symscope.overwrites import guarding_files, reads, writes
from symscope.results import Report, Stale, Unchecked
from symscope.rules.merging import merged_findings, merged_unchecked
from symscope.rules.wording import printable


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
    settings = read_config(config)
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
    report = _in_every_order(
        strings(targets), licenses, settings, with_companions(options, settings)
    )
    if write_baseline:
        findings, unchecked, _ = sift(report.findings, report.unchecked, settings, {})
        entries = baselines.write_baseline(
            Path(write_baseline), replace(report, findings=findings, unchecked=unchecked)
        )
    findings, unchecked, accepted = sift(report.findings, report.unchecked, settings, entries)
    # A run of chosen imports says nothing of the other findings.
    stale = () if options.get("imports") else tuple(_stale(report, settings, entries))
    return replace(report, findings=findings, unchecked=unchecked, accepted=accepted, stale=stale)


def with_companions(options: Options, settings: Config) -> Options:
    return {**options, "with_": (*strings(options.get("with_", ())), *settings.companions)}


def _in_every_order(
    targets: tuple[str, ...], licenses: bool, settings: Config, options: Options
) -> Report:
    report = checking.check(targets, licenses=licenses, config=settings.file or False, **options)
    findings, unchecked = list(report.findings), list(report.unchecked)
    for order in () if options.get("imports") else settings.import_orders:
        try:
            findings += checking.check(targets, **(options | {"imports": order})).findings
        except NoSuchModule as error:
            unchecked.append(
                Unchecked(
                    id=f"import-order:{','.join(order)}",
                    message=printable(f"the order {', '.join(order)} needs {error.module}"),
                    fix="add its package to `with`, or correct the name",
                    files=(),
                    libraries=(),
                )
            )
    return replace(
        report, findings=merged_findings(findings), unchecked=merged_unchecked(unchecked)
    )


def _stale(
    report: Report, settings: Config, entries: Mapping[str, baselines.Entry]
) -> Iterator[Stale]:
    ids = {*(finding.id for finding in report.findings), *(item.id for item in report.unchecked)}
    here = baselines.platforms_of(report.analysed)
    for entry in entries.values():
        if entry.id not in ids and here.issuperset(entry.platforms):
            yield Stale(id=entry.id, source="baseline")
    for ignore in (ignore for ignore in settings.ignores if not any(map(ignore.covers, ids))):
        from symscope.rules.checks import CHECK_RULES

        # The others are for other commands.
        if any(ignore.pattern.startswith(f"{rule.name}:") for rule in CHECK_RULES):
            yield Stale(id=ignore.pattern, source="ignore")
