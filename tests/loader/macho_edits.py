"""Mach-O files that Apple's tools write but lld can't. The loader's model ignores signatures."""

import struct

from tests.support.builders import Built

_DYLD_INFO, _EXPORTS_TRIE, _CHAINED = 0x80000022, 0x80000033, 0x80000034
_LOAD_DYLIB, WEAK, REEXPORTED, UPWARD = 0xC, 0x80000018, 0x8000001F, 0x80000023
_IGNORED = 0x2A  # LC_SOURCE_VERSION


def commands(content):
    position = 32
    for _ in range(struct.unpack_from("<I", content, 16)[0]):
        kind, size = struct.unpack_from("<II", content, position)
        yield kind, position
        position += size


def _saved(built, content):
    path = built.path.with_suffix(".edited")
    path.write_bytes(content)
    return Built(built.member, path)


def with_dependencies_as(built, *new_kinds):
    content = bytearray(built.content)
    positions = [at for kind, at in commands(content) if kind == _LOAD_DYLIB]
    for position, kind in zip(positions, new_kinds, strict=False):
        struct.pack_into("<I", content, position, kind)
    return _saved(built, content)


def with_trie(built, trie):
    content = bytearray(built.content)
    for kind, position in commands(built.content):
        if offset := {_DYLD_INFO: 40, _EXPORTS_TRIE: 8}.get(kind):
            struct.pack_into("<II", content, position + offset, len(content), len(trie))
    return _saved(built, content + trie)


def passing_on(built, name, original):
    """Its only export becomes a re-export of one name of its first dependency."""
    edge, terminal = name.encode() + b"\0", b"\x08\x01" + original.encode() + b"\0"
    root = b"\0\x01" + edge + bytes([3 + len(edge)])
    return with_trie(built, root + bytes([len(terminal)]) + terminal + b"\0")


def without_trie(built):
    content = bytearray(built.content)
    for kind, position in commands(built.content):
        if kind in (_DYLD_INFO, _EXPORTS_TRIE):
            struct.pack_into("<I", content, position, _IGNORED)
    return _saved(built, content)


def importing_from_itself(built, name):
    """Its one import, which is a flat one, gets library ordinal 0 and another name as long."""
    content = bytearray(built.content.replace(b"_" * len(name) + b"\0", name.encode() + b"\0"))
    for kind, position in commands(built.content):
        if kind == _CHAINED:
            (start,) = struct.unpack_from("<I", content, position + 8)
            content[start + struct.unpack_from("<I", content, start + 8)[0]] = 0
        elif kind == _DYLD_INFO:
            start, size = struct.unpack_from("<II", content, position + 16)
            content[content.index(0x3E, start, start + size)] = 0x30
    return _saved(built, content)


def universal(*slices):
    """The bytes of a file that holds them all."""
    header, body = struct.pack(">II", 0xCAFEBABE, len(slices)), b""
    for content in (built.content for built in slices):
        cpu = struct.unpack_from("<II", content, 4)
        header += struct.pack(">5I", *cpu, 0x4000 + len(body), len(content), 14)
        body += content + bytes(-len(content) % 0x4000)
    return header.ljust(0x4000, b"\0") + body
