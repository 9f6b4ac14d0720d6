"""How large an archive may be. Each limit is far above real ones; docs/limits.md lists them."""

from io import BufferedReader
from operator import attrgetter
from pathlib import Path
from zipfile import ZIP_BZIP2, ZIP_LZMA, BadZipFile, ZipFile, ZipInfo

from symscope.inputs.install.files import LOCAL_HEADER, seek_compressed

MOST_MEMBERS = 250_000
MOST_IN_LAYERS = 2_000_000
MOST_LAYERS = 500
LARGEST_DIRECTORY = 32 << 20
LARGEST_MEMBER = 8 << 30
LARGEST_TOTAL = 32 << 30
HIGHEST_RATIO = 100
# Small wheels may well be mostly zeros, and cost little.
RATIO_APPLIES_ABOVE = 256 << 20
DEEPEST_PATH = 48
LONGEST_NAME = 1024
LARGEST_METADATA = 16 << 20
LARGEST_TEXT = 128 << 20

_METADATA = (".dist-info/METADATA", ".dist-info/WHEEL", ".dist-info/entry_points.txt")
_START_UP = (".pth", ".start")
_CHUNK = 1 << 20


class OverLimit(Exception):
    def __init__(self, what: str, amount: int, limit: int, unit: str) -> None:
        super().__init__(f"{what} {amount:,} {unit}, over the limit of {limit:,}")


def hold(what: str, amount: int, limit: int, unit: str = "bytes") -> None:
    if amount > limit:
        raise OverLimit(what, amount, limit, unit)


class WheelFile(BufferedReader):
    """Refuses an oversized list of members, which zipfile reads in one piece as it opens a file."""

    is_opening = True

    def read(self, size: int | None = -1, /) -> bytes:
        if self.is_opening and size:
            hold("its list of members takes", size, LARGEST_DIRECTORY)
        return super().read(size)


def check_members(archive: ZipFile, path: Path, size: int) -> None:
    """Goes by the stated sizes, at which reading a member stops."""
    members = sorted(archive.infolist(), key=attrgetter("header_offset"))
    hold("it has", len(members), MOST_MEMBERS, "members")
    end = 0
    for member in members:
        check_member(member.filename, member.file_size)
        if member.header_offset < end:
            raise BadZipFile(f"member {member.filename} overlaps another, as in a zip bomb")
        end = member.header_offset + LOCAL_HEADER.size + member.compress_size
    check_total(sum(member.file_size for member in members), size)
    for member in members:
        if member.compress_type in (ZIP_BZIP2, ZIP_LZMA):
            _check_stated_size(member, path)


def check_total(unpacked: int, packed: int) -> None:
    hold("it unpacks to", unpacked, LARGEST_TOTAL)
    if unpacked > RATIO_APPLIES_ABOVE:
        hold("it unpacks to", unpacked // packed, HIGHEST_RATIO, "times its size")


def check_member(name: str, size: int) -> None:
    if len(name) > DEEPEST_PATH:
        hold("a member's name has", len(name), LONGEST_NAME, "characters")
        hold("a member lies", name.count("/") + name.count("\\"), DEEPEST_PATH, "folders deep")
    if size > LARGEST_METADATA:
        limit = LARGEST_MEMBER
        # Deeper down, .pth is a PyTorch checkpoint.
        if name.endswith(_METADATA) or ("/" not in name and name.endswith(_START_UP)):
            limit = LARGEST_METADATA
        elif ".dist-info/" in name or name.endswith(".py"):
            limit = LARGEST_TEXT
        hold(f"member {name} unpacks to", size, limit)


def _check_stated_size(member: ZipInfo, path: Path) -> None:
    """zipfile cannot stop these two methods midway, and 4 KiB of bzip2 can hold gigabytes."""
    import bz2  # hardly any wheel needs these, and some Pythons lack them
    import lzma

    with path.open("rb") as stream:
        seek_compressed(stream, member)
        decoder: bz2.BZ2Decompressor | lzma.LZMADecompressor = bz2.BZ2Decompressor()
        left, size = member.compress_size, 0
        if member.compress_type == ZIP_LZMA:
            decoder = lzma.LZMADecompressor(lzma.FORMAT_ALONE, memlimit=RATIO_APPLIES_ABOVE)
            decoder.decompress(stream.read(9)[4:] + b"\xff" * 8)  # its properties; length unknown
            left -= 9
        while not decoder.eof:
            data = stream.read(max(0, min(left, _CHUNK))) if decoder.needs_input else b""
            if decoder.needs_input and not data:
                break
            left -= len(data)
            size += len(decoder.decompress(data, _CHUNK))
            if size > member.file_size + _CHUNK:
                raise BadZipFile(f"member {member.filename} is larger than it says: a zip bomb")
    if size > RATIO_APPLIES_ABOVE:
        what = f"member {member.filename} unpacks to"
        hold(what, size // member.compress_size, HIGHEST_RATIO, "times its size")
