"""Binaries made by hand with loops, absurd counts and tables that overlap."""

import re
import struct

import pytest

import symscope
from symscope.binary.read import read_images
from symscope.binary.read_contents import read_contents
from symscope.binary.source import MalformedBinary

N = 50_000
LONG = b"a" * 200_000 + b"\0"
MOST = 0xFFFFFFFF


def macho(*commands, kind=6, count=None):
    """A command that is a function gets the offset of its data, which follows it in a pair."""
    start = 32 + sum(len(make(0)) for make, _ in commands)
    table, data = b"", b""
    for make, content in commands:
        table, data = table + make(start + len(data)), data + content
    header = struct.pack(
        "<8I", 0xFEEDFACF, 0x1000007, 3, kind, count or len(commands), len(table), 0, 0
    )
    return header + table + data


def trie(content):
    return lambda at: struct.pack("<4I", 0x80000033, 16, at, len(content)), content


def symtab(count, strings=LONG, claimed=None):
    rows = struct.pack("<IBBHQ", 0, 0x0F, 1, 0, 0) * count
    size = claimed or count
    return lambda at: struct.pack(
        "<6I", 2, 24, at, size, at + len(rows), len(strings)
    ), rows + strings


def segment(sections, content=b""):
    def make(at):
        section = struct.pack("<16s16sQQ8I", b"__data", b"", 0, len(content), at, *[0] * 7)
        fields = (0x19, 72 + 80 * sections, b"", 0, 0, 0, 0, 0, 0, sections, 0)
        return struct.pack("<II16s4Q4I", *fields) + section * sections

    return make, content


def uleb(value):
    return bytes([value & 127 | 128, value >> 7 & 127 | 128, value >> 14])


def chain_of_nodes(length):
    return b"".join(
        b"\2\0\0\1" + b"a" * 20 + b"\0" + uleb(28 * n) for n in range(1, length)
    ) + bytes(2)


def elf(sections=(), data=b"", kind=1, segments=0, count=None):
    """Each section is its type, its offset in `data`, its size and its link."""
    rows = [
        struct.pack("<IIQQQQIIQQ", 0, t, 6, 0, 64 + at, n, link, 0, 0, 0)
        for t, at, n, link in sections
    ]
    first = struct.pack("<32xQ24x", count or 0)
    total = 0 if count else len(rows) + 1
    fields = (kind, 62, 1, 0, 64, 64 + len(data), 0, 64, 56, segments, 64, total, 0)
    return b"\x7fELF\2\1\1" + struct.pack("<9xHHI3QI6H", *fields) + data + first + b"".join(rows)


def pe(exports, sections=1):
    """The export table is at 0x1000, in the last section."""
    start = 0x40 + 24 + 120 + 40 * sections
    optional = struct.pack("<H106xIII", 0x20B, 1, 0x1000, 40)
    others = (struct.pack("<8x4I16x", 1, (1 << 30) + n, 0, 0) for n in range(sections - 1))
    table = b"".join(others) + struct.pack("<8x4I16x", len(exports), 0x1000, len(exports), start)
    header = b"PE\0\0" + struct.pack("<HH12xHH", 0x8664, sections, 120, 0x2000)
    return b"MZ" + struct.pack("<58xI", 0x40) + header + optional + table + exports


def export_table(count, name, claimed=None):
    names, slots, text = 0x1028, 0x1028 + 4 * count, 0x1028 + 6 * count
    header = struct.pack("<12x7I", 0, 1, 1, claimed or count, names, names, slots)
    return header + struct.pack("<I", text) * count + bytes(2 * count) + name


def coff(count):
    rows = struct.pack("<4xIIhHBB", 4, 0, 1, 0, 2, 0) * count
    header = struct.pack("<HH4xII4x40x", 0x8664, 1, 60, count)
    return header + rows + struct.pack("<I", len(LONG) + 4) + LONG


def archive(*members):
    return b"!<arch>\n" + b"".join(
        b"%-48b%-10d`\n%b" % (name, len(body), body + b"\n" * (len(body) % 2))
        for name, body in members
    )


def universal(thin):
    row = struct.pack(">5I", 0x1000007, 3, 608, len(thin), 0)
    return struct.pack(">II", 0xCAFEBABE, 30) + row * 30 + thin


def mixed_slices():
    thin = macho(symtab(1, b"a\0"))
    rows = struct.pack(">10I", 0x1000007, 3, 56, len(thin), 0, 7, 3, 48, 8, 0)
    return struct.pack(">II", 0xCAFEBABE, 2) + rows + bytes(8) + thin


