"""An ad hoc code signature, of the kind that Apple's linker writes."""

import hashlib
import struct
from contextlib import suppress

from symscope.binary.macho import constants as c
from symscope.binary.macho.header import MachFile
from symscope.binary.source import MalformedBinary
from symscope.commands.fix.macho.commands import Slice, kind_of
from symscope.findings.edits import UnsafeEdit

CS_ADHOC, CS_LINKER_SIGNED, CS_SUPPORTSEXECSEG, CS_HASHTYPE_SHA256 = 0x2, 0x20000, 0x20400, 2
CSSLOT_CODEDIRECTORY = 0

_WHAT = "the code signature"
_PAGE_SHIFT, _HASH_SIZE, _SEGMENT_ALIGNMENT = 12, 32, 0x4000
_ENVELOPE = struct.Struct(">5I4x")
_DIRECTORY = struct.Struct(">9I4B4I4Q")


def sign(part: Slice, name: str) -> str:
    """Says what it did. The pages include the load commands, so those are settled first."""
    limit = _cut_off_signature(part)
    identifier = name.encode() + b"\0"
    identifier += bytes(-(_ENVELOPE.size + _DIRECTORY.size + len(identifier)) % 16)
    pages = range(0, limit, 1 << _PAGE_SHIFT)
    hashes_at = _DIRECTORY.size + len(identifier)
    directory_size = hashes_at + _HASH_SIZE * len(pages)
    size = _ENVELOPE.size + directory_size
    _make_room(part, limit, size)

    code = next((s for s in part.file.segments if s.name == "__TEXT"), part.file.segments[0])
    hashes = [hashlib.sha256(part.data[at : at + pages.step]).digest() for at in pages]
    part.data += _ENVELOPE.pack(
        c.CSMAGIC_EMBEDDED_SIGNATURE, size, 1, CSSLOT_CODEDIRECTORY, _ENVELOPE.size
    )
    part.data += _DIRECTORY.pack(
        *(c.CSMAGIC_CODEDIRECTORY, directory_size, CS_SUPPORTSEXECSEG, CS_ADHOC | CS_LINKER_SIGNED),
        *(hashes_at, _DIRECTORY.size, 0, len(pages), limit),
        *(_HASH_SIZE, CS_HASHTYPE_SHA256, 0, _PAGE_SHIFT),
        *(0, 0, 0, 0, 0),  # no scatter list, team or 64-bit limit
        *(code.offset, code.file_size, part.file.type == c.MH_EXECUTE),
    )
    part.data += identifier + b"".join(hashes)
    if _is_signed_by_developer(part.file):
        return "signed ad hoc, which replaces a developer's signature: sign it again if you need it"
    return "signed ad hoc"


def _cut_off_signature(part: Slice) -> int:
    if command := part.command(c.LC_CODE_SIGNATURE):
        (offset,) = struct.unpack_from("<I", command, 8)
        if offset < max(segment.offset for segment in part.file.segments):
            raise UnsafeEdit(f"{_WHAT} is not at the end of the file")
        del part.data[offset:]
    part.data += bytes(-len(part.data) % 16)
    return len(part.data)


def _make_room(part: Slice, offset: int, size: int) -> None:
    command = part.command(c.LC_CODE_SIGNATURE)
    if command is None:
        part.commands.append(command := bytearray(16))
    struct.pack_into("<4I", command, 0, c.LC_CODE_SIGNATURE, 16, offset, size)
    segments = (x for x in part.commands if kind_of(x) == c.LC_SEGMENT_64)
    linkedit = next((x for x in segments if x[8:24].rstrip(b"\0") == b"__LINKEDIT"), None)
    if linkedit is None:
        raise UnsafeEdit("it has no __LINKEDIT segment to hold a signature")
    (start,) = struct.unpack_from("<Q", linkedit, 40)
    length = offset + size - start
    struct.pack_into("<3Q", linkedit, 32, length + -length % _SEGMENT_ALIGNMENT, start, length)
    part.store_commands()


def _is_signed_by_developer(file: MachFile) -> bool:
    with suppress(MalformedBinary):
        if found := file.linkedit(c.LC_CODE_SIGNATURE, _WHAT):
            signature = found.with_order(">")
            for slot, offset in signature.records(
                "II", 12, signature.integer("I", 8, _WHAT), _WHAT
            ):
                if slot == CSSLOT_CODEDIRECTORY:
                    return not signature.integer("I", offset + 12, _WHAT) & CS_ADHOC
    return False
