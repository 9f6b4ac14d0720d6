"""Expressions, and the binding of their values to targets."""

import ast
from collections.abc import Callable, Iterator
from functools import partial

from symscope.startup import stdlib
from symscope.startup.evaluator import operations
from symscope.startup.evaluator.objects import Objects
from symscope.startup.evaluator.state import LARGEST_VALUE
from symscope.startup.evaluator.values import (
    MISSING,
    UNKNOWN,
    Function,
    Instance,
    Lazy,
    Method,
    Native,
    Record,
    Ref,
    Scope,
    Value,
    raised,
)
from symscope.startup.stdlib.loads import call_unknown, dlopen_constants, stands_for_no_library
from symscope.startup.steps import Line

_LONGEST_LITERAL = 400  # in a module that loads nothing
# The truth of the item at which each of these stops drawing from a generator.
_STOPS_AT = {"builtins.any": {True}, "builtins.all": {False}, "builtins.next": {True, False, None}}
Comprehension = ast.ListComp | ast.SetComp | ast.GeneratorExp | ast.DictComp


class Expressions(Objects):
    def value(self, node: ast.expr, scope: Scope) -> Value:
        return self.force(self.lazy(node, scope))

    def lazy(self, node: ast.expr, scope: Scope) -> Value:
        """The value of an expression, with what comes from other modules not yet worked out."""
        self.spend()
        match node:
            case ast.Constant():
                return UNKNOWN if node.value is Ellipsis else node.value
            case ast.Name():
                return self.look_up(node.id, scope)
            case ast.Attribute():
                return self._attribute(self.lazy(node.value, scope), node.attr)
            case ast.Call():
                return self._call(node, scope)
            case ast.List() | ast.Tuple() | ast.Set():
                return self._sequence(node, scope)
            case ast.Dict():
                return self._dictionary(node, scope)
            case ast.Subscript():
                container = self.lazy(node.value, scope)
                if not _is_put_off(container):
                    return self._item(container, node.slice, scope)
                # Mostly the alias of a generic type, which nothing will ask for.
                return Lazy(partial(self._item, container, node.slice, scope))
            case ast.Slice():
                parts = [p and self.value(p, scope) for p in (node.lower, node.upper, node.step)]
                # Since Python 3.12 a slice has a hash, which a nested tuple would make endless.
                return slice(*(p if p is None or isinstance(p, int) else UNKNOWN for p in parts))
            case ast.BinOp():
                left, right = self.value(node.left, scope), self.value(node.right, scope)
                return operations.binary(self, type(node.op), left, right)
            case ast.UnaryOp():
                return self._unary(node.op, self.value(node.operand, scope))
            case ast.BoolOp():
                return self._boolean(node.values, isinstance(node.op, ast.Or), scope)
            case ast.Compare():
                return self._compare(node, scope)
            case ast.IfExp():
                return self._conditional(node, scope)
            case ast.JoinedStr():
                texts = [self.value(part, scope) for part in node.values]
                return "".join(texts) if self.is_plain(texts) else UNKNOWN
            case ast.FormattedValue():
                return self._formatted(node, scope)
            case ast.ListComp() | ast.SetComp() | ast.GeneratorExp() | ast.DictComp():
                return self._comprehension(node, scope, set())
            case ast.Lambda():
                return self.function(node, scope)
            case ast.NamedExpr():
                value = self.lazy(node.value, scope)
                self.assign(node.target, value, scope)
                return value
            case ast.Yield() | ast.YieldFrom():
                self._yield(node, scope)
        return UNKNOWN

    def look_up(self, name: str, scope: Scope) -> Value:
        found = self.find_name(name, scope)
        return UNKNOWN if found is MISSING else found

    def find_name(self, name: str, scope: Scope) -> Value:
        current: Scope | None = scope.owners.get(name, scope)
        while current:
            if name in current.names:
                return current.names[name]
            current = current.parent
        if stdlib.is_builtin(name):
            return Ref(f"builtins.{name}")
        origins = scope.module.star_imports[::-1]
        for origin in origins:
            if stdlib.is_standard(origin):
                found = self.attribute(Ref(origin), name)
                if not isinstance(found, Ref) or self.is_known_name(found):
                    return found
        installed = [origin for origin in origins if not stdlib.is_standard(origin)]
        for origin in installed:
            path = self.sources.source_of(origin)
            if path and name.encode() in self.sources.text(path):
                return Ref(f"{origin}.{name}")
        return UNKNOWN if origins else MISSING

    def bind(self, name: str, value: Value, scope: Scope) -> None:
        self.write(scope.owners.get(name, scope).names, name, value)

    def assign(self, target: ast.expr, value: Value, scope: Scope) -> None:
        match target:
            case ast.Name():
                self.bind(target.id, value, scope)
            case ast.Attribute():
                owner = self.lazy(target.value, scope)
                if isinstance(owner, Ref) and self.loads and self.may_act(owner.name):
                    self.force(owner)  # declaring a function's types can open its library
                self.set_attribute(owner, target.attr, value)
            case ast.Subscript():
                container = self.lazy(target.value, scope)
                if not _is_put_off(container):
                    self._set_item(container, self.value(target.slice, scope), value)
            case ast.Tuple() | ast.List():
                self._unpack(target.elts, self.items(self.force(value)), scope)
            case ast.Starred():
                self.assign(target.value, value, scope)

    def _set_item(self, container: Value, key: Value, value: Value) -> None:
        if isinstance(container, Record) and "__setitem__" in container.attributes:
            self.call(container.attributes["__setitem__"], [key, value], {})
        elif isinstance(container, dict | list):
            self.touch(container)
            try:
                if not (isinstance(key, slice) or self.is_plain(key)):
                    raise KeyError
                self.spend(len(value) >> 4 if isinstance(key, slice) else 0)
                container[key] = value
            except operations.HOST_ERRORS:
                self.mark_vague(container)

    def _unpack(self, targets: list[ast.expr], items: list[Value] | None, scope: Scope) -> None:
        stars = [index for index, target in enumerate(targets) if isinstance(target, ast.Starred)]
        if items is not None and stars and len(items) >= len(targets) - 1:
            start, end = stars[0], len(items) - (len(targets) - stars[0] - 1)
            items[start:end] = [items[start:end]]
        if items is None or len(items) != len(targets) or self.is_vague(items):
            items = [UNKNOWN] * len(targets)
        for target, item in zip(targets, items, strict=True):
            self.assign(target, item, scope)

    def function(self, node: ast.FunctionDef | ast.Lambda, scope: Scope) -> Function:
        spec = node.args
        pairs = [
            *zip([*spec.posonlyargs, *spec.args][::-1], spec.defaults[::-1], strict=False),
            *zip(spec.kwonlyargs, spec.kw_defaults, strict=True),
        ]
        defaults = {name.arg: self.lazy(default, scope) for name, default in pairs if default}
        # Methods do not see the names of their class.
        closure = scope.parent if scope.is_class and scope.parent else scope
        return Function(node, closure, defaults)

    def _attribute(self, owner: Value, name: str) -> Value:
        found = self.attribute(owner, name)
        is_missing = found is MISSING and self.guards
        if is_missing or (self.sought_in_vain and stands_for_no_library(owner, name)):
            raise raised("AttributeError")
        if name.startswith("RTLD_") and (found is UNKNOWN or _is_put_off(found)):
            return dlopen_constants(self).get(name, UNKNOWN)  # cffi's objects carry them too
        return UNKNOWN if found is MISSING else found

    def _item(self, container: Value, key: ast.expr, scope: Scope) -> Value:
        return operations.subscript(self, self.force(container), self.value(key, scope))

    def _call(self, node: ast.Call, scope: Scope) -> Value:
        callee = self.lazy(node.func, scope)
        name = callee.name if isinstance(callee, Ref) else ""
        if name in ("builtins.globals", "builtins.locals", "builtins.super", "builtins.exec"):
            return self._call_with_scope(name, node, scope)
        if name in _STOPS_AT and node.args and isinstance(node.args[0], ast.GeneratorExp):
            args = [self._comprehension(node.args[0], scope, _STOPS_AT[name])]
            args += self._elements(node.args[1:], scope, self.lazy)
        else:
            args = self._elements(node.args, scope, self.lazy)
        keywords = {}
        for keyword in node.keywords:
            value = self.lazy(keyword.value, scope)
            if keyword.arg:
                keywords[keyword.arg] = value
            elif isinstance(value, dict):
                keywords.update({key: item for key, item in value.items() if isinstance(key, str)})
        self.line = Line(scope.path, node.lineno)
        if isinstance(node.func, ast.Attribute):
            is_dlopen = node.func.attr == "dlopen"
            if callee is UNKNOWN or (is_dlopen and not isinstance(callee, Function | Method)):
                return call_unknown(self, node.func.attr, args, keywords)
        return self.call(callee, args, keywords)

    def _call_with_scope(self, name: str, node: ast.Call, scope: Scope) -> Value:
        """The built-ins that see the variables of their caller."""
        if name == "builtins.super":
            return self._super(scope)
        if name != "builtins.exec":
            return scope.names if name == "builtins.locals" else scope.module.names
        code, *spaces = [self.value(arg, scope) for arg in node.args] or [UNKNOWN]
        if isinstance(code, str | bytes) and all(isinstance(space, dict) for space in spaces):
            inner = None
            for space in spaces:
                inner = Scope(scope.path, space, inner)
            self.run_text(code, inner or scope)
        return None

    def _super(self, scope: Scope) -> Value:
        receiver = next(iter(scope.names.values()), None)
        if not isinstance(receiver, Instance):
            return UNKNOWN

        def member(name: str) -> Value:
            found = self.inherited(receiver.kind.bases, name)
            if isinstance(found, Function):
                return Method(found, receiver)
            modelled = [base for base in receiver.kind.bases if self.is_known_name(base)]
            return modelled[0] if modelled and name == "__init__" else Native(lambda *_: UNKNOWN)

        return Record({}, other_attribute=member)

    def _elements(
        self, nodes: list[ast.expr], scope: Scope, evaluate: Callable[[ast.expr, Scope], Value]
    ) -> list[Value]:
        elements: list[Value] = []
        for node in nodes:
            if isinstance(node, ast.Starred):
                items = self.items(self.value(node.value, scope))
                if items is None or self.is_vague(items):
                    self.mark_vague(elements)
                elements += [UNKNOWN] if items is None else items
            else:
                elements.append(evaluate(node, scope))
        return elements

    def _sequence(self, node: ast.List | ast.Tuple | ast.Set, scope: Scope) -> Value:
        if len(node.elts) > _LONGEST_LITERAL and not self.loads:
            return self.too_large()
        elements = self._elements(node.elts, scope, self.value)
        if isinstance(node, ast.List) or self.is_vague(elements):
            return elements
        if isinstance(node, ast.Tuple):
            return tuple(elements)
        return self.call(Ref("builtins.set"), [elements], {})

    def _dictionary(self, node: ast.Dict, scope: Scope) -> Value:
        if len(node.keys) > _LONGEST_LITERAL and not self.loads:
            return self.too_large()
        result: dict[Value, Value] = {}
        for key, value in zip(node.keys, node.values, strict=True):
            if key:
                known = self.lazy(key, scope)
                known = UNKNOWN if _is_put_off(known) else known
                self._set_item(result, known, self.lazy(value, scope))
            elif isinstance(merged := self.value(value, scope), dict):
                self.spend(len(merged) >> 4)
                result.update(merged)
            else:
                self.mark_vague(result)
        return result

    def _unary(self, operator: ast.unaryop, operand: Value) -> Value:
        if isinstance(operator, ast.Not):
            truth = self.truth(operand)
            return UNKNOWN if truth is None else not truth
        if not isinstance(operand, int):
            return UNKNOWN
        number = int(operand)
        return {ast.USub: -number, ast.Invert: ~number}.get(type(operator), number)

    def _boolean(self, operands: list[ast.expr], stops_at: bool, scope: Scope) -> Value:
        for index, operand in enumerate(operands[:-1]):
            value = self.value(operand, scope)
            truth = self.truth(value)
            if truth is stops_at:
                return value
            if truth is None:
                rest = partial(self._boolean, operands[index + 1 :], stops_at, scope)
                later = self._both(rest, lambda: UNKNOWN, scope)[0]
                # `unknown and False` is false either way.
                return later if later is stops_at or (later is None and not stops_at) else UNKNOWN
        return self.value(operands[-1], scope)

    def _both(self, one: Callable[[], Value], other: Callable[[], Value], scope: Scope) -> Value:
        results = [UNKNOWN, UNKNOWN]
        self.either(
            lambda: results.__setitem__(0, one()), lambda: results.__setitem__(1, other()), scope
        )
        return results

    def _conditional(self, node: ast.IfExp, scope: Scope) -> Value:
        truth = self.truth(self.value(node.test, scope))
        if truth is not None:
            return self.lazy(node.body if truth else node.orelse, scope)
        body, orelse = (partial(self.lazy, side, scope) for side in (node.body, node.orelse))
        return self.common(self._both(body, orelse, scope))

    def _compare(self, node: ast.Compare, scope: Scope) -> Value:
        left, result = self.value(node.left, scope), True
        for operator, comparator in zip(node.ops, node.comparators, strict=True):
            right = self.value(comparator, scope)
            holds = operations.compare(self, type(operator), left, right)
            if holds is False:
                return False
            left, result = right, result if holds is True else UNKNOWN
        return result

    def _formatted(self, node: ast.FormattedValue, scope: Scope) -> Value:
        value = self.value(node.value, scope)
        if node.conversion != -1 and self.is_plain(value) and operations.is_printable(value):
            conversion = "builtins.str" if node.conversion == ord("s") else "builtins.repr"
            value = self.call(Ref(conversion), [value], {})
        spec = self.value(node.format_spec, scope) if node.format_spec else ""
        return operations.format_value(self, value, spec)

    def _comprehension(self, node: Comprehension, scope: Scope, stops_at: Value) -> Value:
        inner = Scope(scope.path, {}, scope)
        results: list[Value] = []
        element = ast.Tuple([node.key, node.value]) if isinstance(node, ast.DictComp) else node.elt
        is_in_doubt = False
        for is_sure in self._bindings(node.generators, inner):
            start = len(self.steps)
            results.append(self.value(element, inner))
            if is_in_doubt or not is_sure:
                self.doubt_steps(start, Line(scope.path, node.lineno))
            truth = self.truth(results[-1])
            if not is_sure:
                self.mark_vague(results)
            elif truth in stops_at:
                break
            is_in_doubt |= bool(stops_at) and (truth is None or not is_sure)
        if len(results) > LARGEST_VALUE:
            return self.too_large()
        if isinstance(node, ast.DictComp | ast.SetComp):
            kind = "builtins.dict" if isinstance(node, ast.DictComp) else "builtins.set"
            return self.call(Ref(kind), [results], {})
        return results

    def _bindings(self, clauses: list[ast.comprehension], scope: Scope) -> Iterator[bool]:
        """Bind each combination of a comprehension's variables, and say if it surely comes."""
        if not clauses:
            yield True
            return
        items = self.items(self.value(clauses[0].iter, scope))
        is_known = items is not None and not self.is_vague(items)
        for item in [UNKNOWN] if items is None else items:
            self.spend()
            self.assign(clauses[0].target, item, scope)
            is_sure = is_known
            for condition in clauses[0].ifs:
                truth = self.truth(self.value(condition, scope))
                if truth is False:
                    break
                is_sure &= bool(truth)
            else:
                yield from (is_sure and rest for rest in self._bindings(clauses[1:], scope))

    def _yield(self, node: ast.Yield | ast.YieldFrom, scope: Scope) -> None:
        value = self.value(node.value, scope) if node.value else None
        items = [value] if isinstance(node, ast.Yield) else self.items(value)
        for item in [UNKNOWN] if items is None else items:
            if scope.on_yield:
                scope.on_yield(item)


def _is_put_off(value: Value) -> bool:
    return isinstance(value, Lazy | Ref)
