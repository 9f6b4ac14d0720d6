"""Findings as annotations of GitHub Actions."""

from collections.abc import Sequence

from symscope.findings.records import Finding, Unchecked
from symscope.report.anchors import anchor_of
from symscope.report.common import in_full
from symscope.report.findings_text import tally

_LEVELS = {"error": "error", "warning": "warning", "note": "notice"}
_IN_TEXT = {ord(letter): f"%{ord(letter):02X}" for letter in "%\r\n"}
_IN_PROPERTIES = _IN_TEXT | {ord(":"): "%3A", ord(","): "%2C"}


def render(findings: Sequence[Finding], unchecked: Sequence[Unchecked]) -> str:
    lines = []
    for finding in findings:
        path, line = anchor_of(finding)
        place = f"file={path.translate(_IN_PROPERTIES)},line={line},title=symscope {finding.rule}"
        lines.append(
            f"::{_LEVELS[finding.severity]} {place}::{in_full(finding).translate(_IN_TEXT)}"
        )
    for item in unchecked:
        text = f"{item.message}\nfix: {item.fix}"
        lines.append(f"::notice title=symscope unchecked::{text.translate(_IN_TEXT)}")
    return "\n".join([*lines, f"{tally(findings, len(unchecked), verbose=True)}.\n"])
