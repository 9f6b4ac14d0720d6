"""A little-endian, 64-bit slice whose bytes and load commands can be changed."""

import struct

from symscope.binary.macho.header import MachFile
from symscope.findings.edits import UnsafeEdit

_HEADER_SIZE, _COUNTS_AT = 32, 16


def kind_of(command: bytearray) -> int:
    return int.from_bytes(command[:4], "little")


class Slice:
    def __init__(self, file: MachFile, content: bytes) -> None:
        self.file = file  # as it was before any edit
        self.data = bytearray(content)
        self.commands = [
            bytearray(body.read(0, body.size, "a load command")) for _, body in file.commands
        ]

    def command(self, *kinds: int) -> bytearray | None:
        return next((command for command in self.commands if kind_of(command) in kinds), None)

    def store_commands(self) -> None:
        table = b"".join(self.commands)
        starts = [section.offset for section in self.file.sections if section.size]
        starts += [segment.offset for segment in self.file.segments if segment.file_size]
        if _HEADER_SIZE + len(table) > min(filter(None, starts), default=len(self.data)):
            raise UnsafeEdit(
                "its header has no room for more: link with -headerpad_max_install_names"
            )
        _, old_size = struct.unpack_from("<II", self.data, _COUNTS_AT)
        struct.pack_into("<II", self.data, _COUNTS_AT, len(self.commands), len(table))
        self.overwrite(_HEADER_SIZE, max(old_size, len(table)), table, "the load commands")

    def overwrite(self, offset: int, size: int, content: bytes | bytearray, what: str) -> None:
        if len(content) > size:
            raise UnsafeEdit(f"{what} would not fit in place")
        self.data[offset : offset + size] = content.ljust(size, b"\0")
