"""Findings for a job summary or a bug report."""

import re
from collections.abc import Iterator, Sequence

from symscope.findings.records import Finding, Unchecked
from symscope.report.common import joined
from symscope.report.findings_text import tally


def render(
    findings: Sequence[Finding], unchecked: Sequence[Unchecked], closing: Sequence[str]
) -> str:
    return joined(_lines(findings, unchecked, closing))


def _lines(
    findings: Sequence[Finding], unchecked: Sequence[Unchecked], closing: Sequence[str]
) -> Iterator[str]:
    yield f"## symscope: {tally(findings, len(unchecked), verbose=True)}"
    for finding in findings:
        headline = _escaped(finding.headline)
        yield from ("", f"### {finding.severity.title()} `{finding.rule}`: {headline}")
        yield from _fenced(finding.evidence)
        yield from ("", f"**Why:** {_escaped(finding.why)}", "", "**Fix:**")
        yield from _fenced([*map(str, finding.remedies)])
    if unchecked:
        yield from ("", "### Unchecked", "")
        yield from (f"- {_escaped(item.message)} ({_escaped(item.fix)})" for item in unchecked)
    for line in closing:
        yield from ("", _escaped(line))


def _fenced(lines: Sequence[str]) -> list[str]:
    longest = max(map(len, re.findall("`+", "\n".join(lines))), default=0)
    fence = "`" * max(3, longest + 1)
    return ["", f"{fence}text", *lines, fence] if lines else []


def _escaped(text: str) -> str:
    """Names are strangers' text. GitHub links addresses, @names and #numbers even when escaped."""
    plain = re.sub(r"[][\\`*_<>&|~#$!]", r"\\\g<0>", " ".join(text.split()))
    return re.sub(r"(?<=[@#])|(?<=:)(?=//)|(?<=www)(?=\.)", "<!---->", plain)
