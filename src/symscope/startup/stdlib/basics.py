"""Built-in functions, and small tools from contextlib, functools, itertools and typing."""

from collections.abc import Callable
from functools import partial
from pathlib import PurePosixPath

from symscope.startup.evaluator.operations import is_printable
from symscope.startup.evaluator.state import State
from symscope.startup.evaluator.values import (
    MISSING,
    UNKNOWN,
    Context,
    Native,
    Opaque,
    Record,
    Ref,
    Suppress,
    Value,
    raised,
)
from symscope.startup.stdlib.loads import stands_for_no_library
from symscope.startup.stdlib.registry import Models

MODELS = Models()
_LONGEST_RANGE = 2_000
_TYPES: dict[str, type] = {
    **{f"builtins.{t.__name__}": t for t in (str, bytes, int, bool, list, tuple, dict, set)},
    "pathlib.Path": PurePosixPath,
    "os.PathLike": PurePosixPath,
}


def _on_plain(function: Callable[..., Value], state: State, /, *args: Value) -> Value:
    return function(*args) if state.is_plain(args) and is_printable(args) else UNKNOWN


def _on_items(function: Callable[..., Value], state: State, /, *args: Value) -> Value:
    """A function that rearranges items without looking at them."""
    lists = [state.items(arg) for arg in args]
    if any(items is None for items in lists):
        return UNKNOWN
    result = function(*lists)
    return state.mark_vague(list(result)) if any(map(state.is_vague, lists)) else result


_PLAIN: list[Callable[..., Value]] = [str, repr, int, float, min, max, abs, hex]
MODELS.functions.update({f"builtins.{f.__name__}": partial(_on_plain, f) for f in _PLAIN})
_REARRANGING: dict[str, Callable[..., Value]] = {
    "builtins.list": list,
    "builtins.tuple": tuple,
    "builtins.iter": list,
    "builtins.reversed": lambda items: items[::-1],
    "builtins.zip": lambda *lists: list(zip(*lists, strict=False)),
    "builtins.enumerate": lambda items: list(enumerate(items)),
    "itertools.chain": lambda *lists: [item for items in lists for item in items],
}
MODELS.functions.update({name: partial(_on_items, f) for name, f in _REARRANGING.items()})
MODELS.constants["typing.TYPE_CHECKING"] = lambda _: False
MODELS.functions["typing.cast"] = lambda _, kind, value: value
MODELS.functions["contextlib.suppress"] = lambda _, *kinds: Suppress(kinds)
MODELS.functions["contextlib.nullcontext"] = lambda _, v=None: Context(lambda inside: inside(v))
# The text stands for the code object: `exec` takes either.
MODELS.functions["builtins.compile"] = lambda _, text, *args, **keywords: text


@MODELS.function("builtins.bytes")
def _bytes(state: State, text: Value, *_: Value, **__: Value) -> Value:
    return (state.text_path(text) or "").encode() or UNKNOWN


@MODELS.function("builtins.bool")
def _bool(state: State, value: Value = False) -> Value:
    truth = state.truth(value)
    return UNKNOWN if truth is None else truth


@MODELS.function("builtins.len")
def _len(state: State, value: Value) -> Value:
    items = state.items(value)
    return UNKNOWN if items is None or state.is_vague(items) else len(items)


@MODELS.function("builtins.range")
def _range(state: State, *args: Value) -> Value:
    return (
        state.items(list(range(*args)))
        if len(range(*args)) <= _LONGEST_RANGE
        else state.too_large()
    )


@MODELS.function("builtins.set", "builtins.frozenset")
def _set(state: State, values: Value = ()) -> Value:
    items = state.items(values)
    return set(items) if items is not None and state.is_plain(items) else UNKNOWN


@MODELS.function("builtins.dict", "collections.OrderedDict")
def _dict(state: State, pairs: Value = (), /, **named: Value) -> Value:
    if isinstance(pairs, Record):
        pairs = pairs.items
    state.spend(len(pairs) >> 4)
    if not isinstance(pairs, dict) and not state.is_plain([key for key, _ in pairs]):
        return UNKNOWN
    result = dict(pairs, **named)
    return state.mark_vague(result) if state.is_vague(pairs) else result


