"""Findings as a project's settings and baseline would have them."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

from symscope.gating.baseline import UNCHECKED, Entry
from symscope.gating.config import Config
from symscope.results import Accepted, Finding, Unchecked
from symscope.rules.merging import SEVERITIES
from symscope.rules.wording import printable


class Sifted(NamedTuple):
    findings: tuple[Finding, ...]
    unchecked: tuple[Unchecked, ...]
    accepted: tuple[Accepted, ...]


def sift(
    findings: Sequence[Finding],
    unchecked: Sequence[Unchecked],
    config: Config,
    baseline: Mapping[str, Entry],
) -> Sifted:
    accepted = []

    def stays(item: Finding | Unchecked, severity: str) -> bool:
        ignore = next((ignore for ignore in config.ignores if ignore.covers(item.id)), None)
        entry = baseline.get(item.id)
        if not (excuse := ignore or (entry if entry and entry.covers(severity) else None)):
            return True
        accepted.append(
            Accepted(
                id=item.id,
                severity=severity,
                message=item.message.partition("\n")[0],
                by="ignore" if ignore else "baseline",
                reason=printable(excuse.reason),
            )
        )
        return False

    graded = [replace(f, severity=config.severities.get(f.rule, f.severity)) for f in findings]
    graded.sort(key=lambda finding: SEVERITIES.index(finding.severity))
    kept = tuple(finding for finding in graded if stays(finding, finding.severity))
    return Sifted(
        kept, tuple(item for item in unchecked if stays(item, UNCHECKED)), tuple(accepted)
    )
