"""Attributes and calls: of functions and classes in the source, and of modelled ones."""

import ast
from abc import abstractmethod
from collections.abc import Callable
from functools import partial
from pathlib import PurePosixPath

from symscope.startup import stdlib
from symscope.startup.evaluator import operations
from symscope.startup.evaluator.state import State
from symscope.startup.evaluator.values import (
    MISSING,
    UNKNOWN,
    Class,
    Context,
    Function,
    Instance,
    Lazy,
    Method,
    Native,
    Raised,
    Record,
    Ref,
    Return,
    Scope,
    Value,
    builtin_exception,
)
from symscope.startup.finder import LONGEST_NAME
from symscope.startup.knowledge import is_inert, is_search, known_loads
from symscope.startup.stdlib.loads import call_known_load, find_anywhere
from symscope.startup.stdlib.paths import path_attribute

_DEEPEST_CALL = 14
_CACHING = frozenset({"functools.cache", "functools.lru_cache"})
MODELLED_DECORATORS = _CACHING | {
    "builtins.classmethod",
    "builtins.property",
    "builtins.staticmethod",
    "contextlib.contextmanager",
    "functools.cached_property",
}


class Objects(State):
    _depth = 0

    @abstractmethod
    def run_body(self, function: Function, scope: Scope) -> None: ...

    @abstractmethod
    def is_generator(self, function: Function) -> bool: ...

    @abstractmethod
    def resolve(self, name: str) -> Value:
        """The value of a dotted name outside the standard library."""

    @abstractmethod
    def may_act(self, name: str) -> bool:
        """Whether a call of this dotted name is worth following for what it does."""

    def force(self, value: Value) -> Value:
        if isinstance(value, Lazy):
            # Cleared first, so that a value that needs itself is Unknown.
            compute, value.compute = value.compute, None
            if compute:
                with self.aside():
                    try:
                        value.value = self.force(compute())
                    except Raised:
                        value.value = UNKNOWN
            return value.value
        if isinstance(value, Ref) and not stdlib.is_standard(value.name):
            return value if value.name in known_loads() else self.resolve(value.name)
        return value

    def is_known_name(self, value: Value) -> bool:
        if not isinstance(value, Ref):
            return False
        return stdlib.is_modelled(value.name) or bool(self.sources.finder.find(value.name))

    def attribute(self, owner: Value, name: str) -> Value:
        if isinstance(owner, Lazy):
            if owner.compute and name != "dlopen":
                return Lazy(lambda: self._existing(self.force(owner), name))
            owner = self.force(owner)
        if isinstance(owner, Ref):
            dotted = f"{owner.name}.{name}"
            if dotted in self.attributes:
                return self.attributes[dotted]
            if len(dotted) > LONGEST_NAME:
                return self.too_large()
            return stdlib.look_up(self, dotted) if stdlib.is_standard(dotted) else Ref(dotted)
        if isinstance(owner, Record):
            found = owner.attributes.get(name, MISSING)
            return owner.other_attribute(name) if found is MISSING else found
        if isinstance(owner, Instance | Class):
            return self._member(owner, name)
        if isinstance(owner, PurePosixPath):
            return path_attribute(self, owner, name)
        if isinstance(owner, str | bytes) and name in operations.TEXT_METHODS:
            return Native(partial(operations.text_method, self, owner, name))
        if type(owner) in (list, tuple, set, dict) and name in operations.CONTAINER_METHODS:
            return Native(partial(operations.container_method, self, owner, name))
        return UNKNOWN

    def _existing(self, owner: Value, name: str) -> Value:
        found = self.attribute(owner, name)
        return UNKNOWN if found is MISSING else found

    def _member(self, owner: Instance | Class, name: str) -> Value:
        if isinstance(owner, Instance) and name in owner.names:
            return owner.names[name]
        kind = owner.kind if isinstance(owner, Instance) else owner
        found = self.inherited([kind], name)
        if found is MISSING and isinstance(owner, Instance) and not name.startswith("__"):
            hook = self.inherited([kind], "__getattr__")
            return self.call(hook, [owner, name], {}) if isinstance(hook, Function) else MISSING
        if not isinstance(found, Function) or "builtins.staticmethod" in found.decorators:
            return found
        if "builtins.classmethod" in found.decorators:
            return Method(found, kind)
        if isinstance(owner, Class):
            return found
        if found.decorators & {"builtins.property", "functools.cached_property"}:
            return self.call(found, [owner], {})
        return Method(found, owner)

    def inherited(self, classes: list[Value], name: str) -> Value:
        """A name in the first of these classes, or their bases, that has it."""
        waiting, absent, visited = classes[::-1], MISSING, set()
        while waiting:
            self.spend()
            kind = self.force(waiting.pop())
            if isinstance(kind, Class):
                if name in kind.names:
                    return kind.names[name]
                waiting += () if kind in visited else kind.bases[::-1]
                visited.add(kind)
            elif kind != Ref("builtins.object"):
                absent = UNKNOWN
        return absent

    def set_attribute(self, owner: Value, name: str, value: Value) -> None:
        if isinstance(owner, Lazy) and not owner.compute:
            owner = owner.value
        if isinstance(owner, Instance | Class):
            self.write(owner.names, name, value)
        elif isinstance(owner, Ref):
            self.write(self.attributes, f"{owner.name}.{name}", value)

    def call(self, callee: Value, args: list[Value], keywords: dict[str, Value]) -> Value:
        self.spend()
        if isinstance(callee, Ref):
            return self._call_name(callee.name, args, keywords)
        if isinstance(callee, Lazy):
            if callee.compute and not self.loads:
                return Lazy(lambda: self.call(self.force(callee), args, keywords))
            return self.call(self.force(callee), args, keywords)
        if isinstance(callee, Native):
            return self._call_native(callee.function, args, keywords)
        if isinstance(callee, Method):
            return self._call_function(callee.function, [callee.receiver, *args], keywords)
        if isinstance(callee, Function):
            return self._call_function(callee, args, keywords)
        if isinstance(callee, Class):
            return self._instantiate(callee, args, keywords)
        if isinstance(callee, Instance):
            method = self._member(callee, "__call__")
            return self.call(method, args, keywords) if isinstance(method, Method) else UNKNOWN
        return UNKNOWN

    def _call_name(self, name: str, args: list[Value], keywords: dict[str, Value]) -> Value:
        if model := stdlib.FUNCTIONS.get(name):
            return self._call_native(partial(model, self), args, keywords)
        if builtin_exception(Ref(name)):
            return Instance(Class({}, [Ref(name)]))
        if stdlib.is_standard(name) or is_inert(name):
            return UNKNOWN
        if is_search(name) and args:
            return find_anywhere(self, self.force(args[0]))
        if name in known_loads():
            given = [self.force(arg) for arg in (*args, *keywords.values())]
            return call_known_load(self, known_loads()[name], given)

        def follow() -> Value:
            callee = self.resolve(name)
            is_module = isinstance(callee, Ref) and self.sources.finder.find(callee.name)
            return UNKNOWN if is_module else self.call(callee, args, keywords)

        return follow() if self.may_act(name) else Lazy(follow)

    def _call_native(
        self, function: Callable[..., Value], args: list[Value], keywords: dict[str, Value]
    ) -> Value:
        args = [self.force(arg) for arg in args]
        keywords = {name: self.force(value) for name, value in keywords.items()}
        try:
            return function(*args, **keywords)
        except operations.HOST_ERRORS:
            return UNKNOWN

    def _instantiate(self, kind: Class, args: list[Value], keywords: dict[str, Value]) -> Value:
        instance = Instance(kind)
        initialise = self._member(instance, "__init__")
        if isinstance(initialise, Method):
            self.call(initialise, args, keywords)
            return instance
        for base in kind.bases:
            if isinstance(base, Ref) and base.name.startswith("ctypes."):
                return self.call(base, args, keywords)
        # Its fields may come from a decorator or a base that is not modelled.
        return UNKNOWN if (args or keywords) and not self._is_exception(kind) else instance

    def _is_exception(self, kind: Class) -> bool:
        return any(builtin_exception(base) or isinstance(base, Class) for base in kind.bases)

    def _call_function(
        self, function: Function, args: list[Value], keywords: dict[str, Value]
    ) -> Value:
        if self._depth >= _DEEPEST_CALL:
            limit = f"calls nest over {_DEEPEST_CALL} deep"
            if not self.asides and self.sources.may_act(function.closure.path, function.node):
                self.sources.give_up(self.line, limit)
            return self.exceed(limit)
        names = _bind_arguments(function, args, keywords)
        scope = Scope(function.closure.path, names, function.closure)
        if "contextlib.contextmanager" in function.decorators:
            return Context(partial(self._run, function, scope))
        if self.is_generator(function):
            produced: list[Value] = []
            self._run(function, scope, partial(self._produce, produced))
            return produced
        if not function.decorators & _CACHING or args or keywords:
            return self._run(function, scope, None)
        if "return" not in function.defaults:  # a keyword, so no parameter has that name
            self.write(function.defaults, "return", self._run(function, scope, None))
        return function.defaults["return"]

    def _produce(self, produced: list[Value], value: Value) -> None:
        self.touch(produced)
        produced.append(value)

    def _run(
        self, function: Function, scope: Scope, on_yield: Callable[[Value], None] | None
    ) -> Value:
        scope.on_yield = on_yield
        line, result = self.line, None
        self._depth += 1
        try:
            self.run_body(function, scope)
        except Return as returned:
            result = returned.value
        except Raised:
            # An earlier return that may have been taken is likelier than the failure.
            if not scope.exits:
                raise
            result = MISSING
        finally:
            self._depth -= 1
            self.line = line
        jumps = (jump.signal for jump in self.rejoin(scope, 0, Return))
        results = [jump.value for jump in jumps if isinstance(jump, Return)]
        return self.common((results if result is MISSING else [*results, result]) or [UNKNOWN])


def _bind_arguments(
    function: Function, args: list[Value], keywords: dict[str, Value]
) -> dict[str, Value]:
    spec: ast.arguments = function.node.args
    positional = [parameter.arg for parameter in (*spec.posonlyargs, *spec.args)]
    declared = [*positional, *(parameter.arg for parameter in spec.kwonlyargs)]
    names = {name: function.defaults.get(name, UNKNOWN) for name in declared}
    names.update(zip(positional, args, strict=False))
    names.update((name, value) for name, value in keywords.items() if name in declared)
    if spec.vararg:
        names[spec.vararg.arg] = tuple(args[len(positional) :])
    if spec.kwarg:
        names[spec.kwarg.arg] = {k: v for k, v in keywords.items() if k not in declared}
    return names
