"""Showing once what several analyses, such as the wheels of one wheelhouse, have in common."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import chain
from typing import TypeVar

from symscope.findings.records import Finding, Report, Unchecked

SEVERITIES = ("error", "warning", "note")
_T = TypeVar("_T")
_Item = TypeVar("_Item", Finding, Unchecked)


def merged_reports(reports: Sequence[Report]) -> Report:
    return Report(
        findings=merged_findings(finding for report in reports for finding in report.findings),
        unchecked=merged_unchecked(item for report in reports for item in report.unchecked),
        analysed=tuple(item for report in reports for item in report.analysed),
    )


def merged_findings(findings: Iterable[Finding]) -> tuple[Finding, ...]:
    """The gravest first. Of those with one id, the gravest speaks, and gets the others' lists."""
    ordered = sorted(findings, key=lambda f: (SEVERITIES.index(f.severity), f.id))
    return tuple(
        replace(
            same[0],
            files=_joined(f.files for f in same),
            locations=_joined(f.locations for f in same),
            symbols=_sorted(f.symbols for f in same),
            libraries=_sorted(f.libraries for f in same),
            imports=_sorted(f.imports for f in same),
            at_odds=_joined(f.at_odds for f in same),
            edits=_joined(f.edits for f in same if f.severity != "note"),
            parts=tuple(part for f in same for part in f.parts or [f]),
        )
        for same in _by_id(ordered)
    )


def merged_unchecked(items: Iterable[Unchecked]) -> tuple[Unchecked, ...]:
    return tuple(
        replace(
            same[0],
            files=_joined(item.files for item in same),
            libraries=_sorted(item.libraries for item in same),
            parts=tuple(part for item in same for part in item.parts or [item]),
        )
        for same in _by_id(sorted(items, key=lambda item: item.id))
    )


def _by_id(items: Iterable[_Item]) -> Iterable[list[_Item]]:
    groups = defaultdict(list)
    for item in items:
        groups[item.id].append(item)
    return groups.values()


def _joined(lists: Iterable[Iterable[_T]]) -> tuple[_T, ...]:
    return tuple(dict.fromkeys(chain.from_iterable(lists)))


def _sorted(lists: Iterable[Iterable[str]]) -> tuple[str, ...]:
    return tuple(sorted(_joined(lists)))
