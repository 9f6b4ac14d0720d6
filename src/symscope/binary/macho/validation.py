"""What dyld refuses in a header, after its mach_o/UnsafeHeader.cpp and mach_o/Policy.cpp.

Most checks apply only from some SDK on, so that old programs keep working.
"""

from collections import Counter
from collections.abc import Iterator
from itertools import combinations, pairwise

from symscope.binary.macho import constants as c
from symscope.binary.macho.header import DYLIB_COMMANDS, MachFile, Segment
from symscope.binary.model import HeaderFault

_Sdk = tuple[int, int]
_Faults = Iterator[tuple[HeaderFault, str]]

_KNOWN_REQUIRED = {*DYLIB_COMMANDS, c.LC_RPATH, c.LC_DYLD_INFO_ONLY, c.LC_MAIN}
_KNOWN_REQUIRED |= {c.LC_DYLD_EXPORTS_TRIE, c.LC_DYLD_CHAINED_FIXUPS, c.LC_FILESET_ENTRY}
_SIZES = {
    c.LC_SYMTAB: 24,
    c.LC_DYSYMTAB: 80,
    c.LC_UUID: 24,
    c.LC_MAIN: 24,
    **dict.fromkeys((c.LC_DYLD_INFO, c.LC_DYLD_INFO_ONLY), 48),
    **dict.fromkeys((c.LC_DYLD_EXPORTS_TRIE, c.LC_DYLD_CHAINED_FIXUPS, c.LC_FUNCTION_STARTS), 16),
    **dict.fromkeys((c.LC_VERSION_MIN_MACOSX, c.LC_SEGMENT_SPLIT_INFO), 16),
}
_READ, _WRITE, _EXECUTE = 1, 2, 4
# macOS 26's SDK. dyld takes the numbers that Apple skipped, 16 to 25, for it too.
_SDK_26 = (16, 0)
_SDK_OF_KNOWN_DYLD = (26, 99)


def header_faults(file: MachFile, sdk: _Sdk | None) -> tuple[tuple[HeaderFault, str], ...]:
    """The first fault of each kind, in words close to dyld's."""
    sdk = sdk or ((11, 0) if file.arch == "arm64" else (10, 5))  # dyld's own guess
    found: dict[HeaderFault, str] = {}
    for faults in (_commands(file, sdk), _permissions(file, sdk), _layout(file, sdk)):
        for kind, detail in faults:
            found.setdefault(kind, detail)
    return tuple(found.items())


def _commands(file: MachFile, sdk: _Sdk) -> _Faults:
    counts = Counter(kind for kind, _ in file.commands)
    for kind, body in file.commands:
        # A later SDK may come with commands that a later dyld knows.
        if kind & c.LC_REQ_DYLD and kind not in _KNOWN_REQUIRED and sdk <= _SDK_OF_KNOWN_DYLD:
            yield HeaderFault.COMMANDS, f"unknown required load command {kind:#010x}"
        if body.size != _SIZES.get(kind, body.size):
            yield HeaderFault.COMMANDS, f"load command {kind:#x} has the wrong size"
    if counts[c.LC_UUID] > 1:
        yield HeaderFault.COMMANDS, "too many LC_UUID load commands"
    if counts[c.LC_ID_DYLIB] > 1:
        yield HeaderFault.COMMANDS, "multiple LC_ID_DYLIB found"
    elif file.type == c.MH_DYLIB and not counts[c.LC_ID_DYLIB]:
        yield HeaderFault.COMMANDS, "MH_DYLIB is missing LC_ID_DYLIB"
    elif file.type != c.MH_DYLIB and counts[c.LC_ID_DYLIB]:
        yield HeaderFault.COMMANDS, "LC_ID_DYLIB found in non-MH_DYLIB"
    if not counts[c.LC_UUID] and sdk >= _unless_program(file, (12, 0)):
        yield HeaderFault.NO_UUID, ""
    is_system = any(n.startswith("/usr/lib/system/") for n in file.strings(c.LC_ID_DYLIB))
    if sdk >= (15, 4) and counts.keys().isdisjoint(DYLIB_COMMANDS) and not is_system:
        yield HeaderFault.NO_LIBRARY, ""


