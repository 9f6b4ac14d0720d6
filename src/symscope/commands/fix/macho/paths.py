"""Changing where a slice looks for its libraries."""

import posixpath
import struct
from collections.abc import Iterator

from symscope.binary.macho import constants as c
from symscope.binary.macho.header import DYLIB_COMMANDS
from symscope.binary.model import text
from symscope.commands.fix.macho.commands import Slice, kind_of
from symscope.findings.edits import Edit


def apply(part: Slice, edit: Edit) -> Iterator[str]:
    """Yields each change, in words."""
    rpaths: set[str] = set()
    for index, command in reversed(list(enumerate(part.commands))):
        if kind_of(command) != c.LC_RPATH:
            continue
        rpaths.add(path := _string(command))
        earlier = (_string(x) for x in part.commands[:index] if kind_of(x) == c.LC_RPATH)
        if edit.drop_repeated_rpaths and path in earlier:
            del part.commands[index]
            yield f"removed a repeat of the rpath {path}"
    libraries = {_string(x): x for x in part.commands if kind_of(x) in DYLIB_COMMANDS}
    for name, folder in sorted(edit.reach):
        if name not in libraries:
            continue
        entry, leaf = f"@loader_path/{folder}".removesuffix("/."), posixpath.basename(name)
        if name != f"@rpath/{leaf}":
            _set_string(libraries[name], f"{entry}/{leaf}")
            yield f"refers to {name} as {entry}/{leaf}"
        elif entry not in rpaths:
            rpaths.add(entry)
            part.commands.append(bytearray(struct.pack("<3I", c.LC_RPATH, 0, 12)))
            _set_string(part.commands[-1], entry)
            yield f"added the rpath {entry}"


def _string(command: bytearray) -> str:
    (offset,) = struct.unpack_from("<I", command, 8)
    return text(bytes(command[offset:]).partition(b"\0")[0])


def _set_string(command: bytearray, value: str) -> None:
    (offset,) = struct.unpack_from("<I", command, 8)
    command[offset:] = value.encode() + b"\0"
    command += bytes(-len(command) % 8)
    struct.pack_into("<I", command, 4, len(command))
