"""COFF objects, bigobj ones, and the short members of import libraries."""

import re

from symscope.binary.coff import constants as c
from symscope.binary.linkable import Directives, Linkage, ObjectFile
from symscope.binary.model import Format, text
from symscope.binary.source import Source, string_at

IMAGE_SCN_LNK_COMDAT = 0x1000
IMAGE_SYM_CLASS_EXTERNAL, IMAGE_SYM_CLASS_STATIC, IMAGE_SYM_CLASS_WEAK_EXTERNAL = 2, 3, 105
IMAGE_COMDAT_SELECT_NODUPLICATES = 1
IMPORT_DATA = 1
IMPORT_PREFIX = b"__imp_"

_ANONYMOUS = b"\0\0\xff\xff"
_BIGOBJ_CLASS = bytes.fromhex("c7a1bad1eebaa94baf20faf66aa4dcb8")
_DIRECTIVE = re.compile(rb'[/-](\w+):((?:"[^"]*"|[^\s"\0])+)')
_WHAT = "the symbol table"


def is_object(head: bytes) -> bool:
    """COFF has no magic number: an object starts with its machine, and has no optional header."""
    is_plain = int.from_bytes(head[:2], "little") in (0, *c.MACHINES) and head[16:18] == b"\0\0"
    return head.startswith(_ANONYMOUS) or (is_plain and len(head) >= 20 and any(head[2:4]))


def read_object(source: Source) -> ObjectFile:
    what = "the COFF header"
    if source.read(0, 4, what) != _ANONYMOUS:
        machine, sections, table, count = source.unpack("HH4xII", 0, what)
        return _read_tables(source, machine, 20, sections, table, count, "8sIhHBB")
    version, machine = source.unpack("HH", 4, what)
    if version == 0:
        return _read_import(source, machine)
    if source.read(12, 16, what) != _BIGOBJ_CLASS:
        return ObjectFile(Format.PE, c.MACHINES.get(machine), is_lto=True)  # from cl /GL
    sections, table, count = source.unpack("3I", 44, what)
    return _read_tables(source, machine, 56, sections, table, count, "8sIiHBB")


def _read_import(source: Source, machine: int) -> ObjectFile:
    what = "an import library's member"
    name = source.string(20, what)
    found = ObjectFile(Format.PE, c.MACHINES.get(machine), {IMPORT_PREFIX + name: 0})
    if source.integer("H", 18, what) & 3 != IMPORT_DATA:
        found.defined[name] = Linkage.FUNCTION  # a thunk, which data can't have
    found.dll = text(source.string(21 + len(name), what))
    return found


def _read_tables(
    source: Source, machine: int, start: int, section_count: int, table: int, count: int, form: str
) -> ObjectFile:
    found = ObjectFile(Format.PE, c.MACHINES.get(machine))
    sections = list(source.records("8s8xII12xI", start, section_count, "the section table"))
    rows = list(source.records(form, table, count, _WHAT))
    width = 18 if "h" in form else 20
    end = table + count * width
    strings = source.read(end, source.integer("I", end, _WHAT), _WHAT) if count else b""

    def name_of(field: bytes) -> bytes:
        if any(field[:4]):
            return field.rstrip(b"\0")
        name = string_at(strings, int.from_bytes(field[4:], "little"), _WHAT)
        source.spend(len(name), _WHAT)
        return name

    shareable, alternates, position = set(), [], 0
    while position < count:
        field, value, section, kind, storage, extra = rows[position]
        after = table + (position + 1) * width
        if storage == IMAGE_SYM_CLASS_STATIC and extra and 0 < section <= section_count:
            is_comdat = sections[section - 1][3] & IMAGE_SCN_LNK_COMDAT
            if (
                is_comdat
                and source.integer("B", after + 14, _WHAT) != IMAGE_COMDAT_SELECT_NODUPLICATES
            ):
                shareable.add(section)
        elif storage == IMAGE_SYM_CLASS_WEAK_EXTERNAL and extra:
            default = rows[min(source.integer("I", after, _WHAT), count - 1)]
            if default[2] > 0:
                found.defined[name_of(field)] = Linkage.WEAK
            else:
                found.undefined[name_of(field)] = Linkage.WEAK
                alternates.append((name_of(field), name_of(default[0])))
        elif storage == IMAGE_SYM_CLASS_EXTERNAL:
            name = name_of(field)
            if section:
                is_shareable = section < 0 or section in shareable or name.startswith(b".weak.")
                function = Linkage.FUNCTION if kind >> 4 == 2 else 0
                found.defined[name] = function | (Linkage.SHAREABLE if is_shareable else 0)
            elif value:
                found.defined[name], found.common_sizes[name] = Linkage.COMMON, value
            else:
                found.undefined[name] = 0
        position += 1 + extra
    options = b" ".join(
        source.read(s[2], s[1], "the directives") for s in sections if s[0] == b".drectve"
    )
    found.directives = _directives(options, alternates)
    return found


def _directives(options: bytes, alternates: list[tuple[bytes, bytes]]) -> Directives:
    exports, libraries, includes = [], [], []
    for key, quoted in _DIRECTIVE.findall(options):
        key, value = key.lower(), quoted.replace(b'"', b"")
        if key == b"export":
            exports.append(value.partition(b",")[0].rpartition(b"=")[2])
        elif key == b"defaultlib":
            libraries.append(text(value))
        elif key == b"include":
            includes.append(value)
        elif key == b"alternatename":
            name, _, default = value.partition(b"=")
            alternates.append((name, default))
    return Directives(tuple(exports), tuple(libraries), tuple(includes), tuple(alternates))
