"""Patches: their faults, their fates, and the counts by status."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from click import style

from symscope.commands.patches.results import Patch, PatchReport
from symscope.findings.records import Finding
from symscope.findings.wording import count, printable
from symscope.report.common import joined, unchecked_lines
from symscope.report.findings_text import finding_lines, tally

_MOST_EVIDENCE = 8
_FATES = {"upstream": "already upstream", "partly-upstream": "partly upstream"}


def render(report: PatchReport, verbose: bool) -> str:
    return joined(_lines(report, verbose))


def _lines(report: PatchReport, verbose: bool) -> Iterator[str]:
    for finding in report.findings:
        yield from _finding(finding, verbose)
    yield from unchecked_lines(report.unchecked)
    if verbose or any(patch.applies for patch in report.patches):
        yield from _table(report.patches)
    found = tally(report.findings, len(report.unchecked), verbose)
    counts = ", ".join(f"{number:,} {status}" for status, number in report.counts.items())
    yield f"{found} in {count(len(report.patches), 'patch', 'patches')}: {counts}."


def _finding(finding: Finding, verbose: bool) -> Iterator[str]:
    evidence = list(finding.evidence)
    if not verbose and (more := len(evidence) - _MOST_EVIDENCE) > 1:
        evidence[-more:] = [f"and {more:,} more (-v shows all)"]
    *lines, gap = finding_lines([replace(finding, evidence=tuple(evidence), remedies=())], verbose)
    # Not wrapped: a corrected tag that is copied from here must stay on one line.
    first, *rest = finding.remedies
    yield from (*lines, f"  {style('fix:', bold=True)} {first}")
    yield from (f"       {line}" for line in rest)
    yield gap


def _table(patches: Sequence[Patch]) -> Iterator[str]:
    fates = [
        _FATES.get(p.applies or "", p.applies or "") + (" (-p0)" if p.strip == 0 else "")
        for p in patches
    ]
    first, second = max(map(len, fates)), max(len(patch.status) for patch in patches)
    for fate, patch in zip(fates, patches, strict=True):
        yield f"{fate:{first}}  {patch.status:{second}}  {printable(patch.file)}".lstrip()
    yield ""
