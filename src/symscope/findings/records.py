"""What `check` returns, and other commands share. The fields are the keys of the JSON."""

from collections.abc import Mapping
from dataclasses import Field, dataclass, field, fields
from typing import Any, Literal, TypeVar

from symscope.findings.edits import Edit

Severity = Literal["error", "warning", "note"]
_T = TypeVar("_T")


def _internal(default: _T) -> _T:
    """A field that symscope's own commands read, and that is no part of the JSON."""
    return field(default=default, repr=False, compare=False, metadata={"is_internal": True})


def public_fields(record: Any) -> list[Field[Any]]:
    return [one for one in fields(record) if not one.metadata]


@dataclass(frozen=True, kw_only=True)
class Location:
    file: str
    line: int | None = None


@dataclass(frozen=True, kw_only=True)
class Remedy:
    """One thing to do, for whoever builds the package or whoever owns the environment."""

    audience: Literal["maintainer", "owner"] = "maintainer"
    text: str
    command: str | None = None
    # The project whose wheel `command` edits, if that is `symscope fix`.
    edited_project: str | None = _internal(None)
    # Its text where it comes first, and so follows no advice for the maintainer.
    leading_text: str | None = _internal(None)

    def __str__(self) -> str:
        return f"{self.text}: {self.command}" if self.command else self.text


@dataclass(frozen=True, kw_only=True)
class Finding:
    """One cause, however many symbols and files it touches."""

    id: str  # the same in every version and build of the packages involved
    rule: str
    severity: Severity
    message: str = field(init=False)  # the headline, then the evidence
    why: str
    fix: str = field(init=False)  # the remedies, one a line
    files: tuple[str, ...]  # the affected file first
    symbols: tuple[str, ...] = ()
    headline: str
    evidence: tuple[str, ...] = ()
    locations: tuple[Location, ...] = ()
    imports: tuple[str, ...] = ()  # the modules whose import fails or is harmed
    remedies: tuple[Remedy, ...] = ()
    libraries: tuple[str, ...] = ()  # those that are missing, clash or lack a licence text
    # The oldest versions that would do, such as ("GLIBC", (2, 34)).
    floors: tuple[tuple[str, tuple[int, ...]], ...] = _internal(())
    # What `fix` may change to cure it, each with the name of its file.
    edits: tuple[tuple[str, Edit], ...] = _internal(())
    # The projects of which another release may cure it.
    at_odds: tuple[str, ...] = _internal(())
    # Findings that have the same words here are victims of one thing, which text tells once.
    shared_cause: str | None = _internal(None)
    platform: str | None = _internal(None)  # without its release
    # What it was merged from: the same cause on other platforms, or in other wheels.
    parts: tuple["Finding", ...] = _internal(())

    def __post_init__(self) -> None:
        object.__setattr__(self, "message", "\n".join([self.headline, *self.evidence]))
        object.__setattr__(self, "fix", "\n".join(map(str, self.remedies)))


@dataclass(frozen=True, kw_only=True)
class Unchecked:
    """Something that the inputs cannot settle. `fix` names the input that would."""

    id: str
    message: str
    fix: str
    files: tuple[str, ...]
    libraries: tuple[str, ...]
    # These two are as in a finding.
    platform: str | None = _internal(None)
    parts: tuple["Unchecked", ...] = _internal(())
    is_damage: bool = _internal(False)  # a file that `check` would report as unreadable


@dataclass(frozen=True, kw_only=True)
class Analysed:
    """One set of packages that were analysed as if installed together."""

    platform: str
    python: str
    packages: tuple[str, ...]
    binaries: int
    environment: str | None = None  # its folder, if one took part
    # The packages of that environment that answered a requirement, in place of a download.
    stand_ins: tuple[str, ...] = ()


@dataclass(frozen=True, kw_only=True)
class Accepted:
    """A finding or an unchecked item that the settings or the baseline let pass."""

    id: str
    severity: str  # or unchecked
    message: str
    by: Literal["ignore", "baseline"]
    reason: str


@dataclass(frozen=True, kw_only=True)
class Stale:
    """An ignore or an entry of the baseline that nothing matches any more."""

    id: str
    source: Literal["ignore", "baseline"]


@dataclass(frozen=True, kw_only=True)
class Report:
    findings: tuple[Finding, ...]
    unchecked: tuple[Unchecked, ...]
    analysed: tuple[Analysed, ...]
    accepted: tuple[Accepted, ...] = ()
    stale: tuple[Stale, ...] = ()


def with_tuples(fields: Mapping[str, Any]) -> dict[str, Any]:
    """A record's fields as they come back from JSON, made fit for its constructor."""
    return {name: tuple(v) if isinstance(v, list) else v for name, v in fields.items()}


def json_object(record: Any) -> dict[str, Any]:
    """One level of a record as JSON has it. Pass it as `default`, for the levels below."""
    if isinstance(record, Mapping):
        return dict(record)
    # `from_` only has its underscore because `from` is a keyword.
    return {one.name.rstrip("_"): getattr(record, one.name) for one in public_fields(record)}
