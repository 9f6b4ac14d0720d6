"""The files that links read. Each is read once, and an archive's members only when needed."""

import mmap
import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from symscope.binary.linkable import Archive, Linkage, ObjectFile
from symscope.binary.macho.stub import is_stub, read_stub
from symscope.binary.model import Format, Image, Kind
from symscope.binary.read import read_images
from symscope.binary.read_linkable import may_be_object, read_linkables, read_object
from symscope.binary.source import Buffer, MalformedBinary
from symscope.files.overwrites import reads

_LARGEST_IN_MEMORY = 1 << 20
_LARGEST_TEXT = 32 << 20


class StaticLibrary:
    def __init__(self, path: Path, content: Buffer, archive: Archive) -> None:
        self._path = path
        self._content = content
        self._archive = archive
        self._objects: dict[int, ObjectFile] = {}
        self.members = archive.members
        self.is_thin, self.has_gnu_tables = archive.is_thin, archive.has_gnu_tables
        self.has_index = archive.index is not None

    def object(self, position: int) -> ObjectFile:
        """Read a member; one that is no object defines nothing. Raises MalformedBinary."""
        if position not in self._objects:
            name, offset, size = self.members[position]
            try:
                if self._archive.is_thin:
                    data = bytes(_content_of(self._path.parent / name))
                else:
                    data = self._content[offset : offset + size]
                found = read_object(data) or ObjectFile(None, None)
            except (MalformedBinary, OSError) as error:
                raise MalformedBinary(f"{self._path.name}({name}): {error}") from None
            if found.is_lto:
                found.defined = self._indexed_names.get(position, {})
            self._objects[position] = found
        return self._objects[position]

    def objects(self) -> Iterator[ObjectFile]:
        return map(self.object, range(len(self.members)))

    @cached_property
    def other_files(self) -> list[str]:
        """The members that are no objects, by their first bytes."""
        heads = ((m.name, self._content[m.offset : m.offset + 32]) for m in self.members)
        return [] if self.is_thin else [name for name, head in heads if not may_be_object(head)]

    @cached_property
    def _indexed_names(self) -> dict[int, dict[bytes, int]]:
        """Each member's names in the index.

        It doesn't mark weak ones, so none counts as a duplicate.
        """
        found: dict[int, dict[bytes, int]] = {}
        for name, position in self._archive.index or ():
            found.setdefault(position, {})[name] = Linkage.SHAREABLE
        return found

    @cached_property
    def index(self) -> Sequence[tuple[bytes, int]]:
        if self._archive.index is None:
            return [(name, at) for at, found in enumerate(self.objects()) for name in found.defined]
        if self.sample and self.sample.format is Format.ELF:  # `name@@VERSION` defines `name`
            return [(name.partition(b"@@")[0], at) for name, at in self._archive.index]
        return self._archive.index

    @cached_property
    def definers(self) -> dict[bytes, int]:
        """The first member that defines each name."""
        return dict(reversed(self.index))

    @cached_property
    def sample(self) -> ObjectFile | None:
        """A member that shows what the archive is for."""
        return next((found for found in self.objects() if found.arch), None)


@dataclass(frozen=True, eq=False)
class SharedLibrary:
    image: Image
    # It re-exports libraries that are not at hand, so it has more names than these.
    is_open_ended: bool = False


@dataclass(frozen=True, eq=False)
class Script:
    text: str


Content = ObjectFile | StaticLibrary | SharedLibrary | Script


class Files:
    def __init__(self) -> None:
        self._slices: dict[Path, dict[str | None, Content]] = {}

    def read(self, path: Path, arch: str | None) -> Content:
        """The slice for an architecture, else any. Raises MalformedBinary and OSError."""
        if path not in self._slices:
            self._slices[path] = _read(path)
        slices = self._slices[path]
        found = slices.get(arch) or next(iter(slices.values()))
        if isinstance(found, Script) and is_stub(found.text[:64].encode()):
            found = slices[arch] = SharedLibrary(*read_stub(found.text, arch or "arm64"))
        return found


def _content_of(path: Path) -> Buffer:
    if not os.path.isfile(path):
        raise FileNotFoundError(f"{path} is not a file")
    reads(path)
    with path.open("rb") as stream:
        if os.fstat(stream.fileno()).st_size <= _LARGEST_IN_MEMORY:
            return stream.read()
        return mmap.mmap(stream.fileno(), 0, access=mmap.ACCESS_READ)


def _read(path: Path) -> dict[str | None, Content]:
    content = _content_of(path)
    found: dict[str | None, Content] = {
        arch: StaticLibrary(path, content, read) if isinstance(read, Archive) else read
        for arch, read in read_linkables(content).items()
    }
    if not found:
        images = [image for image in read_images(content) if image.kind is not Kind.INERT]
        found = {
            image.arch: SharedLibrary(image, any(n.reexported for n in image.needs))
            for image in images
        }
    if found:
        return found
    if not content or len(content) > _LARGEST_TEXT or b"\0" in content[:512]:
        raise MalformedBinary(
            "it is no object, archive, library or linker script" if content else "it is empty"
        )
    return {None: Script(content[:].decode("utf-8-sig", "replace"))}
