"""Version scripts, Apple's export lists and `.def` files: what a link exports, and so needs."""

import os
import re
from collections.abc import Iterable, Iterator
from fnmatch import translate

from symscope.binary.model import text
from symscope.binary.names import readable
from symscope.linker.command import Command
from symscope.linker.dialects.words import read_text

_COMMENT = re.compile(r"/\*.*?(?:\*/|\Z)|#[^\n]*", re.DOTALL)
_TOKEN = re.compile(r'"[^"]*"|[{};]|\b(?:global|local)\s*:(?!:)|[^\s{};"]+')
_DEF_SECTIONS = re.compile(
    r"(NAME|LIBRARY|DESCRIPTION|STACKSIZE|HEAPSIZE|SECTIONS|VERSION|IMPORTS)\b"
)


class _Patterns:
    def __init__(self) -> None:
        self.exact: set[str] = set()
        self._globs: list[str] = []
        self.takes_all = False
        self.has_demangled = False

    def __bool__(self) -> bool:
        return bool(self.takes_all or self.exact or self._globs)

    def add(self, pattern: str, is_demangled: bool = False) -> None:
        self.has_demangled |= is_demangled
        if pattern == "*" and not is_demangled:
            self.takes_all = True
        elif pattern.startswith('"') or not re.search(r"[*?\[]", pattern):
            self.exact.add(pattern.strip('"'))
        else:
            self._globs.append(translate(pattern))

    def rank(self, name: str) -> int:
        """How specifically the patterns name a symbol. The more specific of two lists decides."""
        spellings = {name, readable(name)} if self.has_demangled else {name}
        if not self.exact.isdisjoint(spellings):
            return 3
        if self._globs and any(re.match("|".join(self._globs), s) for s in spellings):
            return 2
        return int(self.takes_all)


class ExportLists:
    def __init__(self, command: Command) -> None:
        self._kept, self._hidden = _Patterns(), _Patterns()
        self._denial_wins = command.linker.is_apple
        # Names that must be defined, and so take archive members as a reference would.
        self.required: list[bytes] = []
        self.files = [*command.version_scripts, *command.export_lists, *command.unexport_lists]

        def texts(files: Iterable[str]) -> Iterator[str]:
            return (read_text(command.path_of(file)) for file in files)

        for source in texts(command.version_scripts):
            self._read_version_script(source)
        if command.linker.is_apple:
            self._hidden.takes_all = bool(command.export_lists or command.exported)
            for pattern in (*command.exported, *_lines(texts(command.export_lists))):
                self._kept.add(pattern)
            for pattern in (*command.unexported, *_lines(texts(command.unexport_lists))):
                self._hidden.add(pattern)
            self.required = sorted(map(os.fsencode, self._kept.exact))
        else:
            entries = [e for source in texts(command.def_files) for e in _def_entries(source)]
            self.required = list(filter(None, map(_internal_name, (*entries, *command.exported))))

    def hides(self, name: bytes) -> bool:
        if not self._hidden:
            return False
        hidden = self._hidden.rank(text(name))
        return (hidden > 1 and self._denial_wins) or hidden > self._kept.rank(text(name))

    def names(self, name: bytes) -> bool:
        """Whether a list asks for this export, by more than a catch-all."""
        return bool(self._kept) and self._kept.rank(text(name)) > 1

    def _read_version_script(self, source: str) -> None:
        patterns, depth, demangled_from = self._kept, 0, None
        tokens = _TOKEN.findall(_COMMENT.sub(" ", source))
        for before, token in zip(["", *tokens], tokens, strict=False):
            if token == "{":
                depth += 1
                patterns = self._kept if depth == 1 else patterns
                demangled_from = depth if before == '"C++"' else demangled_from
            elif token == "}":
                demangled_from = None if demangled_from == depth else demangled_from
                depth -= 1
            elif token.endswith(":") and token.rstrip(": \t\n") in ("global", "local"):
                patterns = self._kept if token.startswith("global") else self._hidden
            elif depth and token not in (";", "extern") and before != "extern":
                patterns.add(token, is_demangled=demangled_from is not None)


def _lines(sources: Iterable[str]) -> Iterator[str]:
    lines = (line.partition("#")[0].strip() for source in sources for line in source.splitlines())
    return filter(None, lines)


def _def_entries(source: str) -> Iterator[str]:
    is_in_exports = False
    for line in (line.partition(";")[0].strip() for line in source.splitlines()):
        if re.match(r"EXPORTS\b", line):
            is_in_exports, line = True, line[7:].strip()
        elif _DEF_SECTIONS.match(line):
            is_in_exports = False
        if is_in_exports:
            yield from "=".join(map(str.strip, line.replace('"', "").split("="))).split()[:1]


def _internal_name(entry: str) -> bytes | None:
    """The symbol behind a `.def` entry such as `name=internal,@1`. None for a forwarder."""
    _, equals, internal = entry.partition(",")[0].rpartition("=")
    return None if equals and "." in internal else os.fsencode(internal)
