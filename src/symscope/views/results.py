"""What `why` and `tree` return."""

from dataclasses import dataclass

from symscope.results import Analysed, Unchecked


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
