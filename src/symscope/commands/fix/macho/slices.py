"""Editing each slice, and putting a universal file together again."""

import struct

from symscope.binary.macho import constants as c
from symscope.binary.macho.header import MachFile, is_thin, is_universal, slice_places
from symscope.binary.macho.signature import signature_fault
from symscope.binary.source import Source
from symscope.commands.fix.macho import chains, opcodes, paths, signing
from symscope.commands.fix.macho.commands import Slice
from symscope.commands.fix.macho.exports import Trie, make_private
from symscope.findings.edits import Edit, UnsafeEdit

_LARGEST_ALIGNMENT = 16


def apply(content: bytes, edit: Edit, name: str) -> tuple[bytes, list[str]]:
    """The new content, and what was done besides rebinding."""
    changes: list[str] = []
    if not is_universal(content[:8]):
        return _edited(content, edit, name, changes), changes
    layout = struct.Struct(">IIQQII" if content.startswith(c.FAT_MAGIC_64) else ">5I")
    places = slice_places(Source(content))
    result = bytearray(content[: 8 + layout.size * len(places)])
    for index, (_, (offset, size)) in enumerate(places):
        part = content[offset : offset + size]
        part = _edited(part, edit, name, changes) if is_thin(part) else part
        at = 8 + layout.size * index
        cpu, subtype, _, _, alignment, *rest = layout.unpack_from(result, at)
        result += bytes(-len(result) % (1 << min(alignment, _LARGEST_ALIGNMENT)))
        layout.pack_into(result, at, cpu, subtype, len(result), len(part), alignment, *rest)
        result += part
    return bytes(result), list(dict.fromkeys(changes))


def _edited(content: bytes, edit: Edit, name: str, changes: list[str]) -> bytes:
    file = MachFile(Source(content))
    if not file.is_64 or file.source.order != "<":
        raise UnsafeEdit(f"its {file.arch} slice is of a kind that cannot be edited")
    part = Slice(file, content)
    if edit.rebound:
        _rebind(part, edit)
    changes += paths.apply(part, edit)
    part.store_commands()
    needs_signature = file.arch.startswith("arm64") or file.first(c.LC_CODE_SIGNATURE)
    if needs_signature and (part.data != content or (edit.sign and signature_fault(file))):
        changes.append(signing.sign(part, name))
    return bytes(part.data)


def _rebind(part: Slice, edit: Edit) -> None:
    trie = Trie(part)
    own = {name: trie.address_of(name) for name in (edit.hide | edit.pin) & trie.names}
    positions = {need.name: index + 1 for index, need in enumerate(part.file.needs())}
    ordinals = {name: positions[need] for name, need in edit.redirect if need in positions}
    hidden = edit.hide & trie.names
    if part.command(c.LC_DYLD_CHAINED_FIXUPS):
        chains.rebind(part, own, ordinals)
    else:
        ordinals |= dict.fromkeys(own, c.BIND_SPECIAL_DYLIB_SELF)
        opcodes.rebind(part, ordinals)
    trie.remove(hidden)
    make_private(part, hidden)
