"""`ar` archives: GNU, BSD, thin and Microsoft's."""

from symscope.binary.linkable import Archive, Member
from symscope.binary.model import text
from symscope.binary.source import Buffer, MalformedBinary, Source, strings_at

MAGIC, THIN_MAGIC = b"!<arch>\n", b"!<thin>\n"

_INDEX = "the archive's index"
_HEADER_SIZE = 60
_LONGEST_NAME = 4096
_GNU_INDEXES = {b"/": "I", b"/SYM64/": "Q"}
_BSD_INDEXES = {
    b"__.SYMDEF": "I",
    b"__.SYMDEF SORTED": "I",
    b"__.SYMDEF_64": "Q",
    b"__.SYMDEF_64 SORTED": "Q",
}


def read_archive(content: Buffer, start: int = 0, size: int | None = None) -> Archive:
    """Offsets of members count from the start of `content`, also inside a universal file."""
    end = len(content) if size is None else start + size
    is_thin = content[start : start + 8] == THIN_MAGIC
    members: list[Member] = []
    positions: dict[int, int] = {}
    long_names, entries, has_gnu_tables = b"", None, False
    offset = start + 8
    while offset + 1 < end:
        header = content[offset : offset + _HEADER_SIZE]
        if header[58:] != b"`\n" or not header[48:58].strip().isdigit():
            raise MalformedBinary(f"the archive has no valid member header at byte {offset}")
        name, body, length = header[:16].rstrip(), offset + _HEADER_SIZE, int(header[48:58])
        is_special = name[:1] == b"/" and not name[1:2].isdigit()
        has_gnu_tables |= is_special
        after = body if is_thin and not is_special else body + length
        if after > end:
            raise MalformedBinary(f"the archive is cut short in the member at byte {offset}")
        if name[:3] == b"#1/" and name[3:].isdigit():
            taken = min(int(name[3:]), length)
            name, body, length = (
                content[body : body + taken].rstrip(b"\0"),
                body + taken,
                length - taken,
            )
        if name in _BSD_INDEXES:
            entries = _bsd_index(Source(content).window(body, length, _INDEX), _BSD_INDEXES[name])
        elif name == b"//":
            long_names = content[body:after].replace(b"\0", b"\n")
        elif not is_special:
            positions[offset - start] = len(members)
            members.append(Member(text(_member_name(name, long_names)), body, length))
        elif name in _GNU_INDEXES and entries is None:  # Microsoft adds a second, sorted one
            entries = _gnu_index(
                Source(content, ">").window(body, length, _INDEX), _GNU_INDEXES[name]
            )
        offset = after + (after - start) % 2
    try:
        index = None if entries is None else [(name, positions[at]) for name, at in entries]
    except KeyError:
        raise MalformedBinary("the archive's index points to no member") from None
    return Archive(members, index, is_thin, has_gnu_tables)


def _member_name(name: bytes, long_names: bytes) -> bytes:
    if name[:1] == b"/" and name[1:].isdigit():
        start = int(name[1:])
        name = long_names[start : start + _LONGEST_NAME].partition(b"\n")[0]
    return name.removesuffix(b"/")


def _gnu_index(table: Source, word: str) -> list[tuple[bytes, int]]:
    what, width = _INDEX, 4 if word == "I" else 8
    count = table.integer(word, 0, what)
    offsets = table.integers(word, width, count, what)
    start = width * (count + 1)
    names = table.read(start, table.size - start, what).split(b"\0")
    if len(names) < count:
        raise MalformedBinary(f"{what} has fewer names than entries")
    return list(zip(names, offsets, strict=False))


def _bsd_index(table: Source, word: str) -> list[tuple[bytes, int]]:
    what, width = _INDEX, 4 if word == "I" else 8
    size = table.integer(word, 0, what)
    pairs = table.integers(word, width, size // width // 2 * 2, what)
    strings = table.read(2 * width + size, table.integer(word, width + size, what), what)
    return list(zip(strings_at(strings + b"\0", pairs[::2], what), pairs[1::2], strict=True))