def _permissions(file: MachFile, sdk: _Sdk) -> _Faults:
    wanted = {
        "__TEXT": ((10, 15), _READ | _EXECUTE, "r-x"),
        "__LINKEDIT": (_unless_program(file, (10, 11)), _READ, "r--"),
        "__DATA": (_SDK_26, _READ | _WRITE, "rw-"),
        "__DATA_CONST": (_SDK_26, _READ | _WRITE, "rw-"),
    }
    split = file.first(c.LC_SEGMENT_SPLIT_INFO)
    is_for_cache = file.type == c.MH_DYLIB and split and split.integer("I", 12, "a load command")
    for segment in filter(_is_mapped, file.segments):
        since, access, spelt = wanted.get(segment.name, ((0, 0), segment.access & 7, "rwx or less"))
        if segment.access != (access if sdk >= since else segment.access & 7):
            yield HeaderFault.PERMISSIONS, f"{segment.name} segment permissions is not '{spelt}'"
        is_unprotected = segment.name == "__DATA_CONST" and not segment.flags & c.SG_READ_ONLY
        if is_unprotected and sdk >= _SDK_26 and not is_for_cache:
            yield HeaderFault.PERMISSIONS, "__DATA_CONST segment missing SG_READ_ONLY flag"


def _layout(file: MachFile, sdk: _Sdk) -> _Faults:
    return ((HeaderFault.SEGMENTS, detail) for detail in _layout_faults(file, sdk))


def _layout_faults(file: MachFile, sdk: _Sdk) -> Iterator[str]:
    segments = file.segments
    for segment in filter(_is_mapped, segments):
        if segment.file_size > segment.size:
            yield f"segment '{segment.name}' filesize exceeds vmsize"
        end = segment.address + segment.size
        for section in segment.sections:
            is_beyond = sdk >= (11, 0) and section.address + section.size > end
            if section.address < segment.address or is_beyond:
                yield f"section '{section.name}' is outside segment '{segment.name}'"
    text = next((segment for segment in segments if segment.name == "__TEXT"), None)
    if text is None:
        yield "missing __TEXT segment"
    elif text.offset:
        yield "__TEXT segment fileoffset is not zero"
    elif min(text.file_size, text.size) < file.header_size:
        yield "load commands do not fit in __TEXT segment"
    for a, b in combinations(segments, 2):
        if a.address < b.address + b.size and b.address < a.address + a.size:
            yield f"vm range of segment '{a.name}' overlaps segment '{b.name}'"
        if a.offset < b.offset + b.file_size and b.offset < a.offset + a.file_size:
            yield f"file range of segment '{a.name}' overlaps segment '{b.name}'"
        if a.name == b.name and sdk >= _SDK_26:
            yield f"duplicate segment name '{a.name}'"
    # dyld leaves the last segment out, and lets Intel programs at a fixed address off lightly.
    is_fixed = file.type == c.MH_EXECUTE and file.arch == "x86_64" and not file.flags & c.MH_PIE
    for a, b in pairwise(segments[:-1]) if sdk >= _unless_program(file, (10, 15)) else ():
        if b.offset < a.offset and b.file_size:
            yield f"segment '{a.name}' file offset out of order"
        if b.address < a.address and not is_fixed:
            yield f"segment '{b.name}' vm address out of order"


def _is_mapped(segment: Segment) -> bool:
    """Go's __DWARF, for one, is only in the file."""
    return bool(segment.size or segment.access or not segment.file_size)


def _unless_program(file: MachFile, sdk: _Sdk) -> _Sdk:
    """dyld did not validate programs before macOS 26."""
    return _SDK_26 if file.type == c.MH_EXECUTE else sdk
