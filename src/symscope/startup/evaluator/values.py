"""The values of an evaluation. Strings, numbers, containers and paths are the host's own."""

import ast
import builtins
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, NamedTuple, TypeAlias

from symscope.startup.steps import AbsentModule, OpenLibrary

Value: TypeAlias = Any
Failed: TypeAlias = OpenLibrary | AbsentModule | None


class Opaque:
    """A value of which, at most, it is known that it exists."""


UNKNOWN: Value = Opaque()
MISSING: Value = Opaque()  # the result of looking up what is surely not there


@dataclass(frozen=True)
class Ref:
    """Something of another module, by dotted name. Built-ins are in `builtins`."""

    name: str


@dataclass(eq=False)
class Lazy:
    """A value that is worked out only if something depends on it."""

    compute: Callable[[], Value] | None
    value: Value = UNKNOWN


@dataclass(eq=False)
class Native:
    """A modelled function with its receiver bound. It gets only forced arguments."""

    function: Callable[..., Value]


@dataclass(eq=False)
class Record:
    """A modelled object. Attributes that it does not list are Unknown."""

    attributes: dict[str, Value]
    items: Value = UNKNOWN  # what indexing or iterating sees
    other_attribute: Callable[[str], Value] = lambda _: UNKNOWN


@dataclass(eq=False)
class Scope:
    path: str
    names: dict[str, Value]
    parent: "Scope | None" = None
    is_class: bool = False
    # Names that `global` or `nonlocal` gave to another scope.
    owners: dict[str, "Scope"] = field(default_factory=dict)
    star_imports: list[str] = field(default_factory=list)
    # Jumps that may have been taken already, so that what follows them is in doubt.
    exits: list["Outcome"] = field(default_factory=list)
    on_yield: Callable[[Value], None] | None = None

    @property
    def module(self) -> "Scope":
        return self.parent.module if self.parent else self


@dataclass(eq=False)
class Function:
    node: ast.FunctionDef | ast.Lambda
    closure: Scope
    defaults: dict[str, Value]
    decorators: frozenset[str] = frozenset()  # the dotted names of those that change calls


class Method(NamedTuple):
    function: Function
    receiver: Value


@dataclass(eq=False)
class Class:
    names: dict[str, Value]
    bases: list[Value]


@dataclass(eq=False)
class Instance:
    kind: Class
    names: dict[str, Value] = field(default_factory=dict)


@dataclass(eq=False)
class Context:
    """A context manager, as a function that runs the body of the `with` at the right time."""

    around: Callable[[Callable[[Value], None]], object]


@dataclass(eq=False)
class Suppress:
    kinds: tuple[Value, ...]


class Signal(Exception):
    """A statement left its block."""


class Break(Signal):
    pass


class Continue(Signal):
    pass


class Return(Signal):
    def __init__(self, value: Value) -> None:
        self.value = value


class Raised(Signal):
    """An exception of the inspected code. `failed` is the step that caused it."""

    def __init__(self, kind: Value, failed: Failed = None) -> None:
        self.kind = kind
        self.failed = failed


class OutOfBudget(Exception):
    pass


class Change(NamedTuple):
    container: Value
    after: Value


class Outcome(NamedTuple):
    """How a path through the code ended, and the containers that it changed, by identity."""

    signal: Signal | None
    changes: dict[int, Change]


def raised(name: str, failed: Failed = None) -> Raised:
    return Raised(Ref(f"builtins.{name}"), failed)


def builtin_exception(kind: Value) -> type[BaseException] | None:
    if not isinstance(kind, Ref) or not kind.name.startswith("builtins."):
        return None
    name = kind.name.removeprefix("builtins.").replace("WindowsError", "OSError")
    found = getattr(builtins, name, None)
    return found if isinstance(found, type) and issubclass(found, BaseException) else None


def is_caught(kind: Value, by: Value) -> bool:
    """Whether `except by` catches an exception of the class `kind`."""
    if isinstance(by, tuple):
        return any(is_caught(kind, each) for each in by if not isinstance(each, tuple))
    handled = builtin_exception(by)
    if own := builtin_exception(kind):
        return handled is not None and issubclass(own, handled)
    if handled in (Exception, BaseException) or kind is by or (type(by) is Ref and by == kind):
        return True
    return isinstance(kind, Class) and bool(kind.bases) and is_caught(kind.bases[0], by)
