"""Write archives and universal files, with no dates or owners in them."""

import os
import struct
from collections.abc import Sequence
from itertools import accumulate
from typing import NamedTuple

from symscope.binary.archive import MAGIC
from symscope.binary.macho.constants import FAT_MAGIC_64

_HEADER_SIZE = 60
_SLICE_ALIGNMENT = 3  # as a power of two


class Entry(NamedTuple):
    name: str
    data: bytes
    defined: Sequence[bytes] = ()


def gnu_archive(entries: Sequence[Entry]) -> bytes:
    """An archive in GNU's form, which ELF's linkers, MinGW's and Microsoft's all read."""
    long_names, members = bytearray(), []
    for entry in entries:
        name = os.fsencode(entry.name) + b"/"
        if len(name) > 16 or b"/" in name[:-1] or name == b"/":
            name, long_names = b"/%d" % len(long_names), long_names + name + b"\n"
        members.append(_member(name, entry.data))
    names_member = _member(b"//", _padded(bytes(long_names), 2, b"\n")) if long_names else b""
    symbols = [(name, at) for at, entry in enumerate(entries) for name in entry.defined]
    strings = _padded(b"".join(name + b"\0" for name, _ in symbols), 2)
    first = len(MAGIC) + _HEADER_SIZE + 4 + 4 * len(symbols) + len(strings) + len(names_member)
    offsets = list(accumulate(map(len, members), initial=first))
    index = struct.pack(f">{len(symbols) + 1}I", len(symbols), *(offsets[at] for _, at in symbols))
    return b"".join([MAGIC, _member(b"/", index + strings), names_member, *members])


def darwin_archive(entries: Sequence[Entry]) -> bytes:
    """An archive for Apple's linker: BSD's index, and every member at a multiple of 8 bytes."""
    members = [_darwin_member(os.fsencode(entry.name), entry.data) for entry in entries]
    symbols = [(name, at) for at, entry in enumerate(entries) for name in entry.defined]
    strings = _padded(b"".join(name + b"\0" for name, _ in symbols), 8)
    starts = list(accumulate((len(name) + 1 for name, _ in symbols), initial=0))

    def index(first: int) -> bytes:
        offsets = list(accumulate(map(len, members), initial=first))
        rows = b"".join(
            struct.pack("<II", start, offsets[at])
            for start, (_, at) in zip(starts, symbols, strict=False)
        )
        body = struct.pack("<I", len(rows)) + rows + struct.pack("<I", len(strings)) + strings
        return _darwin_member(b"__.SYMDEF", body)

    return b"".join([MAGIC, index(len(MAGIC) + len(index(0))), *members])


def universal_file(head: bytes, slices: Sequence[bytes]) -> bytes:
    """Join slices. `head` is the start of the original, which names each slice's processor."""
    row = struct.Struct(">8sQQI4x" if head.startswith(FAT_MAGIC_64) else ">8sIII")
    bodies = [_padded(content, 1 << _SLICE_ALIGNMENT) for content in slices]
    table_size = len(_padded(bytes(8 + row.size * len(slices)), 1 << _SLICE_ALIGNMENT))
    offsets = list(accumulate(map(len, bodies), initial=table_size))
    rows = b"".join(
        row.pack(
            row.unpack_from(head, 8 + n * row.size)[0], offsets[n], len(content), _SLICE_ALIGNMENT
        )
        for n, content in enumerate(slices)
    )
    return b"".join([(head[:8] + rows).ljust(table_size, b"\0"), *bodies])


def _member(name: bytes, data: bytes) -> bytes:
    header = b"%-16s%-12d%-6d%-6d%-8d%-10d`\n" % (name, 0, 0, 0, 644, len(data))
    return header + _padded(data, 2, b"\n")


def _darwin_member(name: bytes, data: bytes) -> bytes:
    name += bytes(-(_HEADER_SIZE + len(name)) % 8)
    return _member(b"#1/%d" % len(name), name + _padded(data, 8, b"\n"))


def _padded(data: bytes, multiple: int, filler: bytes = b"\0") -> bytes:
    return data + filler * (-len(data) % multiple)
