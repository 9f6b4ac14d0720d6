"""The records of `explain`. Their fields are the keys of the JSON."""

from dataclasses import dataclass

from symscope.findings.records import Finding, Remedy, Unchecked


@dataclass(frozen=True, kw_only=True)
class LogLine:
    log: str  # the file, or the member of a zip
    line: int  # from 1
    text: str  # without time stamps, colours and other prefixes


@dataclass(frozen=True, kw_only=True)
class LogFinding(Finding):
    log: str
    line: int
    text: str
    subjects: tuple[str, ...]
    follow_on: tuple[LogLine, ...]  # the errors that came of it
    command: str | None  # what would check it against the binaries


@dataclass(frozen=True, kw_only=True)
class FailedBuild:
    """A build by pip, uv, build or Poetry, whether or not its cause is of a known kind."""

    package: str | None
    version: str | None  # None unless it is a release from an index
    python: str | None
    step: str | None
    error: LogLine  # the innermost
    remedies: tuple[Remedy, ...]  # what the index offers, if it was asked


@dataclass(frozen=True, kw_only=True)
class VersionChange:
    """A package or tool that differs from the passing log's. None means that a log lacks it."""

    name: str
    old: str | None
    new: str | None
    reason: str | None  # why it is a suspect


@dataclass(frozen=True, kw_only=True)
class Diagnosis:
    findings: tuple[LogFinding, ...]  # the root cause first
    unchecked: tuple[Unchecked, ...]
    first_error: LogLine | None  # the first real error that no finding accounts for
    harmless: tuple[LogLine, ...]  # known errors in warnings and probes, or that the work survived
    changes: tuple[VersionChange, ...]  # the likeliest first
    lines: int
    builds: tuple[FailedBuild, ...] = ()
    # Whether the passing log and this one both gave all their versions. None without the former.
    compared: bool | None = None
