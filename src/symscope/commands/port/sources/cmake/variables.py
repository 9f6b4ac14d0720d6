"""CMake's variables and the expansion of arguments. Any part of a value may be unknown."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import NamedTuple

from cmake_parser.lexer import Token

UNKNOWN = "\0"  # stands in a value for any text
CHECKOUT = "\1"  # stands for the name of the source's folder
ROOT = f"/checkout/{CHECKOUT}"
PYTHON = "python"

LONGEST_VALUE = 20_000
_MOST_WORK = 20_000_000  # ExecuTorch takes a tenth of it
_REFERENCE = re.compile(r"(?<!\\)\$(ENV|CACHE)?\{([^${}]*)\}")
_INTERPRETER = re.compile(r"(?i)python\d?_executable$")
# Set by CMake, by a back end or by find_package, in ways that we don't follow.
_FOREIGN = re.compile(
    r"(CMAKE|SKBUILD|PROJECT|MSVC|P[Yy][Tt][Hh][Oo][Nn]\d?)_|.*_(FOUND|VERSION\w*|(SOURCE|BINARY)_DIR)$"
)
_ESCAPES = {"n": "\n", "t": "\t", "r": "\r", ";": "\\;"}

# None is a variable that is known not to be set.
Values = dict[str, str | None]


class Word(NamedTuple):
    text: str
    is_quoted: bool


class TooLongError(Exception):
    pass


class Budget:
    """Counts work, in units of about a tenth of a microsecond."""

    def __init__(self) -> None:
        self.left = _MOST_WORK

    def spend(self, work: int) -> None:
        self.left -= work
        if self.left < 0:
            raise TooLongError


@dataclass
class Variables:
    scopes: list[Values]  # the innermost last; each begins as a copy of the one before
    cache: Values
    packages: set[str] = field(default_factory=set)  # prefixes that find_package may have set
    budget: Budget = field(default_factory=Budget)

    def get(self, name: str) -> str | None:
        value = self.scopes[-1].get(name)
        if value is None:
            value = self.cache.get(name)
        self.budget.spend(10 + len(name) + (len(value or "") >> 2))
        if value in (None, UNKNOWN) and _INTERPRETER.search(name):
            return PYTHON
        if value is not None or name in self.scopes[-1]:
            return value
        is_foreign = _FOREIGN.match(name) or name.partition("_")[0].lower() in self.packages
        return UNKNOWN if UNKNOWN in name or (is_foreign and "_" in name) else None

    def set(self, name: str, value: str | None) -> None:
        self.scopes[-1][name] = UNKNOWN if value and len(value) > LONGEST_VALUE else value

    def enter(self, values: Values) -> None:
        self.budget.spend(len(self.scopes[-1]) >> 2)
        self.scopes.append(self.scopes[-1] | values)

    def copy(self) -> "Variables":
        # Commands reach no further out than the parent scope.
        scopes = [*self.scopes[:-2], *map(dict, self.scopes[-2:])]
        self.budget.spend(sum(map(len, (self.cache, *scopes[-2:]))))  # with its merge
        return Variables(scopes, dict(self.cache), self.packages, self.budget)

    def merge(self, other: "Variables") -> None:
        """Keep what holds after either of two branches."""
        pairs = zip([self.cache, *self.scopes[-2:]], [other.cache, *other.scopes[-2:]], strict=True)
        for ours, theirs in pairs:
            if ours != theirs:
                for name, _ in ours.items() ^ theirs.items():
                    ours[name] = UNKNOWN

    def expand(self, text: str) -> str:
        for _ in range(8):  # innermost references first
            self.budget.spend(30 + (len(text) >> 2))
            text, replaced = _REFERENCE.subn(self._referent, text)
            if len(text) > LONGEST_VALUE:
                return UNKNOWN
            if not replaced:
                break
        return re.sub(r"\\(.)", lambda match: _ESCAPES.get(match[1], match[1]), text)

    def words(self, tokens: Iterable[Token]) -> list[Word]:
        words: list[Word] = []
        for token in tokens:
            before = len(words)
            if token.kind == "BRACKETED":
                words.append(Word(token.value, True))
            elif token.kind == "QUOTED":
                words.append(Word(self.expand(token.value), True))
            elif token.kind != "COMMENT":
                words += [Word(item, False) for item in items(self.expand(token.value))]
            self.budget.spend(25 * (len(words) - before) + (len(token.value) >> 2))
        return words

    def _referent(self, match: re.Match[str]) -> str:
        # The environment is taken to be empty: that is the build that nobody has configured.
        return "" if match[1] == "ENV" else self.get(match[2]) or ""


def items(value: str | None) -> list[str]:
    return [item for item in re.split(r"(?<!\\);", value or "") if item]


def relative(path: str) -> str | None:
    """A normalised absolute path as a path of the source tree."""
    if UNKNOWN in path or not f"{path}/".startswith(f"{ROOT}/"):
        return None
    return path[len(ROOT) + 1 :]
