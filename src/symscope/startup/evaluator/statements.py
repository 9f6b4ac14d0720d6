"""Statements: branches, loops, definitions, and the `try` that makes a load an attempt."""

import ast
from abc import abstractmethod
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import partial
from typing import NamedTuple

from symscope.startup.evaluator import operations
from symscope.startup.evaluator.expressions import Expressions
from symscope.startup.evaluator.objects import MODELLED_DECORATORS
from symscope.startup.evaluator.values import (
    MISSING,
    UNKNOWN,
    Break,
    Class,
    Context,
    Continue,
    Function,
    Instance,
    Outcome,
    Raised,
    Record,
    Ref,
    Return,
    Scope,
    Signal,
    Suppress,
    Value,
    is_caught,
    raised,
)
from symscope.startup.steps import (
    AbsentModule,
    Attempt,
    Import,
    Line,
    LoadExtension,
    Maybe,
    OpenLibrary,
    Step,
    UnknownLoad,
)

Action = Callable[[], object]


class Handler(NamedTuple):
    kinds: Value
    run: Action


class Statements(Expressions):
    _handling: Raised | None = None

    @abstractmethod
    def import_statement(self, node: ast.Import | ast.ImportFrom, scope: Scope) -> None: ...

    def block(self, body: list[ast.stmt], scope: Scope) -> None:
        self.in_sequence((partial(self.statement, node, scope) for node in body), scope)

    def in_sequence(self, actions: Iterable[Action], scope: Scope) -> None:
        """Run actions. The steps after a jump that may have been taken are in doubt."""
        exits, doubted = len(scope.exits), None
        try:
            for action in actions:
                action()
                if doubted is None and len(scope.exits) > exits:
                    doubted = len(self.steps), self.line
        finally:
            if doubted:
                self.doubt_steps(*doubted)

    def statement(self, node: ast.stmt, scope: Scope) -> None:
        self.spend()
        self.line = Line(scope.path, node.lineno)
        match node:
            case ast.Import() | ast.ImportFrom():
                self.import_statement(node, scope)
            case ast.Expr(value=ast.Name(id=name)):  # a test of whether the name is defined
                if self.guards and self.find_name(name, scope) is MISSING:
                    raise raised("NameError")
            case ast.Expr():
                self.lazy(node.value, scope)
            case ast.Assign():
                value = self.lazy(node.value, scope)
                for target in node.targets:
                    self.assign(target, value, scope)
            case ast.AnnAssign(value=ast.expr() as given):
                self.assign(node.target, self.lazy(given, scope), scope)
            case ast.AugAssign():
                self._augment(node, scope)
            case ast.If():
                body, orelse = (partial(self.block, b, scope) for b in (node.body, node.orelse))
                self._branch(self.value(node.test, scope), body, orelse, scope)
            case ast.For():
                self._for(node, scope)
            case ast.While():
                self._loop(self._while_rounds(node, scope), node.orelse, scope)
            case ast.Try() | ast.TryStar():
                self._try(node, scope)
            case ast.With():
                self._with(node.items, node.body, scope)
            case ast.Match():
                self._match(self.value(node.subject, scope), node.cases, scope)
            case ast.FunctionDef():
                self.bind(node.name, self._define_function(node, scope), scope)
            case ast.ClassDef():
                self.bind(node.name, self._define_class(node, scope), scope)
            case ast.Global() | ast.Nonlocal():
                self._declare(node, scope)
            case ast.Assert():
                if self.truth(self.value(node.test, scope)) is False:
                    raise raised("AssertionError")
            case ast.Raise():
                raise self._exception(node, scope)
            case ast.Return():
                raise Return(self.lazy(node.value, scope) if node.value else None)
            case ast.Break():
                raise Break
            case ast.Continue():
                raise Continue

    def run_body(self, function: Function, scope: Scope) -> None:
        if isinstance(function.node, ast.Lambda):
            raise Return(self.lazy(function.node.body, scope))
        self.block(function.node.body, scope)

    def is_generator(self, function: Function) -> bool:
        waiting: list[ast.AST] = [function.node]
        while waiting:
            self.spend()
            node = waiting.pop()
            if isinstance(getattr(node, "value", None), ast.Yield | ast.YieldFrom):
                return True
            if node is function.node or not isinstance(node, ast.FunctionDef | ast.ClassDef):
                for part in ("body", "orelse", "finalbody", "handlers"):
                    waiting += inner if isinstance(inner := getattr(node, part, 0), list) else []
        return False

    def _augment(self, node: ast.AugAssign, scope: Scope) -> None:
        old, operand = self.value(node.target, scope), self.value(node.value, scope)
        if isinstance(old, list) and isinstance(node.op, ast.Add):
            operations.container_method(self, old, "extend", operand)
        else:
            self.assign(node.target, operations.binary(self, type(node.op), old, operand), scope)

    def _declare(self, node: ast.Global | ast.Nonlocal, scope: Scope) -> None:
        for name in node.names:
            owner = scope.module if isinstance(node, ast.Global) else scope.parent or scope
            while name not in owner.names and owner.parent:
                owner = owner.parent
            scope.owners[name] = owner

    def _branch(self, test: Value, then: Action, otherwise: Action, scope: Scope) -> None:
        truth = self.truth(test)
        if truth is None:
            self.either(then, otherwise, scope)
        else:
            (then if truth else otherwise)()

    def _match(self, subject: Value, cases: list[ast.match_case], scope: Scope) -> None:
        if cases:
            fits = self._fits(subject, cases[0].pattern, scope)
            if fits is not False and cases[0].guard:
                fits = UNKNOWN
            rest = partial(self._match, subject, cases[1:], scope)
            self._branch(fits, partial(self.block, cases[0].body, scope), rest, scope)

    def _fits(self, subject: Value, pattern: ast.pattern, scope: Scope) -> Value:
        match pattern:
            case ast.MatchValue():
                return operations.compare(self, ast.Eq, subject, self.value(pattern.value, scope))
            case ast.MatchOr():
                fits = [self._fits(subject, each, scope) for each in pattern.patterns]
                return self.call(Ref("builtins.any"), [fits], {})
            case ast.MatchAs(pattern=None):
                self.bind(pattern.name or "_", subject, scope)
                return True
        return UNKNOWN

    def _for(self, node: ast.For, scope: Scope) -> None:
        items = self.items(self.value(node.iter, scope))
        is_sure = True if items is not None and not self.is_vague(items) else UNKNOWN

        def run_round(item: Value) -> None:
            self.assign(node.target, item, scope)
            self._round(node.body, scope)

        rounds = (
            partial(self._branch, is_sure, partial(run_round, item), lambda: None, scope)
            for item in ([UNKNOWN] if items is None else items)
        )
        self._loop(rounds, node.orelse, scope)

    def _while_rounds(self, node: ast.While, scope: Scope) -> Iterator[Action]:
        exits = len(scope.exits)
        while (truth := self.truth(self.value(node.test, scope))) is not False:
            if truth is None:
                yield partial(self.either, partial(self._round, node.body, scope), tuple, scope)
                return
            yield partial(self._round, node.body, scope)
            if len(scope.exits) > exits:  # it ends on a condition that is unknown
                return

    def _round(self, body: list[ast.stmt], scope: Scope) -> None:
        exits = len(scope.exits)
        try:
            self.block(body, scope)
        except Continue:
            pass
        finally:
            self.rejoin(scope, exits, Continue)

    def _loop(self, rounds: Iterable[Action], orelse: list[ast.stmt], scope: Scope) -> None:
        exits = len(scope.exits)
        has_ended = False

        def actions() -> Iterator[Action]:
            nonlocal has_ended
            yield from rounds
            has_ended = True
            yield partial(self.block, orelse, scope)

        try:
            self.in_sequence(actions(), scope)
        except Break:
            if has_ended:  # in `else`, it leaves the loop around this one
                raise
        except (Raised, Return) as signal:
            if not any(isinstance(jump.signal, Break) for jump in scope.exits[exits:]):
                raise
            if isinstance(signal, Return):
                scope.exits.append(Outcome(signal, {}))
        self.rejoin(scope, exits, Break)

    def _define_function(self, node: ast.FunctionDef, scope: Scope) -> Function:
        """Decorators that are not modelled are taken to leave calls as they are."""
        called = (d.func if isinstance(d, ast.Call) else d for d in node.decorator_list)
        names = (self.lazy(decorator, scope) for decorator in called)
        modelled = {name.name for name in names if isinstance(name, Ref)} & MODELLED_DECORATORS
        return replace(self.function(node, scope), decorators=frozenset(modelled))

    def _define_class(self, node: ast.ClassDef, scope: Scope) -> Class:
        inner = Scope(scope.path, {}, scope, is_class=True)
        self.block(node.body, inner)
        return Class(inner.names, [self.lazy(base, scope) for base in node.bases])

    def _exception(self, node: ast.Raise, scope: Scope) -> Raised:
        cause = self._handling or Raised(UNKNOWN)
        if isinstance(node.exc, ast.Call):  # its message is not worth evaluating
            return Raised(self.value(node.exc.func, scope), cause.failed)
        value = self.value(node.exc, scope) if node.exc else UNKNOWN
        if value is UNKNOWN:
            return cause
        return Raised(value.kind if isinstance(value, Instance) else value, cause.failed)

    def _try(self, node: ast.Try | ast.TryStar, scope: Scope) -> None:
        def handle(clause: ast.ExceptHandler) -> None:
            if clause.name:
                self.bind(clause.name, UNKNOWN, scope)
            self.block(clause.body, scope)

        handlers = [
            Handler(
                self.value(clause.type, scope) if clause.type else Ref("builtins.BaseException"),
                partial(handle, clause),
            )
            for clause in node.handlers
        ]
        body, orelse = (partial(self.block, part, scope) for part in (node.body, node.orelse))
        try:
            self._attempt(body, handlers, orelse, scope) if handlers else body()
        except Signal:
            self.block(node.finalbody, scope)
            raise
        self.block(node.finalbody, scope)

    def _attempt(self, body: Action, handlers: list[Handler], orelse: Action, scope: Scope) -> None:
        line, start, uncertain_steps = self.line, len(self.steps), self.uncertain_steps
        fallback: Handler | None = None
        catches_all = any(_handles(handler, [Ref("builtins.Exception")]) for handler in handlers)

        def run() -> None:
            nonlocal fallback
            self.guards += 1
            try:
                body()
            finally:
                self.guards -= 1
                kinds = _possible_failures(self.steps[start:])
                fallback = next((h for h in handlers if _handles(h, kinds)), None)

        outcome = self.speculate(run)
        if isinstance(error := outcome.signal, Raised):
            self.apply(outcome)
            if fallback:
                self.steps.append(Attempt(self.take_steps(start), (), False, line, catches_all))
            handler = next((h for h in handlers if _handles(h, [error.kind])), None)
            if handler is None:
                raise error
            self._handle(handler, error)
            return
        is_uncertain = self.uncertain_steps > uncertain_steps
        if outcome.signal is None:
            # The steps of `else` run only after success, as the last ones of the body do.
            outcome = self.speculate(partial(self._after, outcome, orelse))
        if fallback is None:
            self.adopt(outcome)
            return
        steps, exits = self.take_steps(start), len(scope.exits)
        failure = self.speculate(partial(self._fall_back, outcome, fallback))
        reraises = isinstance(failure.signal, Raised) and len(scope.exits) == exits
        self.steps.append(Attempt(steps, self.take_steps(start), reraises, line, catches_all))
        if line == self.failing_try:
            self.adopt(failure)
        elif is_uncertain:
            self.join(outcome, failure, scope)
        else:
            del scope.exits[exits:]
            self.adopt(outcome)

    def _after(self, outcome: Outcome, action: Action) -> None:
        self.apply(outcome)
        action()

    def _fall_back(self, body: Outcome, handler: Handler) -> None:
        # It is unknown how far the body got: keep its new variables, but none of its changes.
        for container, after in body.changes.values():
            if isinstance(container, dict):
                self.touch(container)
                container.update(after | container)
        self._handle(handler, raised("OSError"))

    def _handle(self, handler: Handler, error: Raised) -> None:
        outer, self._handling = self._handling, error
        try:
            handler.run()
        finally:
            self._handling = outer

    def _with(self, items: list[ast.withitem], body: list[ast.stmt], scope: Scope) -> None:
        if not items:
            self.block(body, scope)
            return
        manager = self.value(items[0].context_expr, scope)

        def inside(value: Value) -> None:
            if items[0].optional_vars:
                self.assign(items[0].optional_vars, value, scope)
            self._with(items[1:], body, scope)

        if isinstance(manager, Suppress):
            self._attempt(partial(inside, None), [Handler(manager.kinds, tuple)], tuple, scope)
        elif isinstance(manager, Context):
            self._within_generator(manager, inside)
        elif isinstance(manager, Instance | Record):
            entered = self.call(self.attribute(manager, "__enter__"), [], {})
            leave = partial(self.call, self.attribute(manager, "__exit__"), [None] * 3, {})
            try:
                inside(entered)
            except Signal:
                leave()
                raise
            leave()
        else:
            inside(manager)

    def _within_generator(self, manager: Context, inside: Callable[[Value], None]) -> None:
        jumps: list[Signal] = []

        def on_yield(value: Value) -> None:
            try:
                inside(value)
            except (Return, Break, Continue) as jump:  # these are the caller's
                jumps.append(jump)

        manager.around(on_yield)
        if jumps:
            raise jumps[0]


def _handles(handler: Handler, kinds: Iterable[Value]) -> bool:
    return any(is_caught(kind, handler.kinds) for kind in kinds)


def _possible_failures(steps: Iterable[Step]) -> set[Ref]:
    kinds = set()
    for step in steps:
        if isinstance(step, Import | LoadExtension | AbsentModule):
            kinds.add(Ref("builtins.ImportError"))
        if isinstance(step, Import | AbsentModule):
            kinds.add(Ref("builtins.ModuleNotFoundError"))
        if isinstance(step, OpenLibrary | UnknownLoad):
            kinds.add(Ref("builtins.OSError"))
        elif isinstance(step, Maybe):
            kinds |= _possible_failures(step.body)
        elif isinstance(step, Attempt):
            kinds |= _possible_failures(step.fallback)
            if step.reraises:  # perhaps as another kind
                kinds |= {Ref("builtins.ImportError"), Ref("builtins.OSError")}
    return kinds
