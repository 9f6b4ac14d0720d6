"""What the text of a Python file shows without parsing, which costs fifty times as much."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable
from functools import cached_property
from itertools import repeat
from typing import NamedTuple

from symscope.startup.knowledge import known_loads

_TOP_LEVEL = re.compile(rb"\n(?=[A-Za-z_@])(?!(?:else|elif|except|finally)\b)")
_DEFINITION = re.compile(rb"(?:async +)?(def|class) +(\w+)\s*[(:\[]")
_NEVER_ON_IMPORT = re.compile(rb"if (?:__name__ *== *['\"]__main__['\"]|[\w.]*TYPE_CHECKING) *:")
_CLASS_LEVEL_LINE = re.compile(rb"\n(?: {2}| {4}|\t)(?!def )\w.*")
_CALLED = re.compile(rb"(\w+)\(")
# Matched against reversed text, so that the search can skip from bracket to bracket.
_CALLED_BACKWARDS = re.compile(rb"\((\w+)")
_NAME_STARTS = re.compile(rb"(?<![\w.])")
_USE_FOLLOWS = re.compile(rb"[(),]|\.\w")
_INSTANCE = re.compile(rb"(\w+) *= *(\w+)\(")
_STATEMENT = (
    rb"(?:from +(\.++(?=import\b)|[\w.]++) *)?import\b *+"
    rb"(\((?:[^)#]++|#.*+)*+\)?|(?:[\w., *]++|\\\r?\n)++)"
)
_NO_CODE = rb'(?:\s++|#.*+|r?"""[^"]*+(?:"(?!"")[^"]*+)*+""")*+'
_IMPORT = re.compile(rb"[\n:;][ \t]*" + _STATEMENT)
_LONE_IMPORT = re.compile(_STATEMENT + _NO_CODE)
_PROSE = re.compile(_NO_CODE)
_DYNAMIC_IMPORT = re.compile(rb"(?:import_module|__import__)\(\s*['\"]([\w.]+)['\"]")
IMPORT_CALL = re.compile(rb"import_(?:module|_)\(")
_MAY_IMPORT = re.compile(rb"(?:.*[:;])?\s*+(?:from|import)\b|.*import_[m_]")
_FROM_IMPORT_ONWARDS = re.compile(
    rb"import(?:\b *+(?:\((?:[^)#]++|#.*+)*+\)?)?|_(?:module|_)\b(?:\(\s*+)?).*+(?:(?<=\\)\n.*+)*+"
)
_ONLY_WORDS = re.sub(rb"[^\w\x80-\xff]", b" ", bytes(range(256)))  # for `bytes.translate`
_COMMENT = re.compile(rb"#.*")
_COMMENT_LINE = re.compile(rb"[ \t]*#[^\r\n]*")
_IMPORTED_NAME = re.compile(r"([\w.*]+)(?:\s+as\s+(\w+))?")
_SHARED_LETTERS = (b"oad", b"pe")  # of load_library and FileLoader; of ctypes, dlopen and spec
_DOUBLE_QUOTE, _SINGLE_QUOTE, _BACKSLASH = b"\"'\\"
# Each costs a search of the whole file.
_MOST_DEFINITIONS_PASSED = 8


class LoadSearch:
    """Finds the words that a load needs. Plain searches are quicker, so they come first."""

    def __init__(self, is_windows: bool) -> None:
        known = sorted({name.rpartition(".")[2].encode() for name in known_loads()})
        standard = [b"dlopen", b"spec_from_file_location", b"ExtensionFileLoader"]
        alone = standard + known
        words = [rb"CDLL|PyDLL|WinDLL|OleDLL|LoadLibrary|cdll\b|pydll\b|windll\b", *standard]
        words[-1] += rb"(?!,?\s*\))"  # as the last argument of `isinstance`, it loads nothing
        words += [rb"\b" + name for name in known]
        clues, parts = [b"ctypes", *alone], [b"DLL", b"dll", b"LoadLibrary", *alone]
        if is_windows:
            clues += [b"add_dll_directory", b"PATH"]
            parts += [b"DllDirectory", b"PATH"]
            words.append(rb"add_dll_directory|DllDirectory|['\"]PATH['\"]\] *\+?=[^=]")
        self._clues, self._parts = _searches_for(clues), _searches_for(parts)
        self._pattern = re.compile(b"|".join(words))

    def find(self, text: bytes) -> re.Match[bytes] | None:
        """The first that is not on a line of comment."""
        found = self._pattern.search(text) if _has_any(text, self._parts) else None
        while found:
            comment = _COMMENT_LINE.match(text, text.rfind(b"\n", 0, found.start()) + 1)
            if not comment or comment.end() <= found.start():
                break
            found = self._pattern.search(text, comment.end())
        return found

    def hits(self, text: bytes) -> bool:
        """Of a whole file."""
        return _has_any(text, self._clues) and bool(self.find(text))


def _searches_for(words: Iterable[bytes]) -> list[re.Pattern[bytes]]:
    """One pass finds all the words with some letters in common, since `re` skips ahead to those."""
    endings = defaultdict(list)
    for word in words:
        shared = next((part for part in _SHARED_LETTERS if part in word), word)
        endings[shared].append(b"%b(?<=%b)" % (word.partition(shared)[2], word))
    return [re.compile(b"%b(?:%b)" % (start, b"|".join(own))) for start, own in endings.items()]


def _has_any(text: bytes, searches: list[re.Pattern[bytes]]) -> bool:
    return any(map(re.Pattern.search, searches, repeat(text)))


class Imported(NamedTuple):
    """An import statement."""

    origin: str  # what follows `from`, with its leading dots
    names: list[tuple[str, str]]  # each with its alias, if it has one
    line: int


class Section(NamedTuple):
    """A top-level statement. Only functions and classes have a name."""

    text: bytes
    line: int
    name: str = ""
    is_class: bool = False
    is_code: bool = False  # it does more on import than define a function or class
    lone_import: Imported | None = None


class Outline:
    def __init__(self, source: bytes) -> None:
        self.source = source

    @cached_property
    def sections(self) -> list[Section]:
        """Joined by newlines, they are the source."""
        sections = []
        pieces: list[bytes] = []
        open_quote, line = b"", 1
        for piece in _TOP_LEVEL.split(self.source):
            pieces.append(piece)
            if open_quote:
                open_quote = b"" if piece.count(open_quote) % 2 else open_quote
            else:
                start, open_quote = piece, _quote_left_open(piece)
            if not open_quote and start[:1] != b"@":
                text = b"\n".join(pieces)
                sections.append(_section(text, start, line))
                line += text.count(b"\n") + 1
                pieces = []
        rest = [Section(b"\n".join(pieces), line, is_code=True)] if pieces else []
        return sections + rest

    @cached_property
    def opening(self) -> list[Section]:
        """The sections as far as running them can import anything. Mostly that is a few lines."""
        source, end = self.source, len(self.source)
        definitions = 0
        while (at := source.rfind(b"import", 0, end)) >= 0:
            end = source.rfind(b"\n", 0, at) + 1
            if not _MAY_IMPORT.match(source, end, at + len(b"import_m")):
                continue
            end = source.rfind(b"\ndef ", 0, at) + 1
            end = source.rfind(b"\nclass ", end, at) + 1 or end
            definition = _DEFINITION.match(source, end)
            following = _TOP_LEVEL.search(source, end, at + 1)
            if definition and following and _quote_left_open(source[end : following.start()]):
                return self.sections
            if following or not definition:
                following = _TOP_LEVEL.search(source, at)
                text = source[: following.start()] if following else source
                is_cut = following and not _quote_left_open(text)
                return Outline(text).sections if is_cut else self.sections
            definitions += 1
            may_run = definition[1] == b"def" and source.count(definition[2] + b"(") > 1
            if may_run or definitions > _MOST_DEFINITIONS_PASSED:
                return self.sections
        return []

    @cached_property
    def imports(self) -> list[Imported]:
        """The imports of the top level and of the functions that it calls."""
        sections = self.opening
        found, functions = [], []
        for section in sections:
            if section.lone_import:
                found.append(section.lone_import)
            elif section.is_class or b"import" not in section.text:
                continue
            elif section.name:
                functions.append(section)
            elif section.is_code:
                found += scan_imports(section.text, section.line)
        if functions:
            called = called_names(b"\n".join(s.text for s in sections if s.is_code))
            for section in functions:
                if section.name.encode() in called:
                    found += scan_imports(section.text, section.line)
        return found

    @property
    def imports_computed_names(self) -> bool:
        """Whether its top level calls `import_module` or `__import__`."""
        return any(s.is_code and IMPORT_CALL.search(s.text) for s in self.opening)

    @property
    def calls_something(self) -> bool:
        """As its body runs, so that a helper might import what the text doesn't show."""
        others = (section for section in self.sections if not section.lone_import)
        return any(called_names(text_run_on_import(s)) for s in others)

    def perhaps_used(self, names: Collection[str]) -> list[str]:
        """Those whose last part is in the text. Many dotted names share one."""
        ends = {name.rpartition(".")[2] for name in names}
        present = {end for end in ends if end.encode() in self.source}
        return [name for name in names if name.rpartition(".")[2] in present]

    def with_users(self, names: Iterable[str]) -> set[str]:
        """These names, the definitions that use one of them, and the instances of such classes."""
        found = fresh = set(names)
        while named := self.perhaps_used(fresh):
            others = (s for s in self.sections if s.name and s.name not in found)
            fresh = {section.name for section in others if uses(section.text, named)}
            found = found | fresh
        classes = {s.name.encode() for s in self.sections if s.is_class and s.name in found}
        assignments = (_INSTANCE.match(s.text) for s in self.sections if classes)
        return found | {made[1].decode() for made in assignments if made and made[2] in classes}


def called_names(text: bytes) -> set[bytes]:
    return {name[::-1] for name in _CALLED_BACKWARDS.findall(text[::-1])}


def called_on(module: str, text: bytes) -> list[str]:
    """The functions that are called as attributes of a name."""
    calls = map(_CALLED.match, text.split(f"{module}.".encode())[1:])
    return sorted({call[1].decode() for call in calls if call})


def uses(text: bytes, names: Iterable[str]) -> bool:
    """Whether the text calls one of the names, or takes an attribute of it."""
    for word in map(str.encode, names):
        at = -1
        while (at := text.find(word, at + 1)) >= 0:
            if _NAME_STARTS.match(text, at) and _USE_FOLLOWS.match(text, at + len(word)):
                return True
    return False


def text_run_on_import(section: Section) -> bytes:
    """All of a statement, nothing of a function, and of a class the lines outside its methods."""
    if section.is_code:
        return section.text
    return b"".join(_CLASS_LEVEL_LINE.findall(section.text)) if section.is_class else b""


def _quote_left_open(text: bytes) -> bytes:
    """That of a long string, if the text ends in one. One byte is quicker to find than three."""
    if _DOUBLE_QUOTE in text and text.count(b'"""') % 2:
        return b'"""'
    return b"'''" if _SINGLE_QUOTE in text and text.count(b"'''") % 2 else b""


def _section(text: bytes, start: bytes, line: int) -> Section:
    """`start` is the text without its decorators."""
    if definition := _DEFINITION.match(start):
        return Section(text, line, definition[2].decode(), definition[1] == b"class")
    if statement := _LONE_IMPORT.fullmatch(text):
        return Section(text, line, "", False, True, _imported(statement, line))
    is_skipped = _NEVER_ON_IMPORT.match(text) and b"\nel" not in text
    return Section(text, line, is_code=not (is_skipped or (line == 1 and _PROSE.fullmatch(text))))


def words_in(text: bytes) -> list[bytes]:
    return text.translate(_ONLY_WORDS).split()


def import_lines(text: bytes) -> bytes:
    """All the lines of every import, wherever it stands, and some other lines with that word."""
    lines = []
    for match in _FROM_IMPORT_ONWARDS.finditer(text):
        at, end = match.span()
        start = text.rfind(b"\n", 0, at) + 1
        while start > 1 and text[start - 2] == _BACKSLASH:
            start = text.rfind(b"\n", 0, start - 1) + 1
        lines.append(text[start:end])
    return b"\n".join(lines)


def scan_imports(text: bytes, line: int = 1) -> list[Imported]:
    """The imports in a piece of source, all given the same line."""
    text = b"\n" + text.replace(b"\\\n", b" ")
    found = [_imported(match, line) for match in _IMPORT.finditer(text)]
    if b"import_" in text:
        modules = _DYNAMIC_IMPORT.findall(text)
        found += (Imported("", [(module.decode(), "")], line) for module in modules)
    return found


def _imported(statement: re.Match[bytes], line: int) -> Imported:
    origin, listed = statement.groups(b"")
    listed = _COMMENT.sub(b"", listed) if b"#" in listed else listed
    return Imported(origin.decode(), _IMPORTED_NAME.findall(listed.decode(errors="replace")), line)
