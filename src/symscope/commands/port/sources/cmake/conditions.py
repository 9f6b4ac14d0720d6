"""The conditions of `if()`."""

import math
import operator
import re
import warnings
from collections.abc import Callable, Sequence
from itertools import pairwise

from symscope.commands.port.sources.cmake.variables import (
    CHECKOUT,
    UNKNOWN,
    Budget,
    Variables,
    Word,
    items,
)
from symscope.commands.port.sources.logic import Truth, every, negate, some

_UNARY = frozenset(
    "DEFINED TARGET EXISTS COMMAND POLICY TEST IS_DIRECTORY IS_ABSOLUTE IS_SYMLINK IS_READABLE "
    "IS_WRITABLE IS_EXECUTABLE".split()
)
_ORDERS = {
    "EQUAL": operator.eq,
    "LESS": operator.lt,
    "GREATER": operator.gt,
    "LESS_EQUAL": operator.le,
    "GREATER_EQUAL": operator.ge,
}
_BINARY = {prefix + order for prefix in ("", "STR", "VERSION_") for order in _ORDERS}
_BINARY |= {"MATCHES", "IN_LIST", "PATH_EQUAL", "IS_NEWER_THAN"}
_FALSE = ("", "0", "OFF", "NO", "FALSE", "N", "IGNORE", "NOTFOUND")
_MOST_TRIES = 10_000_000
_PATTERN_PART = re.compile(r"\\.|\[\^?\]?[^]]*\]?|.", re.DOTALL)


def truth(value: str | None) -> Truth:
    if value and UNKNOWN in value:
        return None
    return not (value is None or value.upper() in _FALSE or value.endswith("-NOTFOUND"))


def pattern(source: str, text: str, budget: Budget) -> re.Pattern[str] | None:
    """Compile a CMake regular expression. None if it is invalid, unknown or too slow for `text`."""
    # CMake has neither counts in braces nor Python's extensions.
    parts = [re.escape(p) if p == "{" else p for p in _PATTERN_PART.findall(source)]
    budget.spend(20 * len(source))
    if UNKNOWN in source or ("(", "?") in pairwise(parts):
        return None
    tries = _tries(parts, len(text))
    if tries > _MOST_TRIES:
        return None
    budget.spend(int(tries) >> 4)
    try:
        with warnings.catch_warnings(action="ignore"):
            return re.compile("".join(parts))
    except (re.error, RecursionError):
        return None


def _tries(parts: list[str], length: int) -> float:
    """An upper bound on the steps that matching a pattern against a text can take."""
    groups = [[0, 1]]  # for each open one: the ways through its closed branches, and its last
    repeats, holds_repeat = 0, [False]
    for part, after in pairwise([*parts, ""]):
        if part == "(":
            groups.append([0, 1])
            holds_repeat.append(False)
        elif part == ")" and len(groups) > 1:
            ways, is_repeating = sum(groups.pop()), holds_repeat.pop()
            if after in ("*", "+") and (ways > 1 or is_repeating):
                return math.inf
            groups[-1][1] *= ways
            holds_repeat[-1] |= is_repeating
        elif part == "|":
            groups[-1] = [sum(groups[-1]), 1]
        elif part == "?":
            groups[-1][1] *= 2
        elif part in ("*", "+"):
            repeats += 1
            holds_repeat[-1] = True
    return sum(groups[0]) * math.comb(length + repeats, repeats) * (length + 1)


class Condition:
    """Evaluates an `if()`. `ask` answers the unary tests that concern more than variables."""

    def __init__(self, variables: Variables, ask: Callable[[str, str], Truth]) -> None:
        self._variables = variables
        self._ask = ask
        self._words: list[Word] = []
        self.checkout_name: str | None = None  # what the folder's name was compared with

    def evaluate(self, words: Sequence[Word]) -> Truth:
        self._words = list(reversed(words))
        value = self._chain()
        return None if self._words else value

    def _take(self, *keywords: str) -> str | None:
        if self._words and not self._words[-1].is_quoted and self._words[-1].text in keywords:
            return self._words.pop().text
        return None

    def _next(self) -> Word:
        return self._words.pop() if self._words else Word("", True)

    def _chain(self) -> Truth:
        # CMake gives AND and OR the same precedence.
        value = self._test()
        while joint := self._take("AND", "OR"):
            value = (every if joint == "AND" else some)([value, self._test()])
        return value

    def _test(self) -> Truth:
        if self._take("NOT"):
            return negate(self._test())
        if self._take("("):
            value = self._chain()
            return value if self._take(")") else None
        if test := self._take(*_UNARY):
            return self._unary(test, self._next().text)
        word = self._next()
        if test := self._take(*_BINARY):
            return self._binary(test, self._operand(word), self._next())
        if re.fullmatch(r"(?i)ON|YES|TRUE|Y|[1-9]\d*", word.text):
            return True
        if UNKNOWN in word.text:
            return None
        return False if word.is_quoted else truth(self._variables.get(word.text))

    def _unary(self, test: str, name: str) -> Truth:
        if UNKNOWN in name:
            return None
        if test != "DEFINED":
            return self._ask(test, name)
        if name.startswith("CACHE{"):
            value = self._variables.cache.get(name[6:-1])
        else:
            value = None if name.startswith("ENV{") else self._variables.get(name)
        return None if value == UNKNOWN else value is not None

    def _operand(self, word: Word) -> str:
        value = None if word.is_quoted else self._variables.get(word.text)
        return word.text if value is None else value

    def _binary(self, test: str, left: str, word: Word) -> Truth:
        if UNKNOWN in left:
            return None
        if test == "MATCHES":
            return self._matches(left, word.text)
        if test == "IN_LIST":
            members = self._variables.get(word.text) or ""
            return left in items(members) or (None if UNKNOWN in members else False)
        right = self._operand(word)
        if UNKNOWN in right:
            return None
        if test == "STREQUAL" and CHECKOUT in (left, right) and left != right:
            self.checkout_name = right if left == CHECKOUT else left
        if test.startswith("STR"):
            return bool(_ORDERS[test[3:]](left, right))
        if test.startswith("VERSION_"):
            return bool(_ORDERS[test[8:]](_version(left), _version(right)))
        try:
            return bool(_ORDERS[test](float(left), float(right))) if test in _ORDERS else None
        except ValueError:
            return False

    def _matches(self, text: str, source: str) -> Truth:
        if text.endswith(CHECKOUT) and (name := re.fullmatch(r"(?:\^|.*/)([\w-]+)\$", source)):
            self.checkout_name = name[1]
        compiled = pattern(source, text, self._variables.budget)
        if compiled is None:
            return None
        match = compiled.search(text)
        for number, group in enumerate((match[0], *match.groups()) if match else ()):
            self._variables.set(f"CMAKE_MATCH_{number}", group)
        return match is not None


def _version(text: str) -> list[int]:
    return [*map(int, re.findall(r"\d{1,9}", text)), 0, 0, 0, 0][:4]