ELF_SYMBOLS = struct.pack("<IBBHQQ", 0, 0x10, 0, 1, 0, 0) * N
BSD_INDEX = struct.pack("<I", 8 * N) + bytes(8 * N) + struct.pack("<I", len(LONG)) + LONG
REFUSED = {
    "trie_to_its_root": (lambda: macho(trie(b"\0\1a\0\0")), "has a loop"),
    "trie_with_a_shared_node": (lambda: macho(trie(b"\0\2a\0\x08b\0\x08\0\0")), "has a loop"),
    "trie_of_one_long_chain": (lambda: macho(trie(chain_of_nodes(N))), "absurdly long names"),
    "macho_command_count": (lambda: macho(symtab(1), count=MOST), "lies outside"),
    "macho_symbol_count": (lambda: macho(symtab(1, claimed=MOST)), "lies outside"),
    "macho_segment_count": (lambda: macho(*[segment(0)] * 1000), "1000 segments"),
    "macho_names": (lambda: macho(symtab(N)), "overlaps"),
    "macho_object_names": (lambda: macho(symtab(N), kind=1), "overlaps"),
    "macho_sections": (lambda: macho(segment(10_000, LONG)), "overlaps"),
    "macho_slices": (lambda: universal(macho(symtab(1))), "slices overlap"),
    "macho_slice_of_no_kind": (mixed_slices, "no Mach-O header"),
    "elf_section_count": (lambda: elf(count=1 << 62), "cut short"),
    "elf_segment_count": (lambda: elf(data=bytes(56 * N), kind=3, segments=N), "program headers"),
    "elf_names": (
        lambda: elf([(2, len(LONG), 24 * N, 2), (3, 0, len(LONG), 0)], LONG + ELF_SYMBOLS),
        "overlaps",
    ),
    "elf_relocations": (
        lambda: elf([(2, 0, 0, 0), *[(4, 0, 24 * N, 0)] * 10_000], bytes(24 * N)),
        "overlaps",
    ),
    "pe_export_count": (lambda: pe(export_table(1, b"a\0", claimed=MOST)), "lies outside"),
    "pe_names": (lambda: pe(export_table(N, LONG)), "overlaps"),
    "coff_names": (lambda: coff(N), "overlaps"),
    "archive_index_count": (lambda: archive((b"/", b"\xff" * 8)), "lies outside"),
    "thin_archive_index_cut_short": (
        lambda: archive((b"__.SYMDEF", BSD_INDEX)).replace(b"<arch>", b"<thin>")[:73],
        "lies outside",
    ),
    "archive_index_names": (lambda: archive((b"__.SYMDEF", BSD_INDEX)), "overlaps"),
}


@pytest.mark.parametrize("kind", REFUSED)
def test_it_is_refused_promptly(bounded, kind):
    make, cause = REFUSED[kind]

    with pytest.raises(MalformedBinary, match=cause):
        bounded(read_contents, make())


def test_many_sections_do_not_slow_each_look_up(bounded):
    (image,) = bounded(read_images, pe(export_table(20_000, b"f\0"), sections=20_000))

    assert list(image.exports) == [b"f"]


def test_members_that_share_an_endless_name(survives):
    survives("archives", archive((b"//", LONG[:-1]), *[(b"/0", b"")] * 10_000))


def test_a_ring_of_reexported_libraries_defines_nothing(macos, bounded):
    first = macos.library("pkg/liba.dylib", "EXPORT int f(void) { return 1; }")
    module = macos.extension("pkg._ext", "CALLS(f)", needs=[first], rpath="@loader_path")
    ring = [macos.library("pkg/liba.dylib")]
    for name in ("libb", "liba"):
        flags = ["-reexport_library", ring[-1].path, "-rpath", ring[-1].path.parent]
        flags += ["-rpath", ring[0].path.parent]
        ring.append(macos.library(f"pkg/{name}.dylib", rpath="@loader_path", flags=flags))

    report = bounded(symscope.check, macos.wheel("pkg", module, *ring[1:]))

    assert "missing-symbol" in {finding.rule for finding in report.findings}


def test_one_name_cannot_be_defined_endlessly(linux):
    names = [f"name_{number:03}" for number in range(300)]
    built = linux.library("a.so", "".join(f"EXPORT int {name};" for name in names))

    with pytest.raises(MalformedBinary, match="defined over 256 times"):
        read_images(re.sub(rb"name_\d{3}", b"name_000", built.content))
