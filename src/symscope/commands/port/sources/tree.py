"""The build files of a folder or an sdist. Nothing is extracted, and no link is followed."""

import lzma
import os
import posixpath
import re
import stat
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path

from symscope.commands.port.sources.c_code import CODE_FILE, worth_keeping
from symscope.errors import InputError
from symscope.files.overwrites import reads
from symscope.findings.wording import printable

SDIST_SUFFIXES = (".tar.gz", ".tgz", ".tar.bz2", ".tar.xz", ".zip")

MOST_MEMBERS = 500_000
LARGEST_FILE = 4 << 20
MOST_KEPT = 256 << 20
MOST_UNPACKED = 8 << 30  # a tar file is inflated whole, even for the members that are skipped

_BUILD_FILE = re.compile(
    r"(\.(py|cmake|toml|cfg|txt|in|pip)|(^|/)(PKG-INFO|VERSION|meson\.(build|options)"
    r"|Cargo\.lock|CMakePresets\.json|\.gitmodules))$"
)
# RuntimeError is zipfile's word for an encrypted member or an unknown compression.
_DAMAGE = (
    OSError,
    EOFError,
    ValueError,
    RuntimeError,
    tarfile.TarError,
    zipfile.BadZipFile,
    zlib.error,
    lzma.LZMAError,
)


@dataclass(frozen=True)
class SourceTree:
    origin: Path
    name: str  # of the folder, or of the sdist's top folder
    paths: frozenset[str]  # every regular file, relative and with forward slashes
    _content: Callable[[str], bytes | None]

    def read(self, path: str) -> str | None:
        """A build file's text; None if it is absent, too large, unreadable or of another kind."""
        if path not in self.paths or not _BUILD_FILE.search(path):
            return None
        data = self._content(path)
        return None if data is None else data.decode("utf-8-sig", "replace")

    @cached_property
    def code(self) -> dict[str, str]:
        """The C, Cython and Rust that has to do with Python. Of generated C, only the heading."""
        paths = sorted(filter(CODE_FILE.search, self.paths))
        kept = ((path, self._content(path)) for path in paths)
        return {path: data.decode("latin-1") for path, data in kept if data}

    @cached_property
    def folders(self) -> frozenset[str]:
        found: set[str] = set()
        for path in self.paths:
            while (path := posixpath.dirname(path)) and path not in found:
                found.add(path)
        return frozenset(found)


def open_source(path: Path) -> SourceTree:
    try:
        if path.is_dir():
            paths = frozenset(_walk(path))
            return SourceTree(path, path.resolve().name, paths, partial(_read_file, path))
        if not path.exists():
            raise _refusal(path, "no such file or folder")
        if not path.is_file() or not path.name.lower().endswith(SDIST_SUFFIXES):
            raise _refusal(path, f"not a folder or an sdist ({', '.join(SDIST_SUFFIXES)})")
        is_zip = path.suffix.lower() == ".zip"
        return _from_members(path, _zip_members(path) if is_zip else _tar_members(path))
    except _DAMAGE as error:
        cause = str(error).partition("\n")[0].rstrip(":")
        raise _refusal(path, f"cannot be read: {cause}") from error


def _refusal(path: Path, cause: str) -> InputError:
    return InputError(printable(f"{path}: {cause}"))


def _walk(root: Path) -> Iterator[str]:
    pending, seen = [""], 0
    while pending:
        folder = pending.pop()
        try:
            entries = list(os.scandir(root / folder))
        except OSError:
            if not folder:
                raise
            continue
        # An environment inside a checkout is no part of the source.
        if folder and any(entry.name in ("pyvenv.cfg", "conda-meta") for entry in entries):
            continue
        seen += len(entries)
        if seen > MOST_MEMBERS:
            raise _refusal(root, f"holds more than {MOST_MEMBERS:,} files")
        for entry in entries:
            if entry.is_file(follow_symlinks=False):
                yield folder + entry.name
            elif entry.is_dir(follow_symlinks=False) and entry.name not in (".git", "node_modules"):
                pending.append(f"{folder}{entry.name}/")


def _read_file(root: Path, path: str) -> bytes | None:
    reads(root / path)
    try:
        with (root / path).open("rb") as file:
            data = file.read(LARGEST_FILE + 1)
    except OSError:
        return None
    return _kept(path, data)


def _kept(name: str, start: bytes) -> bytes | None:
    """`start` is the file's content, up to a byte more than is allowed."""
    data = worth_keeping(start) if CODE_FILE.search(name) else start
    return data if data is not None and len(data) <= LARGEST_FILE else None


# A member's name, whether it is a regular file, and its content if that is wanted.
_Member = tuple[str, bool, bytes | None]


def _is_wanted(name: str, size: int) -> bool:
    return bool(CODE_FILE.search(name) or (size <= LARGEST_FILE and _BUILD_FILE.search(name)))


def _tar_members(path: Path) -> Iterator[_Member]:
    with tarfile.open(path) as archive:
        for member in archive:
            if member.offset_data + member.size > MOST_UNPACKED:
                raise _refusal(path, f"unpacks to more than {MOST_UNPACKED >> 30} GiB")
            wanted = member.isfile() and _is_wanted(member.name, member.size)
            file = archive.extractfile(member) if wanted else None
            data = _kept(member.name, file.read(LARGEST_FILE + 1)) if file else None
            yield member.name, member.isfile(), data
        # The compressor's checksum comes after the last member.
        archive.fileobj.read(1 << 20)


def _zip_members(path: Path) -> Iterator[_Member]:
    with zipfile.ZipFile(path) as archive:
        for member in archive.infolist():
            kind = stat.S_IFMT(member.external_attr >> 16)
            is_file = not member.filename.endswith("/") and kind in (0, stat.S_IFREG)
            data = None
            if is_file and _is_wanted(member.filename, member.file_size):
                with archive.open(member) as file:
                    data = _kept(member.filename, file.read(LARGEST_FILE + 1))
            yield member.filename, is_file, data


def _from_members(path: Path, members: Iterable[_Member]) -> SourceTree:
    files: dict[str, bytes | None] = {}
    kept = 0
    for number, (name, is_file, data) in enumerate(members):
        kept += len(name) + len(data or b"")
        if number >= MOST_MEMBERS:
            raise _refusal(path, f"holds more than {MOST_MEMBERS:,} members")
        if kept > MOST_KEPT:
            raise _refusal(path, f"holds more than {MOST_KEPT >> 20} MiB of build files")
        name = posixpath.normpath(name)
        if is_file and not name.startswith(("/", "../")):
            files[name] = data
    if not files:
        raise _refusal(path, "holds no files")
    top = next(iter(files)).partition("/")[0]
    if all(name.startswith(f"{top}/") for name in files):
        files = {name[len(top) + 1 :]: data for name, data in files.items()}
    else:
        top = path.stem.removesuffix(".tar")
    return SourceTree(path, top, frozenset(files), files.get)
