"""The files that a binary was compiled from, as the headers of DWARF's line tables list them."""

from collections.abc import Iterator, Mapping

from symscope.binary.source import MalformedBinary, Source, read_uleb

LINES = ".debug_line"
# DWARF 5 keeps the names in one of these, by the form of the field.
_TABLE_OF_FORM = {0x0E: ".debug_str", 0x1F: ".debug_line_str"}
SECTIONS = (LINES, *_TABLE_OF_FORM.values())

_FORM_STRING, _FORM_UDATA = 0x08, 0x0F
_SIZE_OF_FORM = {0x0B: 1, 0x05: 2, 0x06: 4, 0x07: 8, 0x1E: 16}
_PATH, _FOLDER = 1, 2
_IS_64_BIT = 0xFFFFFFFF
_LONGEST_PATH = 1024
_MOST_FIELDS = 8
_Entry = tuple[bytes, int]  # a name, and the number of its folder


def source_files(sections: Mapping[str, Source]) -> set[bytes]:
    """Headers too, if they gave code or types. Raises MalformedBinary."""
    lines, offset = sections[LINES], 0
    found: set[bytes] = set()
    while offset < lines.size:
        word, size = "I", lines.integer("I", offset, LINES)
        if size == _IS_64_BIT:
            word, size, offset = "Q", lines.integer("Q", offset + 4, LINES), offset + 8
        if size:
            try:
                found.update(_Header(lines.window(offset + 4, size, LINES), word, sections).paths())
            except (IndexError, KeyError, ValueError):
                raise MalformedBinary(f"{LINES} is damaged") from None
        offset += 4 + size
    return found


class _Header:
    def __init__(self, unit: Source, word: str, sections: Mapping[str, Source]) -> None:
        self._unit, self._sections = unit, sections
        self._word_size = 4 if word == "I" else 8
        self._version = unit.integer("H", 0, LINES)
        start = 4 if self._version >= 5 else 2
        self._data = unit.read(start + self._word_size, unit.integer(word, start, LINES), LINES)
        opcodes_at = 5 if self._version >= 4 else 4
        self._at = opcodes_at + self._data[opcodes_at]

    def paths(self) -> Iterator[bytes]:
        if self._version >= 5:
            folders, files = [name for name, _ in self._described()], self._described()
        else:
            folders = [b"", *iter(self._string, b"")]
            files = [(name, self._old_details()) for name in iter(self._string, b"")]
        for name, number in files:
            folder = b"" if name.startswith(b"/") else folders[number]
            if len(folder) + len(name) <= _LONGEST_PATH:
                self._unit.spend(len(folder), LINES)
                yield folder + b"/" + name if folder else name

    def _old_details(self) -> int:
        folder, _time, _size = self._number(), self._number(), self._number()
        return folder

    def _described(self) -> list[_Entry]:
        layout = [(self._number(), self._number()) for _ in range(self._number())]
        count = self._number()
        if count and not (0 < len(layout) <= _MOST_FIELDS and count <= len(self._data)):
            raise ValueError
        return [self._entry(layout) for _ in range(count)]

    def _entry(self, layout: list[tuple[int, int]]) -> _Entry:
        name, folder = b"", 0
        for content, form in layout:
            if form == _FORM_STRING:
                value: bytes | int = self._string()
            elif table := _TABLE_OF_FORM.get(form):
                value = self._sections[table].string(self._fixed(self._word_size), table)
            else:
                value = self._number() if form == _FORM_UDATA else self._fixed(_SIZE_OF_FORM[form])
            if content == _PATH and isinstance(value, bytes):
                name = value
            elif content == _FOLDER and isinstance(value, int):
                folder = value
        return name, folder

    def _string(self) -> bytes:
        start, self._at = self._at, self._data.index(0, self._at) + 1
        return self._data[start : self._at - 1]

    def _number(self) -> int:
        value, self._at = read_uleb(self._data, self._at)
        return value

    def _fixed(self, size: int) -> int:
        self._at += size
        field = self._data[self._at - size : self._at]
        return int.from_bytes(field, "little" if self._unit.order == "<" else "big")
