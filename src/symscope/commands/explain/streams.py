"""A log as it was saved or piped, to chunks of UTF-8."""

import codecs
import gzip
import json
import os
import re
import shutil
import sys
import tempfile
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import IO, NamedTuple, cast

from symscope.errors import InputError
from symscope.files.overwrites import reads

CHUNK = 1 << 20
LARGEST = 8 << 30
_MOST_MEMBERS = 20_000
_DAMAGE = (OSError, EOFError, zlib.error, zipfile.BadZipFile, RuntimeError)


class Unreadable(Exception):
    """One log, or the rest of it, cannot be read."""


class Stream(NamedTuple):
    name: str
    chunks: Iterator[bytes]  # may raise Unreadable


def streams_of(target: str) -> Iterator[Stream]:
    """The logs in a file, gzip, zip, folder or `-`. Read each before asking for the next."""
    if target != "-" and os.path.isdir(target):
        files = {p.relative_to(target).as_posix(): p for p in Path(target).rglob("*")}
        reads(*files.values())
        for name in _whole_logs([name for name, path in files.items() if path.is_file()], target):
            yield Stream(name, _file_chunks(files[name]))
        return
    reads("/dev/stdin" if target == "-" else target)
    name = "standard input" if target == "-" else target
    with ExitStack() as stack:
        try:
            raw = sys.stdin.buffer if target == "-" else stack.enter_context(open(target, "rb"))
        except OSError as error:
            raise InputError(f"{name}: {error.strerror}") from None
        head = raw.read(4)
        if head != b"PK\3\4":
            yield Stream(name, _chunks(cast(IO[bytes], _PeekedStream(head, raw))))
            return
        if not raw.seekable():
            spool = stack.enter_context(tempfile.TemporaryFile())
            spool.write(head)
            shutil.copyfileobj(raw, spool)
            raw = spool
        yield from _members(raw, name)


class _PeekedStream:
    """A pipe whose first bytes were already taken."""

    def __init__(self, head: bytes, rest: IO[bytes]) -> None:
        self._head, self._rest = head, rest

    def read(self, size: int) -> bytes:
        head, self._head = self._head[:size], self._head[size:]
        return head + self._rest.read(size - len(head))


def _members(raw: IO[bytes], name: str) -> Iterator[Stream]:
    try:
        archive = zipfile.ZipFile(raw)
    except (*_DAMAGE, ValueError) as error:
        raise InputError(f"{name}: the zip is damaged or cut short ({error})") from None
    if any(member.endswith(".dist-info/WHEEL") for member in archive.namelist()):
        raise InputError(f"{name}: it is a wheel, not a log; give wheels with --with")
    if sum(member.file_size for member in archive.infolist()) > LARGEST:
        raise InputError(f"{name}: it holds more than {LARGEST >> 30} GiB")
    for member in _whole_logs([m.filename for m in archive.infolist() if m.file_size], name):
        yield Stream(member, _member_chunks(archive, member))


def _whole_logs(names: list[str], container: str) -> list[str]:
    """The logs to read, in order, without the copies by step that GitHub keeps in `job/`."""
    if not 0 < len(names) <= _MOST_MEMBERS:
        raise InputError(f"{container}: it must hold between 1 and {_MOST_MEMBERS:,} files")
    jobs = {match[1] for name in names if (match := re.fullmatch(r"\d+_([^/]+)[.]txt", name))}
    names = [name for name in names if name.rpartition("/")[0] not in jobs]
    names = [name for name in names if not re.search(r"(^|/)([.]|__MACOSX/)", name)]
    return sorted(names, key=lambda name: re.sub(r"\d+", lambda n: n[0].zfill(12), name))


def _member_chunks(archive: zipfile.ZipFile, member: str) -> Iterator[bytes]:
    try:
        with archive.open(member) as raw:
            yield from _chunks(raw)
    except _DAMAGE as error:
        raise Unreadable(str(error)) from None


def _file_chunks(path: Path) -> Iterator[bytes]:
    try:
        with path.open("rb") as raw:
            yield from _chunks(raw)
    except OSError as error:
        raise Unreadable(error.strerror) from None


def _chunks(raw: IO[bytes]) -> Iterator[bytes]:
    try:
        head = raw.read(2)
        whole = cast(IO[bytes], _PeekedStream(head, raw))
        # read1 hands over what was inflated before a cut-off end.
        read = gzip.GzipFile(fileobj=whole, mode="rb").read1 if head == b"\x1f\x8b" else whole.read
        yield from _as_utf8(iter(lambda: read(CHUNK), b""))
    except _DAMAGE as error:
        raise Unreadable(f"it is damaged or cut short ({error})") from None


def _as_utf8(chunks: Iterator[bytes]) -> Iterator[bytes]:
    chunk = next(chunks, b"")
    if not chunk:
        raise Unreadable("it is empty")
    encoding = json.detect_encoding(chunk)
    decoder = codecs.getincrementaldecoder(encoding)("replace")
    size = 0
    while chunk:
        text = chunk if encoding == "utf-8" else decoder.decode(chunk).encode()
        if not size and len(re.findall(rb"[\0-\6\x10-\x1a]", text[:512])) > 4:
            raise Unreadable("it is not text, a gzip or a zip")
        size += len(chunk)
        if size > LARGEST:
            raise Unreadable(f"it is longer than {LARGEST >> 30} GiB")
        yield text
        chunk = next(chunks, b"")
