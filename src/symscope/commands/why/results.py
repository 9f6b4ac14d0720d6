"""What `why` returns."""

from dataclasses import dataclass

from symscope.commands.tree.results import Dependency
from symscope.findings.records import Analysed, Unchecked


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
class Explanation:
    bindings: tuple[Binding, ...]
    definitions: tuple[Definition, ...]
    dependencies: tuple[Dependency, ...]  # who loads it, when the name is a library's
    unchecked: tuple[Unchecked, ...]
    analysed: tuple[Analysed, ...]
