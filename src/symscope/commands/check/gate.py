"""Findings as a project's settings and baseline would have them."""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Literal, NamedTuple, TypeVar

from symscope.commands.check.baseline import Entry
from symscope.commands.check.extent import UNCHECKED, extents_of
from symscope.commands.check.settings import Config
from symscope.findings.merging import SEVERITIES
from symscope.findings.records import Accepted, Finding, Unchecked
from symscope.findings.wording import listing, printable

_Item = TypeVar("_Item", Finding, Unchecked)


class Sifted(NamedTuple):
    findings: tuple[Finding, ...]
    unchecked: tuple[Unchecked, ...]
    accepted: tuple[Accepted, ...]


def sift(
    findings: Sequence[Finding],
    unchecked: Sequence[Unchecked],
    config: Config,
    baseline: Mapping[str, Entry],
    platforms: Collection[str] = (),
) -> Sifted:
    """Take out what is ignored or accepted. `platforms` are those that the run looked at."""
    accepted: list[Accepted] = []

    def kept(items: Iterable[_Item]) -> Iterator[_Item]:
        for item in items:
            ignore = next((ignore for ignore in config.ignores if ignore.covers(item.id)), None)
            entry = baseline.get(item.id)
            news = list(entry.news(extents_of(item, platforms))) if entry else []
            if excuse := ignore or (None if news else entry):
                accepted.append(_accepted(item, "ignore" if ignore else "baseline", excuse.reason))
            else:
                yield _with_news(item, news) if news else item

    graded = [_graded(finding, config) for finding in findings]
    graded.sort(key=lambda finding: SEVERITIES.index(finding.severity))
    return Sifted(tuple(kept(graded)), tuple(kept(unchecked)), tuple(accepted))


def _graded(finding: Finding, config: Config) -> Finding:
    if not (severity := config.severities.get(finding.rule)):
        return finding
    parts = tuple(_graded(part, config) for part in finding.parts)
    return replace(finding, severity=severity, parts=parts)


def _accepted(item: Finding | Unchecked, by: Literal["ignore", "baseline"], why: str) -> Accepted:
    severity, message = (
        (item.severity, item.headline) if isinstance(item, Finding) else (UNCHECKED, item.message)
    )
    return Accepted(id=item.id, severity=severity, message=message, by=by, reason=printable(why))


def _with_news(item: _Item, news: Sequence[str]) -> _Item:
    remark = printable(f"new since the baseline: {listing(news, 5)}")
    if isinstance(item, Finding):
        return replace(item, evidence=(*item.evidence, remark))
    return replace(item, message=f"{item.message} ({remark})")
