"""The commands of a Ninja build, read without running Ninja."""

import re
from collections import ChainMap, Counter
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import NamedTuple

from symscope.errors import InputError
from symscope.linker.dialects.words import read_text

_CONTINUATION = re.compile(r"\$\$|\$\r?\n *")
_ESCAPE = re.compile(r"\$(?:([$ :])|\{([\w.-]+)\}|([\w-]+))")
_PATH = re.compile(r"(?:\$.|[^$ :|])+|\|\||\|@|[|:]")
_COMPILED = (".o", ".obj", ".pch", ".gch", ".ddi")
_DEEPEST = 32
# Files and variables may each name the next many times over.
_MOST_REPEATS = 1000
_MOST_REFERENCES = 1000  # to a rule's variables, for one edge
_LONGEST_VALUE = 16 << 20


class _EndlessError(Exception):
    pass


class Edge(NamedTuple):
    rule: str
    outputs: list[str]
    command: str  # with its response file spelt out


class _Build(NamedTuple):
    rule: str
    outputs: list[str]
    inputs: list[str]
    variables: ChainMap[str, str]


def edges(folder: Path) -> Iterator[Edge]:
    """Every edge that is not a compilation."""
    try:
        yield from _edges(folder)
    except _EndlessError:
        raise InputError(f"{folder / 'build.ninja'}: its variables expand without end") from None


def _edges(folder: Path) -> Iterator[Edge]:
    rules: dict[str, dict[str, str]] = {}
    for build in list(_parse(folder, "build.ninja", ChainMap(), rules, Counter(), 0)):
        if build.rule in rules and not all(out.endswith(_COMPILED) for out in build.outputs):
            scope = _EdgeScope(build, rules[build.rule])
            command = scope["command"]
            if response := scope["rspfile"]:
                # Ninja writes it just before the command and deletes it afterwards.
                content = " ".join(scope["rspfile_content"].splitlines())
                parts = re.split(rf'@"?{re.escape(response[:4096])}"?', command, maxsplit=8)
                command = content.join(parts)
            yield Edge(build.rule, build.outputs, command)


def _parse(
    folder: Path,
    file: str,
    scope: ChainMap[str, str],
    rules: dict[str, dict[str, str]],
    visits: Counter[str],
    depth: int,
) -> Iterator[_Build]:
    visits[file] += 1
    if depth > _DEEPEST or visits[file] > _MOST_REPEATS:
        raise InputError(f"{folder / file}: Ninja files include one another without end")
    source = _CONTINUATION.sub(lambda found: "$$" * (found[0] == "$$"), read_text(folder / file))
    block: dict[str, str] | ChainMap[str, str] = {}
    for line in source.splitlines():
        keyword, _, rest = line.strip().partition(" ")
        name, _, value = line.lstrip().partition("=")
        if not keyword or keyword.startswith("#"):
            continue
        if line[0].isspace():
            # A rule's values are expanded for each edge; an edge's, at once.
            is_edge = isinstance(block, ChainMap)
            block[name.strip()] = _expand(value.lstrip(), block) if is_edge else value.lstrip()
        elif keyword == "rule":
            block = rules[rest.strip()] = {}
        elif keyword == "build":
            block = scope.new_child()
            yield _build(rest, block, folder / file)
        elif keyword in ("include", "subninja"):
            inner = scope if keyword == "include" else scope.new_child()
            yield from _parse(folder, _expand(rest.strip(), scope), inner, rules, visits, depth + 1)
        elif keyword in ("pool", "default"):
            block = {}
        else:
            scope[name.strip()] = _expand(value.lstrip(), scope)


def _build(text: str, variables: ChainMap[str, str], file: Path) -> _Build:
    tokens = _PATH.findall(text)
    if ":" not in tokens[:-1]:
        raise InputError(f"{file}: `build {text[:60]}` names no rule")
    colon = tokens.index(":")

    def explicit(part: list[str]) -> list[str]:
        end = next((i for i, token in enumerate(part) if token.startswith("|")), len(part))
        return [_expand(token, variables) for token in part[:end]]

    outputs = explicit(tokens[:colon])
    is_compiled = all(output.endswith(_COMPILED) for output in outputs)
    inputs = [] if is_compiled else explicit(tokens[colon + 2 :])
    return _Build(tokens[colon + 1], outputs, inputs, variables)


def _expand(text: str, scope: "Mapping[str, str] | _EdgeScope") -> str:
    if "$" not in text:
        return text
    length = 0

    def referent(found: re.Match[str]) -> str:
        nonlocal length
        value = found[1] or scope.get(found[2] or found[3], "")
        length += len(value)
        if length > _LONGEST_VALUE:
            raise _EndlessError
        return value

    return _ESCAPE.sub(referent, text)


class _EdgeScope:
    def __init__(self, build: _Build, rule: Mapping[str, str]) -> None:
        self._build = build
        self._rule = rule
        self._open: set[str] = set()
        self._references = 0

    def __getitem__(self, name: str) -> str:
        return self.get(name, "")

    def get(self, name: str, default: str) -> str:
        build = self._build
        if name in ("in", "in_newline", "out"):
            paths = build.outputs if name == "out" else build.inputs
            return " ".join(f'"{path}"' if " " in path or "'" in path else path for path in paths)
        if name in build.variables.maps[0] or name not in self._rule or name in self._open:
            return build.variables.get(name, default)
        self._references += 1
        if len(self._open) > _DEEPEST or self._references > _MOST_REFERENCES:
            raise _EndlessError
        self._open.add(name)
        value = _expand(self._rule[name], self)
        self._open.remove(name)
        return value
