"""Operators and methods of plain values, left to the host once their size is checked."""

import ast
import operator
import re
import string
from collections.abc import Callable
from pathlib import PurePosixPath

from symscope.startup.evaluator.state import LARGEST_VALUE, State
from symscope.startup.evaluator.values import UNKNOWN, Opaque, Record, Ref, Value, raised

# What the host raises where the inspected code would, or where a model got odd arguments.
HOST_ERRORS = (TypeError, ValueError, LookupError, ArithmeticError, AttributeError)

_BINARY: dict[type, Callable[[Value, Value], Value]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.FloorDiv: operator.floordiv,
    ast.Mod: operator.mod,
    ast.Pow: operator.pow,
    ast.LShift: operator.lshift,
    ast.RShift: operator.rshift,
    ast.BitOr: operator.or_,
    ast.BitAnd: operator.and_,
    ast.BitXor: operator.xor,
}
_ORDER: dict[type, Callable[[Value, Value], Value]] = {
    ast.Eq: operator.eq,
    ast.NotEq: operator.ne,
    ast.Lt: operator.lt,
    ast.LtE: operator.le,
    ast.Gt: operator.gt,
    ast.GtE: operator.ge,
}
_TEXT_METHODS = """
    capitalize casefold count decode encode endswith find format index isalnum isalpha isdigit
    islower isnumeric isupper join lower lstrip partition removeprefix removesuffix replace rfind
    rindex rpartition rsplit rstrip split splitlines startswith strip title upper
"""
_CHANGING_METHODS = """
    add append clear discard extend insert pop remove reverse setdefault sort update
"""
_READING_METHODS = "copy count difference get index intersection items keys union values"
TEXT_METHODS = frozenset(_TEXT_METHODS.split())
CHANGING_METHODS = frozenset(_CHANGING_METHODS.split())
CONTAINER_METHODS = CHANGING_METHODS | frozenset(_READING_METHODS.split())
_WIDE_PERCENT_FIELD = re.compile(r"%(?:\([^)]{0,99}\))?[-+ #.\d]{0,99}(?:\*|\d{3})")
_WIDE_OR_NESTED = re.compile(r"\d{3}|\{")
_ENCODINGS = ("utf8", "ascii", "latin1", "mbcs")


def binary(state: State, kind: type, left: Value, right: Value) -> Value:
    if kind is ast.Add and type(left) is type(right) and type(left) in (list, tuple):
        state.spend((len(left) + len(right)) >> 4)
        joined = left + right
        is_vague = state.is_vague(left) or state.is_vague(right)
        return state.mark_vague(list(joined)) if is_vague else joined
    if kind not in _BINARY or not state.is_plain([left, right]):
        return UNKNOWN
    if _too_big(kind, left, right):
        return state.too_large()
    if kind is ast.Mod and not is_printable(right):
        return UNKNOWN
    if kind is ast.Div and isinstance(left, PurePosixPath):
        right = state.text_path(right)
    try:
        return _BINARY[kind](left, right)
    except HOST_ERRORS:
        return UNKNOWN


def _too_big(kind: type, left: Value, right: Value) -> bool:
    numbers = [abs(side) for side in (left, right) if isinstance(side, int)]
    if any(number.bit_length() > 256 for number in numbers):
        return True
    if kind in (ast.Pow, ast.LShift):
        return isinstance(right, int) and right > 128
    sized = [len(side) for side in (left, right) if isinstance(side, str | bytes | list | tuple)]
    if kind is ast.Mult and numbers and sized:
        return numbers[0] * sized[0] > LARGEST_VALUE // 16
    if kind is ast.Mod and isinstance(left, str | bytes):
        repeats = isinstance(right, dict) and len(left) * len(str(right)) > LARGEST_VALUE * 16
        return repeats or bool(_WIDE_PERCENT_FIELD.search(str(left)))
    return False


def is_printable(value: Value) -> bool:
    """Whether the text of a plain value is what the inspected code would get."""
    inner = value.values() if isinstance(value, dict) else value
    parts = inner if isinstance(value, tuple | list | dict) else [value]
    return not any(isinstance(part, Ref | set) for part in parts)


def format_value(state: State, value: Value, spec: Value = "") -> Value:
    if not (isinstance(spec, str) and state.is_plain(value) and is_printable(value)):
        return UNKNOWN
    try:
        return state.too_large() if _WIDE_OR_NESTED.search(spec) else format(value, spec)
    except HOST_ERRORS:
        return UNKNOWN


