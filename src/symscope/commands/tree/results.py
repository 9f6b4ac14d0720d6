"""What `tree` returns."""

from dataclasses import dataclass

from symscope.findings.records import Analysed, Unchecked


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
