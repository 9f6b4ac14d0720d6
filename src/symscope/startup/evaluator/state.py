"""The state of one evaluation, and how alternative paths are tried, undone and merged."""

import posixpath
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import PurePosixPath

from symscope.platforms.machine import System
from symscope.startup.evaluator.values import (
    UNKNOWN,
    Change,
    Opaque,
    Outcome,
    OutOfBudget,
    Raised,
    Record,
    Ref,
    Return,
    Scope,
    Signal,
    Value,
)
from symscope.startup.sources import Sources
from symscope.startup.steps import Line, Maybe, OpenLibrary, Step, UnknownLoad

LARGEST_VALUE = 200_000  # in characters or items
_ATOMS = (float, type(None))
_LARGEST_NUMBER = 1024  # in bits; the host refuses to print a huge one
_PATH_MAX = 4096  # no system opens a longer path
_CONTAINERS = (list, tuple, set, frozenset)


class State(ABC):
    def __init__(self, sources: Sources, module: str, path: str, loads: bool) -> None:
        self.sources = sources
        self.layout = sources.layout
        self.tree = sources.layout.tree
        self.system = sources.layout.machine.platform.system
        self.is_windows = self.system is System.WINDOWS
        self.module = module
        self.loads = loads  # whether the text suggests a load, which is worth more effort
        self.steps: list[Step] = []
        self.line = Line(path, 1)
        self.fuel = 0
        self.guards = 0  # the `try` statements with handlers around the current point
        self.asides = 0  # above zero, steps are thrown away
        self.uncertain_steps = 0  # how many steps may or may not succeed
        # The attributes of other modules that were read or set, by dotted name.
        self.attributes: dict[str, Value] = {}
        self.forgotten_modules: set[str] = set()  # taken out of `sys.modules`
        self.dlopen_flags: list[Value] = []  # the changes that are in force
        # The first limit that made a value Unknown. What is Unknown afterwards may be its doing.
        self.limit = ""
        self.sought_in_vain: list[OpenLibrary] = []  # by name, since the last that was found
        self.opened_nothing = False  # it gave ctypes the None of a failed search
        self.failing_try: Line | None = None  # one whose body is known to fail
        self.assumed_libraries: set[str] = set()  # taken to be on the system, though they are not
        self._journal: dict[int, tuple[Value, Value]] | None = None
        self._vague: dict[int, Value] = {}

    @abstractmethod
    def force(self, value: Value) -> Value:
        """Work out a value that was put off."""

    @abstractmethod
    def call(self, callee: Value, args: list[Value], keywords: dict[str, Value]) -> Value: ...

    @abstractmethod
    def attribute(self, owner: Value, name: str) -> Value:
        """The attribute, or MISSING."""

    @abstractmethod
    def set_attribute(self, owner: Value, name: str, value: Value) -> None: ...

    @abstractmethod
    def import_module(self, name: str) -> Value: ...

    @abstractmethod
    def run_text(self, text: str | bytes, scope: Scope) -> None: ...

    def spend(self, amount: int = 1) -> None:
        self.fuel -= amount
        if self.fuel < 0:
            raise OutOfBudget

    def exceed(self, limit: str) -> Value:
        """The result of work that a limit forbids."""
        self.limit = self.limit or limit
        return UNKNOWN

    def too_large(self) -> Value:
        return self.exceed("a value is too large to work out")

    def need(self, value: Value) -> None:
        """Call with a value that decides a load or an import, so that no limit hides one."""
        if self.limit and isinstance(value, Opaque) and not self.asides:
            self.sources.give_up(self.line, self.limit)

    def unknown_load(self, needs_value: bool = True) -> Value:
        """`needs_value` is false for a load that no known argument would have explained."""
        if needs_value:
            self.need(UNKNOWN)
        self.steps.append(UnknownLoad(self.line))
        self.uncertain_steps += 1
        return UNKNOWN

    def take_steps(self, start: int) -> tuple[Step, ...]:
        taken = tuple(self.steps[start:])
        del self.steps[start:]
        return taken

    def doubt_steps(self, start: int, line: Line) -> None:
        """Wrap the steps since `start` in a Maybe."""
        if body := self.take_steps(start):
            is_wrapped = all(isinstance(step, Maybe) for step in body)
            self.steps += body if is_wrapped else [Maybe(body, line, self.limit)]

    def is_plain(self, value: Value) -> bool:
        """Whether it is wholly known, and small enough for the host to compare or print."""
        waiting, weight = [value], 0
        while waiting and weight <= LARGEST_VALUE:
            item = waiting.pop()
            if isinstance(item, str | bytes | PurePosixPath):
                weight += 16 + len(item if isinstance(item, bytes) else str(item))
            elif isinstance(item, int):
                weight += 16 if item.bit_length() <= _LARGEST_NUMBER else LARGEST_VALUE + 1
            elif isinstance(item, _ATOMS) or self.is_known_name(item):
                weight += 16
            elif isinstance(item, (*_CONTAINERS, dict)) and not self.is_vague(item):
                weight += 16 + len(item)
                waiting += [*item, *item.values()] if isinstance(item, dict) else item
            else:
                weight = -weight - 1
                break
        self.spend(abs(weight) >> 7)
        if weight > LARGEST_VALUE:
            self.too_large()
        return 0 <= weight <= LARGEST_VALUE

    def mark_vague(self, container: Value) -> Value:
        """Note that some of a container's items may not be there."""
        self._vague[id(container)] = container
        return container

    def is_vague(self, container: Value) -> bool:
        return id(container) in self._vague

    def truth(self, value: Value) -> bool | None:
        if isinstance(value, Opaque | Ref) or self.is_vague(value):
            return True if self.is_known_name(value) else None
        return bool(value)

    @abstractmethod
    def is_known_name(self, value: Value) -> bool:
        """Whether a forced value names a module or function that surely exists."""

    def items(self, value: Value) -> list[Value] | None:
        """What iterating gives, or None if that is unknown."""
        if isinstance(value, Record):
            value = value.items
        if type(value) not in (*_CONTAINERS, dict, str, bytes):
            return None
        self.spend(len(value) >> 4)
        # A set's own order would differ from run to run.
        found = sorted(value, key=repr) if isinstance(value, set | frozenset) else list(value)
        if self.is_vague(value):
            self.mark_vague(found)
        return found

    def text_path(self, value: Value) -> str | None:
        """A path-like value as text with `/`; None if it is no such value."""
        if isinstance(value, bytes):
            value = value.decode(errors="replace")
        if not isinstance(value, str | PurePosixPath) or len(text := str(value)) > _PATH_MAX:
            return None
        self.spend(len(text) >> 6)
        if not self.is_windows:
            return text
        text = text.replace("\\", "/")
        return "/" + text if text[1:3] == ":/" else text

    def located(self, path: str) -> str:
        """The tree's own spelling of a path, or failing that a normal one."""
        normal = posixpath.normpath(path)
        return self.tree.locate(normal) or normal

    def touch(self, container: Value) -> None:
        """Call before changing a list, set or dictionary, so that the change can be undone."""
        if self._journal is not None and id(container) not in self._journal:
            self.spend(len(container) >> 7)
            self._journal[id(container)] = (container, container.copy())

    def write(self, names: dict[Value, Value], key: Value, value: Value) -> None:
        self.touch(names)
        names[key] = value

    @contextmanager
    def aside(self) -> Iterator[None]:
        """Evaluate something that really happened at another time: its steps are not ours."""
        saved = (
            self._journal,
            self.steps,
            self.line,
            self.guards,
            self.uncertain_steps,
            self.dlopen_flags,
        )
        self._journal, self.steps, self.guards, self.dlopen_flags = None, [], 0, []
        self.asides += 1
        try:
            yield
        finally:
            self.asides -= 1
            self._journal, self.steps, self.line, self.guards, self.uncertain_steps = saved[:5]
            self.dlopen_flags = saved[5]

    def speculate(self, action: Callable[[], object]) -> Outcome:
        """Run an action and undo its changes. Its steps stay."""
        outer, journal = self._journal, dict[int, tuple[Value, Value]]()
        self._journal = journal
        signal = None
        try:
            action()
        except Signal as caught:
            signal = caught
        finally:
            self._journal = outer
        changes = {}
        for key, (container, before) in journal.items():
            changes[key] = Change(container, container.copy())
            _refill(container, before)
        return Outcome(signal, changes)

    def apply(self, outcome: Outcome) -> None:
        for container, after in outcome.changes.values():
            self.touch(container)
            _refill(container, after)

    def adopt(self, outcome: Outcome) -> None:
        """Carry on as that path did."""
        self.apply(outcome)
        if outcome.signal:
            raise outcome.signal

    def either(
        self, first: Callable[[], object], second: Callable[[], object], scope: Scope
    ) -> None:
        """Run both sides of a condition that is unknown."""
        line = self.line
        outcomes, bodies = [], []
        for action in (first, second):
            start, sought = len(self.steps), len(self.sought_in_vain)
            outcome = self.speculate(action)
            lacks_library = isinstance(outcome.signal, Raised) and self.sought_in_vain[sought:]
            if lacks_library and not self.guards:
                self.steps.append(UnknownLoad(line))
            if isinstance(outcome.signal, Raised) and outcome.signal.failed and not self.guards:
                self.steps.append(outcome.signal.failed)
                outcome.signal.failed = None
            outcomes.append(outcome)
            bodies.append(self.take_steps(start))
        for body in bodies:
            start = len(self.steps)
            self.steps += body
            self.doubt_steps(start, line)
        self.join(outcomes[0], outcomes[1], scope)

    def join(self, first: Outcome, second: Outcome, scope: Scope) -> None:
        """Carry on after one of two paths. One that raises is taken not to have been it."""
        if isinstance(second.signal, Raised):
            self.adopt(first)
        elif isinstance(first.signal, Raised):
            self.adopt(second)
        elif type(first.signal) is type(second.signal):
            self._merge(first, second)
            if isinstance(first.signal, Return) and isinstance(second.signal, Return):
                raise Return(self.common([first.signal.value, second.signal.value]))
            if first.signal:
                raise first.signal
        else:
            leaves = first.signal is not None and not isinstance(second.signal, Return)
            jump, onward = (first, second) if leaves else (second, first)
            scope.exits.append(jump)
            self.adopt(onward)

    def rejoin(self, scope: Scope, start: int, kind: type[Signal]) -> list[Outcome]:
        """Merge in the jumps of a kind, made since `start`, that land here."""
        landed = [jump for jump in scope.exits[start:] if isinstance(jump.signal, kind)]
        if landed:
            scope.exits[start:] = [j for j in scope.exits[start:] if not isinstance(j.signal, kind)]
        for jump in landed:
            self._merge(jump, Outcome(None, {}))
        return landed

    def common(self, values: Sequence[Value]) -> Value:
        """The one value that all of these are, or Unknown."""
        first = values[0]
        for other in values[1:]:
            if other is not first and not (self.is_plain([first, other]) and first == other):
                return UNKNOWN
        return first

    def _merge(self, first: Outcome, second: Outcome) -> None:
        for key, (container, _) in (first.changes | second.changes).items():
            one, other = (
                side.changes[key].after if key in side.changes else container.copy()
                for side in (first, second)
            )
            self.touch(container)
            self.spend(len(one) >> 5)
            if isinstance(container, dict):
                merged = other | one
                for name in [name for name, value in other.items() if merged[name] is not value]:
                    merged[name] = self.common([merged[name], other[name]])
            elif self.common([one, other]) is one:
                merged = one
            else:
                known = set(map(id, one))
                merged = [*one, *(item for item in other if id(item) not in known)]
                self.mark_vague(container)
            _refill(container, merged)


def _refill(container: Value, content: Value) -> None:
    container.clear()
    (container.extend if isinstance(container, list) else container.update)(content)
