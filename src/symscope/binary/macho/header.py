"""The slices of a file, and the header and load commands of one slice."""

from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

from symscope.binary.macho import constants as c
from symscope.binary.model import Need, text
from symscope.binary.source import ByteOrder, MalformedBinary, Source

# Java's class files share the universal magic. Their version, read as a count, is at least 45.
_MOST_SLICES = 30
_MOST_SEGMENTS = 255  # as in dyld
_THIN_MAGICS: dict[bytes, tuple[ByteOrder, bool]] = {
    c.MH_MAGIC.to_bytes(4, "little"): ("<", False),
    c.MH_MAGIC.to_bytes(4, "big"): (">", False),
    c.MH_MAGIC_64.to_bytes(4, "little"): ("<", True),
    c.MH_MAGIC_64.to_bytes(4, "big"): (">", True),
}
DYLIB_COMMANDS = {
    c.LC_LOAD_DYLIB: 0,
    c.LC_LOAD_WEAK_DYLIB: c.DYLIB_USE_WEAK_LINK,
    c.LC_REEXPORT_DYLIB: c.DYLIB_USE_REEXPORT,
    c.LC_LOAD_UPWARD_DYLIB: c.DYLIB_USE_UPWARD,
}


def is_thin(head: bytes) -> bool:
    return head[:4] in _THIN_MAGICS


def is_universal(head: bytes) -> bool:
    is_fat = head[:4] in (c.FAT_MAGIC, c.FAT_MAGIC_64)
    return is_fat and int.from_bytes(head[4:8], "big") <= _MOST_SLICES


def _architecture(cpu: int, subtype: int) -> str:
    family = c.CPU_TYPES.get(cpu, f"cpu {cpu:#x}")
    return c.CPU_SUBTYPES.get((family, subtype & 0xFFFFFF), family)


def slice_places(source: Source) -> list[tuple[str, tuple[int, int]]]:
    """The architecture, offset and size of each slice of a universal file."""
    head = source.read(0, 8, "the Mach-O header")
    layout = "IIQQ8x" if head.startswith(c.FAT_MAGIC_64) else "IIII4x"
    count = int.from_bytes(head[4:], "big")
    rows = list(source.with_order(">").records(layout, 8, count, "the table of slices"))
    for _, _, offset, size in rows:
        source.require(offset, size, "a slice")
    if sum(row[3] for row in rows) > source.size:
        raise MalformedBinary("the slices overlap")
    return [(_architecture(cpu, subtype), (offset, size)) for cpu, subtype, offset, size in rows]


def slices(source: Source) -> list[Source]:
    if not is_universal(source.read(0, 8, "the Mach-O header")):
        return [source]
    return [source.window(*place, "a slice") for _, place in slice_places(source)]


class Section(NamedTuple):
    name: str
    segment: str
    address: int
    size: int
    offset: int
    flags: int
    writable: bool
    relocations: tuple[int, int]
    first_indirect: int  # of its slots, in the indirect symbol table


class Segment(NamedTuple):
    name: str
    address: int
    offset: int
    file_size: int
    sections: list[Section]
    size: int  # in memory
    access: int  # the VM_PROT bits that it starts with
    flags: int


