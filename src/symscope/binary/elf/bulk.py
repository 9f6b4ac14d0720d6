"""The parts of a huge ELF file that reading it as an image is not expected to touch."""

import struct

from symscope.binary.elf import constants as c

# The dynamic tables follow the headers, and the section headers come last.
_HEAD, _TAIL = 48 << 20, 1 << 20
_SEGMENT = struct.Struct("<I4xQ16xQ16x")


def bulk_of(head: bytes, size: int) -> list[range]:
    """Code, constants and debug data. The last of them starts where the segments have ended.

    A guess: whoever skips them must notice if they are read.
    """
    if not head.startswith(b"\x7fELF\2\1") or len(head) < 64:
        return []
    table, entry_size, count = struct.unpack_from("<Q14xHH", head, 32)
    entries = head[table : table + count * _SEGMENT.size]
    if entry_size != _SEGMENT.size or len(entries) != count * entry_size:
        return []
    segments = [
        (kind, range(at, at + length)) for kind, at, length in _SEGMENT.iter_unpack(entries)
    ]
    loads = [span for kind, span in segments if kind == c.PT_LOAD]
    dynamic = [span.start for kind, span in segments if kind == c.PT_DYNAMIC]
    # patchelf moves tables to the segment that holds the dynamic table, or to a later one.
    kept = [span.start for span in loads if dynamic and dynamic[0] in span]
    if not kept:
        return []
    return [range(_HEAD, kept[0]), range(max(_HEAD, *(span.stop for span in loads)), size - _TAIL)]
