"""The names in a COFF object that objcopy leaves alone: in directives and in sections' names."""

import re
import struct
from base64 import b64decode, b64encode
from collections.abc import Callable
from typing import NamedTuple

from symscope.binary.source import MalformedBinary, Source, strings_at

Renamer = Callable[[bytes], bytes]

_SECTION_SIZE = 40
_LARGEST_DECIMAL_OFFSET = 9_999_999
_DIRECTIVE = re.compile(
    rb"(?<![^\s\"\0\xbf])([/-](?:export|include|alternatename|entry|aligncomm|exclude-symbols):)"
    rb'((?:"[^"]*"|[^\s"\0])+)',
    re.IGNORECASE,
)
# MinGW's compilers write these without 32-bit Windows' underscore.
_UNDECORATED = (b"-export:", b"-exclude-symbols:")
_NAME = re.compile(rb'[^",=]+')
# MinGW's linkers tell COMDATs apart, and pair code with its unwind tables, by what follows the $.
_NAMED_AFTER_A_SYMBOL = re.compile(rb"(\.(?:text|[rxp]?data|bss|eh_frame|gcc_except_table)\$)(.+)")
IMAGE_SCN_LNK_COMDAT = 0x1000


class _Section(NamedTuple):
    header: int
    name: bytes
    content: slice
    is_comdat: bool


def _tables(data: bytes) -> tuple[list[_Section], slice]:
    """The sections, and where the string table is."""
    source, what = Source(data), "the section table"
    if data.startswith(b"\0\0\xff\xff"):
        (count, table, symbols), start, width = source.unpack("3I", 44, what), 56, 20
    else:
        (count, table, symbols), start, width = source.unpack("H4xII", 2, what), 20, 18
    end = table + symbols * width
    strings = slice(end, end + source.integer("I", end, "the string table") if symbols else end)
    names = data[strings]
    rows = enumerate(source.records("8s8xII12xI", start, count, what))
    sections = [
        _Section(
            start + number * _SECTION_SIZE,
            _long_name(field.rstrip(b"\0"), names),
            slice(offset, offset + size),
            bool(flags & IMAGE_SCN_LNK_COMDAT),
        )
        for number, (field, size, offset, flags) in rows
    ]
    return sections, strings


def _long_name(field: bytes, strings: bytes) -> bytes:
    if not field.startswith(b"/"):
        return field
    try:
        offset = (
            int.from_bytes(b64decode(b"AA" + field[2:])) if field[1:2] == b"/" else int(field[1:])
        )
    except ValueError:
        raise MalformedBinary("a section's name is damaged") from None
    return strings_at(strings, [offset], "the string table")[0]


def section_names(data: bytes) -> list[bytes]:
    return [section.name for section in _tables(data)[0]]


def directives(data: bytes) -> list[bytes]:
    return [data[s.content].rstrip(b"\0 ") for s in _tables(data)[0] if s.name == b".drectve"]


def edited(data: bytes, rename: Renamer, is_x86: bool) -> tuple[bytes, dict[bytes, bytes]]:
    """The object, and the new name of each section's own symbol, for objcopy to apply.

    What grows goes at the end of the file. objcopy then lays it out afresh.
    """
    sections, strings = _tables(data)
    out, renamed = bytearray(data), {}
    table = bytearray(data[strings])
    for section in sections:
        parts = _NAMED_AFTER_A_SYMBOL.fullmatch(section.name) if section.is_comdat else None
        if parts and (name := parts[1] + _section_key(parts[2], rename, is_x86)) != section.name:
            renamed[section.name] = name
            struct.pack_into("8s", out, section.header, _name_field(len(table)))
            table += name + b"\0"
    if renamed:
        if data[strings.stop :].strip(b"\0\n"):
            raise MalformedBinary("its string table is not last, so its sections can't be renamed")
        struct.pack_into("<I", table, 0, len(table))
        out[strings.start :] = table
    for section in sections:
        if section.name == b".drectve":
            old = data[section.content]
            new = _DIRECTIVE.sub(lambda found: _directive(found[1], found[2], rename, is_x86), old)
            if new != old:
                struct.pack_into("<II", out, section.header + 16, len(new), len(out))
                out += new
    return bytes(out), renamed


def _name_field(offset: int) -> bytes:
    if offset <= _LARGEST_DECIMAL_OFFSET:
        return b"/%d" % offset
    return b"//" + b64encode(offset.to_bytes(6))[2:]


def _section_key(key: bytes, rename: Renamer, is_x86: bool) -> bytes:
    """Rename the symbol in a section's name. It may follow a hint as in `.text$unlikely.name`."""
    heat = re.match(rb"(unlikely|hot|startup|exit)\.", key)
    lead, name = (heat[0], key[heat.end() :]) if heat else (b"", key)
    new = _undecorated(name, rename) if is_x86 else name
    return lead + (rename(name) if new == name else new)


def _undecorated(name: bytes, rename: Renamer) -> bytes:
    is_complete = name.startswith((b"@", b"?", b".")) or b"@@" in name
    return rename(name) if is_complete else rename(b"_" + name)[1:]


def _directive(key: bytes, value: bytes, rename: Renamer, is_x86: bool) -> bytes:
    # After a comma come attributes such as DATA, except in a list of names.
    names, comma, rest = (value, b"", b"") if b"exclude" in key else value.partition(b",")
    if is_x86 and key in _UNDECORATED:
        names = _NAME.sub(lambda name: _undecorated(name[0], rename), names)
    else:
        names = _NAME.sub(lambda name: rename(name[0]), names)
    return key + names + comma + rest