class MachFile:
    def __init__(self, source: Source) -> None:
        magic = source.read(0, 4, "the Mach-O header")
        if magic not in _THIN_MAGICS:
            raise MalformedBinary("a slice has no Mach-O header")
        order, self.is_64 = _THIN_MAGICS[magic]
        self.source = source.with_order(order)
        cpu, subtype, kind, count, size, flags = self.source.unpack("6I", 4, "the Mach-O header")
        self.arch = _architecture(cpu, subtype)
        self.is_host_code = cpu in c.CPU_TYPES
        self.type: int = kind
        self.flags: int = flags
        self._count: int = count
        self._size: int = size
        self.header_size: int = (32 if self.is_64 else 28) + size  # with the load commands

    @cached_property
    def commands(self) -> list[tuple[int, Source]]:
        table = self.source.window(32 if self.is_64 else 28, self._size, "the load commands")
        found, offset = [], 0
        for _ in range(self._count):
            kind, size = table.unpack("II", offset, "a load command")
            if size < 8:
                raise MalformedBinary(f"a load command claims to be {size} bytes long")
            found.append((kind, table.window(offset, size, "a load command")))
            offset += size
        return found

    def all(self, *kinds: int) -> Iterator[Source]:
        return (body for kind, body in self.commands if kind in kinds)

    def first(self, *kinds: int) -> Source | None:
        return next(self.all(*kinds), None)

    def strings(self, kind: int) -> list[str]:
        """The name or path of each command of this kind."""
        return [_command_string(body) for body in self.all(kind)]

    def linkedit(self, kind: int, what: str) -> Source | None:
        body = self.first(kind)
        if body is None:
            return None
        offset, size = body.unpack("II", 8, what)
        return self.source.window(offset, size, what)

    def needs(self) -> Iterator[Need]:
        for kind, body in self.commands:
            if kind not in DYLIB_COMMANDS:
                continue
            flags = DYLIB_COMMANDS[kind]
            if body.unpack("II", 8, "a dylib command") == (28, c.DYLIB_USE_MARKER):
                flags |= body.integer("I", 24, "a dylib command")
            reexported = bool(flags & c.DYLIB_USE_REEXPORT)
            yield Need(
                _command_string(body),
                optional=bool(flags & c.DYLIB_USE_WEAK_LINK) and not reexported,
                delayed=bool(flags & c.DYLIB_USE_DELAYED_INIT),
                reexported=reexported,
                upward=bool(flags & c.DYLIB_USE_UPWARD),
            )

    @cached_property
    def segments(self) -> list[Segment]:
        word, start, tail = ("Q", 72, 8) if self.is_64 else ("I", 56, 4)
        found = []
        for body in self.all(c.LC_SEGMENT_64 if self.is_64 else c.LC_SEGMENT):
            what = "a segment command"
            fields = body.unpack(f"16s4{word}4I", 8, what)
            name, address, size, offset, file_size, _, access, count, flags = fields
            writable = bool(access & c.VM_PROT_WRITE)
            sections = [
                Section(_fixed(r[0]), _fixed(r[1]), r[2], r[3], r[4], r[8], writable, r[6:8], r[9])
                for r in body.records(f"16s16s2{word}6I{tail}x", start, count, what)
            ]
            found.append(
                Segment(_fixed(name), address, offset, file_size, sections, size, access, flags)
            )
        if len(found) > _MOST_SEGMENTS:
            raise MalformedBinary(f"it has {len(found)} segments, more than {_MOST_SEGMENTS}")
        return found

    @cached_property
    def sections(self) -> list[Section]:
        return [section for segment in self.segments for section in segment.sections]

    @cached_property
    def base_address(self) -> int:
        return next((s.address for s in self.segments if s.name == "__TEXT"), 0)

    def offset_of(self, address: int, what: str) -> int:
        for segment in self.segments:
            if 0 <= address - segment.address < segment.file_size:
                return segment.offset + address - segment.address
        raise MalformedBinary(f"{what} is at {address:#x}, which no segment maps")


def build_version(
    file: MachFile,
) -> tuple[str | None, tuple[int, int] | None, tuple[int, int] | None]:
    """The system that a file is for, its oldest release, and the release of the SDK."""
    what = "the build version"
    builds = [body.unpack("3I", 8, what) for body in file.all(c.LC_BUILD_VERSION)]
    for platform, command in ((1, c.LC_VERSION_MIN_MACOSX), (2, c.LC_VERSION_MIN_IPHONEOS)):
        builds += [(platform, *body.unpack("II", 8, what)) for body in file.all(command)]
    if not builds:
        return None, None, None
    # A library for both macOS and Mac Catalyst has two, and macOS is platform 1.
    platform, minimum, sdk = min(builds)
    name = c.PLATFORMS.get(platform, f"Apple platform {platform}")
    return name, (minimum >> 16, minimum >> 8 & 0xFF), (sdk >> 16, sdk >> 8 & 0xFF)


def linker_version(file: MachFile) -> tuple[int, int] | None:
    """Of Apple's ld, if that made the file and said so."""
    what = "the build version"
    for body in file.all(c.LC_BUILD_VERSION):
        count = min(body.integer("I", 20, what), (body.size - 24) // 8)
        for tool, version in body.records("II", 24, count, what):
            if tool == c.TOOL_LD:
                return version >> 16, version >> 8 & 0xFF
    return None


def _command_string(body: Source) -> str:
    what = "the name in a load command"
    offset = body.integer("I", 8, what)
    return _fixed(body.read(offset, body.size - offset, what))


def _fixed(field: bytes) -> str:
    return text(field.partition(b"\0")[0])
