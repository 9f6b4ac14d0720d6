"""The records that the public functions return. Their fields are the keys of the JSON."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal

Severity = Literal["error", "warning", "note"]


@dataclass(frozen=True, kw_only=True)
class Finding:
    """One cause, however many symbols and files it touches."""

    id: str  # the same in every version and build of the packages involved
    rule: str
    severity: Severity
    message: str  # a headline, then lines of evidence
    why: str
    fix: str
    files: tuple[str, ...]  # the affected file first
    symbols: tuple[str, ...]


@dataclass(frozen=True, kw_only=True)
class Unchecked:
    """Something that the inputs cannot settle. `fix` names the input that would."""

    id: str
    message: str
    fix: str
    files: tuple[str, ...]
    libraries: tuple[str, ...]


@dataclass(frozen=True, kw_only=True)
class Analysed:
    """One set of packages that were analysed as if installed together."""

    platform: str
    python: str
    packages: tuple[str, ...]
    binaries: int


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


@dataclass(frozen=True, kw_only=True)
class Binding:
    symbol: str
    from_: str
    to: str | None
    outcome: str  # bound, missing, weak-null or unchecked
    reason: str
    # The packages imported first, where it takes a combination to get this binding.
    after: tuple[str, ...]


@dataclass(frozen=True, kw_only=True)
class Definition:
    symbol: str
    file: str
    strength: str  # strong, weak, unique or protected
    versions: tuple[str, ...]


@dataclass(frozen=True, kw_only=True)
class Attempt:
    """A place where a library was looked for in vain."""

    path: str
    via: str
    verdict: str


@dataclass(frozen=True, kw_only=True)
class Dependency:
    """One request for a library. `from_` is a binary, or `file:line` of Python code."""

    name: str
    from_: str | None
    file: str | None
    outcome: str  # loaded, reused, system, missing, skipped, delayed or unchecked
    reason: str
    tried: tuple[Attempt, ...]


@dataclass(frozen=True, kw_only=True)
class Explanation:
    bindings: tuple[Binding, ...]
    definitions: tuple[Definition, ...]
    dependencies: tuple[Dependency, ...]  # who loads it, when the name is a library's
    unchecked: tuple[Unchecked, ...]
    analysed: tuple[Analysed, ...]


@dataclass(frozen=True, kw_only=True)
class Opening:
    """One dlopen, LoadLibrary or program start. Its first dependency is the file itself."""

    kind: str  # module, ctypes, plug-in or program
    module: str | None  # the import that leads to it
    is_global: bool
    order: tuple[str, ...]  # what it adds to the process, in load order
    dependencies: tuple[Dependency, ...]


@dataclass(frozen=True, kw_only=True)
class Tree:
    loads: tuple[Opening, ...]
    unchecked: tuple[Unchecked, ...]
    analysed: tuple[Analysed, ...]


@dataclass(frozen=True, kw_only=True)
class RuleInfo:
    name: str
    summary: str
    description: str


@dataclass(frozen=True, kw_only=True)
class RuleList:
    rules: tuple[RuleInfo, ...]


@dataclass(frozen=True, kw_only=True)
class Departure:
    """A reference that the real loader bound elsewhere than predicted."""

    symbol: str
    from_: str
    predicted: str | None
    actual: str


@dataclass(frozen=True, kw_only=True)
class Run:
    """One child process."""

    imports: tuple[str, ...]
    file: str | None  # the script or program
    outcome: str  # passed, failed, crashed or timed-out
    status: int | None
    signal: str | None
    during: str | None  # the import or file that it had begun when it ended badly
    errors: tuple[str, ...]  # the exceptions of imports
    output: tuple[str, ...]  # the last lines
    backtrace: tuple[str, ...]
    compared: int | None  # bindings both predicted and traced; None if the loader has no trace
    departures: tuple[Departure, ...]
    findings: tuple[Finding, ...]  # what `check` says of these imports, if the run went wrong


@dataclass(frozen=True, kw_only=True)
class RunReport:
    runs: tuple[Run, ...]
    unchecked: tuple[Unchecked, ...]
    analysed: tuple[Analysed, ...]


@dataclass(frozen=True, kw_only=True)
class LinkStep:
    """One link. Inputs are named as on its command line, and members as `libx.a(y.o)`."""

    output: str
    target: str | None  # its name in CMake
    linker: str
    members: tuple[str, ...]
    suppliers: Mapping[str, str]  # for each symbol that an object refers to, the input that has it


@dataclass(frozen=True, kw_only=True)
class LinkReport:
    findings: tuple[Finding, ...]
    unchecked: tuple[Unchecked, ...]
    members: tuple[str, ...]  # of all the links
    links: tuple[LinkStep, ...]


def with_tuples(fields: Mapping[str, Any]) -> dict[str, Any]:
    """A record's fields as they come back from JSON, made fit for its constructor."""
    return {name: tuple(v) if isinstance(v, list) else v for name, v in fields.items()}
