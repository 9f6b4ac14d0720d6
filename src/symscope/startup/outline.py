"""What the text of a Python file shows without parsing, which costs fifty times as much."""

import re
from collections.abc import Iterable, Iterator
from functools import cached_property, lru_cache
from typing import NamedTuple

from symscope.startup.knowledge import known_loads

_TOP_LEVEL = re.compile(rb"\n(?=[A-Za-z_@])(?!(?:else|elif|except|finally)\b)")
_DEFINITION = re.compile(rb"(?:async +)?(def|class) +(\w+)\s*[(:\[]")
_NEVER_ON_IMPORT = re.compile(rb"if (?:__name__ *== *['\"]__main__['\"]|[\w.]*TYPE_CHECKING) *:")
_CLASS_LEVEL_LINE = re.compile(rb"\n(?: {2}| {4}|\t)(?!def )\w.*")
# Matched against reversed text, so that the search can skip from bracket to bracket.
_CALLED_BACKWARDS = re.compile(rb"\((\w+)")
_INSTANCE = re.compile(rb"(\w+) *= *(\w+)\(")
_IMPORT = re.compile(
    rb"[\n:;][ \t]*(?:from +([\w.]+) +import\b *(\([^)]{0,9999}\)|(?:.*\\\r?\n)*.*)"
    rb"|import +([\w., ]+))"
)
_DYNAMIC_IMPORT = re.compile(rb"(?:import_module|__import__)\(\s*['\"]([\w.]+)['\"]")
_COMMENT = re.compile(rb"#.*")
_IMPORTED_NAME = re.compile(rb"([\w.*]+)(?:\s+as\s+(\w+))?")


class LoadSearch:
    """Finds the words that a load needs. Plain searches are quicker, so they come first."""

    def __init__(self, is_windows: bool) -> None:
        known = sorted({name.rpartition(".")[2].encode() for name in known_loads()})
        alone = [b"dlopen", b"spec_from_file_location", b"ExtensionFileLoader", *known]
        words = [rb"CDLL|PyDLL|WinDLL|OleDLL|LoadLibrary|cdll\b|pydll\b|windll\b", *alone]
        self._clues = [b"ctypes", *alone]
        self._parts = [b"DLL", b"dll", b"LoadLibrary", *alone]
        if is_windows:
            self._clues += [b"add_dll_directory", b"PATH"]
            self._parts += [b"DllDirectory", b"PATH"]
            words.append(rb"add_dll_directory|DllDirectory|PATH['\"]\] *\+?=[^=]")
        # One search serves for all the known functions that begin alike.
        self._screen = {b"load_" if clue.startswith(b"load_") else clue for clue in self._clues}
        self._pattern = re.compile(b"|".join(words))

    def find(self, text: bytes) -> re.Match[bytes] | None:
        return self._pattern.search(text) if _has_any(text, self._parts) else None

    def hits(self, text: bytes) -> bool:
        """Of a whole file."""
        may_load = _has_any(text, self._screen) and _has_any(text, self._clues)
        return may_load and bool(self.find(text))


def _has_any(text: bytes, words: Iterable[bytes]) -> bool:
    return any(map(text.__contains__, words))


class Section(NamedTuple):
    """A top-level statement. Only functions and classes have a name."""

    text: bytes
    name: str = ""
    is_class: bool = False

    @property
    def is_code(self) -> bool:
        """Whether it does more on import than define a function or class."""
        return not self.name and (not _NEVER_ON_IMPORT.match(self.text) or b"\nel" in self.text)

    @property
    def is_import(self) -> bool:
        return self.text.startswith((b"import ", b"from ")) and b";" not in self.text


class Imported(NamedTuple):
    module: str  # with its leading dots
    name: str  # empty for `import module`
    bound_as: str


class Outline:
    def __init__(self, source: bytes) -> None:
        self.source = source

    @cached_property
    def sections(self) -> list[Section]:
        """Joined by newlines, they are the source."""
        sections = []
        pieces: list[bytes] = []
        open_quote = b""
        definition = None
        for piece in _TOP_LEVEL.split(self.source):
            pieces.append(piece)
            is_decorator = not open_quote and piece.startswith(b"@")
            if not open_quote:
                definition = _DEFINITION.match(piece)
            for quote in (open_quote,) if open_quote else (b'"""', b"'''"):
                if piece.count(quote) % 2:
                    open_quote = b"" if open_quote else quote
                    break
            if not (open_quote or is_decorator):
                kind, name = definition.groups() if definition else (b"", b"")
                sections.append(Section(b"\n".join(pieces), name.decode(), kind == b"class"))
                pieces = []
        return [*sections, Section(b"\n".join(pieces))] if pieces else sections

    @cached_property
    def code(self) -> bytes:
        """What is left without the functions and classes."""
        return b"\n".join(section.text for section in self.sections if section.is_code)

    @cached_property
    def imports(self) -> list[Imported]:
        """The imports of the top level and of the functions that it calls."""
        with_imports = [s for s in self.sections if s.name and b"import" in s.text]
        called = called_names(self.code) if with_imports else set()
        bodies = [s.text for s in with_imports if not s.is_class and s.name.encode() in called]
        code = [s.text for s in self.sections if b"import" in s.text and s.is_code]
        return list(_scan_imports(b"\n".join([b"", *code, *bodies])))

    def with_users(self, names: Iterable[str]) -> set[str]:
        """These names, the definitions that use one of them, and the instances of such classes."""
        found = fresh = set(names)
        while fresh:
            others = (s for s in self.sections if s.name and s.name not in found)
            fresh = {section.name for section in others if uses(section.text, fresh)}
            found = found | fresh
        classes = {s.name.encode() for s in self.sections if s.is_class and s.name in found}
        assignments = (_INSTANCE.match(s.text) for s in self.sections if classes)
        return found | {made[1].decode() for made in assignments if made and made[2] in classes}


def called_names(text: bytes) -> set[bytes]:
    return {name[::-1] for name in _CALLED_BACKWARDS.findall(text[::-1])}


def uses(text: bytes, names: Iterable[str]) -> bool:
    """Whether the text calls one of the names, or takes an attribute of it."""
    return any(_use_of(name).search(text) for name in names if name.encode() in text)


@lru_cache(1024)
def _use_of(name: str) -> re.Pattern[bytes]:
    word = re.escape(name.encode())
    return re.compile(rb"%b(?<![\w.]%b)(?:[(),]|\.\w)" % (word, word))


def class_level_text(section: Section) -> bytes:
    """The lines of a class that run when it is defined."""
    return b"".join(_CLASS_LEVEL_LINE.findall(section.text)) if section.is_class else b""


def _scan_imports(text: bytes) -> Iterator[Imported]:
    for origin, names, modules in _IMPORT.findall(text):
        for name, alias in _IMPORTED_NAME.findall(_COMMENT.sub(b"", names or modules)):
            bound_as = (alias or name).decode()
            if origin:
                yield Imported(origin.decode(), name.decode(), bound_as)
            else:
                yield Imported(name.decode(), "", bound_as)
    if b"import_" in text:
        for module in _DYNAMIC_IMPORT.findall(text):
            yield Imported(module.decode(), "", "")