@MODELS.function("builtins.sorted")
def _sorted(state: State, values: Value, key: Value = None, reverse: Value = False) -> Value:
    items = state.items(values)
    if items is None:
        return UNKNOWN
    keys = list(items) if key is None else _map(state, key, list(items))
    if not state.is_plain(keys):
        return state.mark_vague(items)
    order = sorted(range(len(items)), key=keys.__getitem__, reverse=reverse)
    items[:] = [items[index] for index in order]
    return items


@MODELS.function("builtins.map")
def _map(state: State, function: Value, values: Value) -> Value:
    def each(items: list[Value]) -> list[Value]:
        return [state.force(state.call(function, [item], {})) for item in items]

    return _on_items(each, state, values)


@MODELS.function("builtins.filter")
def _filter(state: State, function: Value, values: Value) -> Value:
    items = state.items(values)
    if items is None:
        return UNKNOWN
    truths = [state.truth(v) for v in (items if function is None else _map(state, function, items))]
    items[:] = [item for item, truth in zip(items, truths, strict=True) if truth is not False]
    return state.mark_vague(items) if None in truths else items


def _quantify(decisive: bool, state: State, values: Value) -> Value:
    items = state.items(values)
    if items is None or state.is_vague(items):
        return UNKNOWN
    truths = [state.truth(state.force(item)) for item in items]
    return decisive if decisive in truths else UNKNOWN if None in truths else not decisive


MODELS.functions["builtins.any"] = partial(_quantify, True)
MODELS.functions["builtins.all"] = partial(_quantify, False)


@MODELS.function("builtins.next")
def _next(state: State, values: Value, default: Value = MISSING) -> Value:
    if not isinstance(values, list) or state.is_vague(values):
        return UNKNOWN
    if values:
        state.touch(values)
        return values.pop(0)
    if default is MISSING:
        raise raised("StopIteration")
    return default


@MODELS.function("builtins.isinstance")
def _isinstance(_: State, value: Value, kinds: Value) -> Value:
    listed = kinds if isinstance(kinds, tuple) else (kinds,)
    types = tuple(_TYPES[kind.name] for kind in listed)
    return UNKNOWN if isinstance(value, Opaque | Ref | Record) else isinstance(value, types)


@MODELS.function("builtins.getattr")
def _getattr(state: State, owner: Value, name: Value, default: Value = UNKNOWN) -> Value:
    if isinstance(name, str) and state.opened_nothing and stands_for_no_library(owner, name):
        if default is UNKNOWN:
            raise raised("AttributeError")
        return default
    found = state.attribute(owner, name) if isinstance(name, str) else UNKNOWN
    return default if found is MISSING else found


@MODELS.function("builtins.hasattr")
def _hasattr(state: State, owner: Value, name: Value) -> Value:
    found = state.force(_getattr(state, owner, name, MISSING))
    if found is MISSING:
        return False
    return UNKNOWN if state.truth(found) is None else True


@MODELS.function("builtins.setattr")
def _setattr(state: State, owner: Value, name: Value, value: Value) -> None:
    if isinstance(name, str):
        state.set_attribute(owner, name, value)


@MODELS.function("copy.copy", "copy.deepcopy")
def _copy(state: State, value: Value) -> Value:
    is_mutable = isinstance(value, list | dict | set)
    return state.call(state.attribute(value, "copy"), [], {}) if is_mutable else value


@MODELS.function("functools.partial")
def _partial(state: State, function: Value, /, *args: Value, **keywords: Value) -> Value:
    return Native(lambda *more, **named: state.call(function, [*args, *more], keywords | named))


@MODELS.function("contextlib.ExitStack")
def _exit_stack(state: State) -> Value:
    """What it enters is never left, which suits its use for keeping resources."""

    def enter(manager: Value) -> Value:
        if isinstance(manager, Record):
            return state.call(state.attribute(manager, "__enter__"), [], {})
        return UNKNOWN

    stack = Record({"enter_context": Native(enter)})
    stack.attributes["__enter__"] = Native(lambda: stack)
    return stack


@MODELS.function("sys.exit", "builtins.exit", "builtins.quit")
def _exit(*_: Value) -> None:
    raise raised("SystemExit")
