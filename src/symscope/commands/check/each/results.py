"""The record of one wheel, and its line of JSON."""

import json
from dataclasses import dataclass
from typing import Any, ClassVar, Literal

from symscope.credentials import redacted
from symscope.findings.records import (
    Analysed,
    Finding,
    Location,
    Remedy,
    Unchecked,
    json_object,
    with_tuples,
)

LINE_START = b'{"schema": 1, "wheel": '


@dataclass(frozen=True, kw_only=True)
class WheelReport:
    wheel: str  # a path or a requirement, as it was given
    outcome: Literal["checked", "unreadable", "skipped", "failed"]
    error: str | None = None  # why, unless it was checked
    findings: tuple[Finding, ...] = ()
    unchecked: tuple[Unchecked, ...] = ()
    analysed: tuple[Analysed, ...] = ()
    key: str  # a digest of all that was checked, by which a later run knows that it is done
    # Whether it came from the output of an earlier run. It is no field, so no line holds it.
    reused: ClassVar[bool] = False


def as_line(report: WheelReport) -> bytes:
    line = json.dumps({"schema": 1, **json_object(report)}, default=json_object)
    return redacted(line).encode() + b"\n"


def from_line(line: bytes) -> WheelReport | None:
    """The report that a line holds, or None if `as_line` did not write it."""
    try:
        fields = json.loads(line)
        del fields["schema"]
        fields["findings"] = tuple(map(_finding, fields["findings"]))
        for name, kind in (("unchecked", Unchecked), ("analysed", Analysed)):
            fields[name] = tuple(kind(**with_tuples(item)) for item in fields[name])
        report = WheelReport(**fields)
    except (ValueError, TypeError, KeyError, AttributeError, RecursionError):
        return None
    return report if isinstance(report.wheel, str) else None


def _finding(fields: dict[str, Any]) -> Finding:
    message, fix = fields.pop("message"), fields.pop("fix")
    if "headline" not in fields:  # the first release stored only the text
        fields["headline"], *fields["evidence"] = message.split("\n")
        fields["remedies"] = [{"text": line} for line in fix.splitlines()]
        fields["locations"] = [{"file": file} for file in fields["files"]]
    fields["remedies"] = [Remedy(**remedy) for remedy in fields["remedies"]]
    fields["locations"] = [Location(**location) for location in fields["locations"]]
    return Finding(**with_tuples(fields))
