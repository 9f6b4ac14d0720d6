"""A report as a colleague's diagnosis."""

from collections import Counter
from collections.abc import Iterator, Sequence

from symscope.findings.records import Finding, Report
from symscope.findings.wording import count, listing, printable
from symscope.report import owner_text
from symscope.report.common import heading, joined, labelled, remedy_lines, scope, unchecked_lines

_SOURCES = {"ignore": "the settings", "baseline": "the baseline"}


def render(report: Report, verbose: bool) -> str:
    return joined(_lines(report, verbose))


def _lines(report: Report, verbose: bool) -> Iterator[str]:
    is_environment = any(item.environment for item in report.analysed)
    if is_environment and not verbose:
        yield from owner_text.lines(report.findings)
    else:
        yield from finding_lines(report.findings, verbose)
    yield from unchecked_lines(report.unchecked)
    for item in report.accepted if verbose else ():
        reason = f" ({item.reason})" if item.reason else ""
        yield printable(f"accepted by {_SOURCES[item.by]}: {item.id}{reason}")
    yield from _gating_lines(report)
    if is_environment and (broken := owner_text.broken_packages(report.findings)):
        yield printable(f"Broken: {listing(broken, 20)}.")
    has_findings = bool(report.findings or report.unchecked)
    looked_at = scope(report.analysed, has_findings and bool(report.analysed))
    if not has_findings and not any(item.binaries for item in report.analysed):
        yield f"Nothing to check: {looked_at}."
    else:
        yield f"{tally(report.findings, len(report.unchecked), verbose)} in {looked_at}."


def closing_lines(report: Report) -> list[str]:
    return [*_gating_lines(report), f"Checked: {scope(report.analysed)}."]


def _gating_lines(report: Report) -> Iterator[str]:
    for stale in report.stale:
        yield printable(f"stale: nothing matches {stale.id} of {_SOURCES[stale.source]} any more")
    for by, number in Counter(item.by for item in report.accepted).items():
        yield f"{count(number, 'finding')} accepted by {_SOURCES[by]}."


def finding_lines(findings: Sequence[Finding], verbose: bool) -> Iterator[str]:
    for finding in findings:
        if verbose or finding.severity != "note":
            yield heading(finding, finding.headline)
            yield from (f"  {line}" for line in finding.evidence)
            yield from labelled("why", finding.why)
            yield from remedy_lines(finding.remedies)
            if verbose:
                yield from labelled("id", printable(finding.id))
            yield ""


def tally(findings: Sequence[Finding], unchecked: int, verbose: bool) -> str:
    counts: Counter[str] = Counter(finding.severity for finding in findings)
    parts = [count(counts[kind], kind) for kind in ("error", "warning") if counts[kind]]
    parts = parts or ["No errors or warnings"]
    if counts["note"]:
        parts.append(count(counts["note"], "note") + ("" if verbose else " (-v shows notes)"))
    if unchecked:
        parts.append(f"{unchecked} unchecked")
    return ", ".join(parts)
