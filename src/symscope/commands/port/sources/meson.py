"""The `error()` calls that a Meson build surely reaches.

Meson's expressions are nearly Python's, so each statement is given to Python's parser.
"""

import ast
import posixpath
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from symscope.commands.port.sources.expressions import UNKNOWN, facts, holds, value_of
from symscope.commands.port.sources.logic import Truth, every, negate, some
from symscope.commands.port.sources.scripts import FatalError
from symscope.commands.port.sources.settings import parse_python
from symscope.commands.port.sources.source_line import SourceLine
from symscope.commands.port.sources.tree import SourceTree
from symscope.platforms.machine import Machine

_TOKEN = re.compile(r"'''.*?'''|'(?:\\.|[^\\'\n])*'|#[^\n]*|\\\n|\w+|.", re.DOTALL)
_DEEPEST = 100


@dataclass
class _Block:
    place: SourceLine
    taken: Truth  # whether this branch runs
    done: Truth  # whether this or an earlier one does


@dataclass
class Meson:
    tree: SourceTree
    known: dict[str, Any]
    refusals: list[FatalError] = field(default_factory=list)
    unread: dict[str, str] = field(default_factory=dict)
    seen: set[str] = field(default_factory=set)

    def read(self, path: str, blocks: list[_Block]) -> None:
        if path in self.seen:
            return
        self.seen.add(path)
        text, inner = self.tree.read(path), list(blocks)
        try:
            if text is None:
                raise ValueError("it is absent, too large or unreadable")
            for line, statement in _statements(text):
                if statement.startswith("subdir_done") and all(b.taken is not False for b in inner):
                    return  # nothing after it is sure
                self._statement(statement, SourceLine(path, line), inner, len(blocks))
            if len(inner) > len(blocks):
                raise ValueError(f"the block at line {inner[-1].place.line} has no end")
        except (ValueError, RecursionError) as error:
            self.unread[path] = str(error)

    def _statement(self, text: str, place: SourceLine, blocks: list[_Block], outer: int) -> None:
        keyword, rest = re.split(r"(?<=\w)\b|$", text, maxsplit=1)
        if keyword in ("if", "foreach"):
            result = self._holds(rest) if keyword == "if" else None
            blocks.append(_Block(place, result, result))
            if len(blocks) > _DEEPEST:
                raise ValueError(f"the block at line {place.line} is nested too deeply")
        elif keyword in ("elif", "else", "endif", "endforeach"):
            if len(blocks) == outer:
                raise ValueError(f"unexpected {keyword} at line {place.line}")
            block = blocks.pop()
            if keyword in ("elif", "else"):
                result = self._holds(rest) if keyword == "elif" else True
                taken = every([negate(block.done), result])
                blocks.append(_Block(block.place, taken, some([block.done, result])))
        elif (reached := every([block.taken for block in blocks])) is not False:
            literal = re.match(r"\s*\(\s*'([^']*)", rest)
            if keyword == "error" and reached and blocks:
                self.refusals.append(
                    FatalError(place, blocks[-1].place, literal[1] if literal else "")
                )
            elif keyword == "subdir" and literal:
                folder = posixpath.join(posixpath.dirname(place.path), literal[1])
                self.read(posixpath.normpath(f"{folder}/meson.build"), blocks)
            elif assigned := re.match(r"\s*(\+?)=(.*)", rest, re.DOTALL):
                node = _expression(assigned[2]) if reached and not assigned[1] else None
                self.known[keyword] = value_of(node, self.known) if node else UNKNOWN

    def _holds(self, text: str) -> Truth:
        node = _expression(text)
        return holds(node, self.known) if node else None


def read_meson(tree: SourceTree, machine: Machine) -> Meson:
    meson = Meson(tree, facts(machine) | {"true": True, "false": False})
    if "meson.build" in tree.paths:
        meson.read("meson.build", [])
    return meson


def _expression(text: str) -> ast.expr | None:
    match parse_python(f"({text})"):
        case ast.Module([ast.Expr(value)]):
            return value
    return None


def _statements(text: str) -> Iterator[tuple[int, str]]:
    line, start, depth = 1, 1, 0
    parts: list[str] = []
    for token in _TOKEN.findall(f"{text}\n"):
        line += token.count("\n")
        depth += (token in ("(", "[", "{")) - (token in (")", "]", "}"))
        if token == "\n" and depth == 0:
            yield start, "".join(parts).strip()
            start, parts = line, []
        elif not token.startswith("#"):
            parts.append(token)
    if depth:
        raise ValueError(f"the brackets at line {start} don't match")