def compare(state: State, kind: type, left: Value, right: Value) -> Value:
    if kind in (ast.In, ast.NotIn):
        found = _contains(state, right, left)
        return found if found is UNKNOWN else found == (kind is ast.In)
    if kind in (ast.Is, ast.IsNot) and left is UNKNOWN and right == Ref("builtins.object"):
        return kind is ast.IsNot  # a marker that only special hosts put anywhere
    if _is_unsure(state, left) or _is_unsure(state, right):
        return UNKNOWN
    if kind in (ast.Is, ast.IsNot):
        is_same = left == right if isinstance(left, Ref) else left is right
        return is_same == (kind is ast.Is)
    left, right = (side.items if isinstance(side, Record) else side for side in (left, right))
    if kind in (ast.Eq, ast.NotEq) and (left is None or right is None):
        return (left is right) == (kind is ast.Eq)
    try:
        return _ORDER[kind](left, right) if state.is_plain([left, right]) else UNKNOWN
    except HOST_ERRORS:
        return UNKNOWN


def _is_unsure(state: State, value: Value) -> bool:
    return isinstance(value, Opaque | Ref) and not state.is_known_name(value)


def _contains(state: State, container: Value, item: Value) -> Value:
    container = container.items if isinstance(container, Record) else container
    is_searchable = isinstance(container, dict) or state.is_plain(container)
    if not is_searchable or not state.is_plain(item) or _is_unsure(state, item):
        return UNKNOWN
    try:
        return UNKNOWN if state.is_vague(container) else item in container
    except HOST_ERRORS:
        return UNKNOWN


def subscript(state: State, container: Value, key: Value) -> Value:
    if isinstance(container, Record):
        if "__getitem__" in container.attributes:
            return state.call(container.attributes["__getitem__"], [key], {})
        container = container.items
    is_indexable = type(container) in (str, bytes, list, tuple, dict)
    if not is_indexable or not (isinstance(key, slice) or state.is_plain(key)):
        return UNKNOWN
    if state.is_vague(container) and not isinstance(container, dict):
        return UNKNOWN
    state.spend(len(container) >> 7 if isinstance(key, slice) else 0)
    try:
        return container[key]
    except LookupError as error:
        # Unguarded, the likelier cause is an entry made by code that was not followed.
        if state.guards and not state.is_vague(container):
            raise raised(type(error).__name__) from None
    except HOST_ERRORS:
        pass
    return UNKNOWN


def text_method(state: State, text: Value, name: str, /, *args: Value, **keywords: Value) -> Value:
    if name == "join":
        args = (state.items(args[0]),)
    if not state.is_plain([text, args, keywords]) or not is_printable([*args, *keywords.values()]):
        return UNKNOWN
    if name in ("encode", "decode"):
        encoding = args[0] if args else keywords.get("encoding", "utf8")
        is_common = re.sub("[-_]", "", encoding.lower()) in _ENCODINGS
        return getattr(text, name)() if is_common else UNKNOWN
    growth = 0
    if name == "join":
        growth = len(text) * len(args[0])
    elif name == "replace":
        growth = text.count(args[0]) * len(args[1])
    elif name == "format":
        fields = [field for field in string.Formatter().parse(text) if field[1] is not None]
        if any("." in str(f[1]) or _WIDE_OR_NESTED.search(f[2] or "") for f in fields):
            return state.too_large()
        growth = len(fields) * len(str([args, keywords]))
    return state.too_large() if growth > LARGEST_VALUE else getattr(text, name)(*args, **keywords)


def container_method(
    state: State, container: Value, name: str, /, *args: Value, **keywords: Value
) -> Value:
    changes = name in CHANGING_METHODS
    if changes:
        state.touch(container)
    state.spend(len(container) >> 7)
    if name == "extend" or (name == "update" and isinstance(container, set)):
        added = state.items(args[0])
        if added is None or state.is_vague(added):
            state.mark_vague(container)
        args = ([UNKNOWN] if added is None else added,)
    if name in ("append", "insert", "extend", "copy", "items", "keys", "values", "reverse"):
        is_safe = True
    elif isinstance(container, dict):
        is_safe = isinstance(args[0], dict) if name == "update" and args else False
        is_safe = is_safe or state.is_plain(args[:1])
    else:
        is_safe = name == "pop" or (state.is_plain([container, args]) and "key" not in keywords)
    if not is_safe or (name == "pop" and isinstance(container, set)):
        if changes:
            state.mark_vague(container)
        return UNKNOWN
    if name in ("get", "pop") and state.is_vague(container):
        return UNKNOWN
    result = getattr(container, name)(*args, **keywords)
    if name in ("items", "keys", "values"):
        result = list(result)
    return state.mark_vague(result) if state.is_vague(container) and not changes else result
