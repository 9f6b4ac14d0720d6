"""Wheels: their names, and their members at the places where pip would put them."""

import posixpath
from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from contextvars import ContextVar
from dataclasses import dataclass
from functools import cached_property
from io import FileIO
from pathlib import Path
from typing import TypeVar
from zipfile import ZipFile, ZipInfo

from packaging.tags import Tag
from packaging.utils import InvalidWheelFilename, parse_wheel_filename
from packaging.version import InvalidVersion

from symscope.errors import InputError
from symscope.inputs.install import limits
from symscope.inputs.install.distribution import Distribution
from symscope.inputs.install.files import READ_ERRORS, DiskFile, WheelMember, zip_errors
from symscope.inputs.install.layout import Layout
from symscope.inputs.install.record import recorded_in

_opened: ContextVar[ExitStack] = ContextVar("opened")
_never_closed = ExitStack()
_T = TypeVar("_T")


@contextmanager
def closing_wheels() -> Iterator[None]:
    """Close the wheels that are opened within, since Windows cannot delete an open file."""
    with ExitStack() as opened:
        token = _opened.set(opened)
        try:
            yield
        finally:
            _opened.reset(token)


def closed_with_wheels(opening: AbstractContextManager[_T]) -> _T:
    """Enter a context that lasts until `closing_wheels` ends, or else as long as the program."""
    return _opened.get(_never_closed).enter_context(opening)


class UnreadableWheel(InputError):
    def __init__(self, path: Path, cause: str) -> None:
        super().__init__(f"{path}: {cause}".replace("\n", "\\n"))  # a name must not fake a line
        self.path = path
        self.cause = cause


class ForeignWheel(InputError):
    """It is sound, but for none of the machines that are asked about."""

    def __init__(self, path: Path, reason: str) -> None:
        super().__init__(f"{path}: {reason}")
        self.path = path
        self.reason = reason


@dataclass(frozen=True)
class Wheel:
    path: Path
    name: str
    version: str
    tags: frozenset[Tag]
    companion: bool = False

    @classmethod
    def at(cls, path: Path, companion: bool = False) -> "Wheel":
        try:
            name, version, _, tags = parse_wheel_filename(path.name)
        except (InvalidWheelFilename, InvalidVersion) as error:
            raise UnreadableWheel(
                path, "the file is not named NAME-VERSION-PYTHON-ABI-PLATFORM.whl, as pip demands"
            ) from error
        return cls(path, name, str(version), tags, companion)

    @cached_property
    def archive(self) -> ZipFile:
        try:
            if self.path.exists() and not self.path.is_file():
                raise OSError("it is no regular file")  # a pipe would block for ever
            with zip_errors(), ExitStack() as unless_sound:
                file = unless_sound.enter_context(limits.WheelFile(FileIO(str(self.path))))
                archive = unless_sound.enter_context(ZipFile(file))
                file.is_opening = False
                limits.check_members(archive, self.path, self.path.stat().st_size)
                _opened.get(ExitStack()).enter_context(unless_sound.pop_all())
                return archive
        except READ_ERRORS as error:
            if isinstance(error.__cause__, limits.OverLimit):
                raise UnreadableWheel(self.path, str(error)) from None
            raise UnreadableWheel(self.path, f"not a readable zip archive ({error})") from error

    @cached_property
    def distribution(self) -> Distribution:
        names = [
            name
            for name in self.archive.namelist()
            if name.endswith(".dist-info/METADATA") and name.count("/") == 1
        ]
        if not names:
            raise UnreadableWheel(self.path, "it has no .dist-info/METADATA, so pip refuses it")
        try:
            with zip_errors(), self.archive.open(names[0]) as stream:
                # Without a bound, zipfile inflates a gigabyte before it heeds the stated size.
                metadata = stream.read(self.archive.getinfo(names[0]).file_size + 1)
        except READ_ERRORS as error:
            raise UnreadableWheel(self.path, f"{names[0]} is damaged ({error})") from error
        return Distribution(self.name, self.version, self.tags, metadata, self.path, self.companion)

    @cached_property
    def members(self) -> dict[str, ZipInfo]:
        found = {}
        for info in self.archive.infolist():
            name = info.filename.replace("\\", "/")
            if not name.endswith("/"):
                found[posixpath.normpath(name)] = info
        for name in found:
            if name.startswith(("/", "../")) or name == ".." or name[1:2] == ":":
                raise UnreadableWheel(self.path, f"member {name} leads outside the install folder")
        return found

    @property
    def stamp(self) -> str:
        """Changes whenever the content does."""
        return DiskFile(str(self.path.absolute())).stamp

    def verify(self) -> None:
        """Raise UnreadableWheel now, if installing would."""
        _ = self.distribution, self.members

    def install(self, layout: Layout) -> None:
        stamp = self.stamp
        site = layout.site_dirs[0]
        schemes = {
            "purelib": site,
            "platlib": site,
            "scripts": layout.scripts_dir,
            "headers": f"{layout.prefix}/include/{self.name}",
            "data": layout.prefix,
        }
        layout.distributions[self.name] = self.distribution
        for name, info in self.members.items():
            top, _, rest = name.partition("/")
            scheme, _, below = rest.partition("/")
            is_data = top.endswith(".data") and scheme in schemes
            path = f"{schemes[scheme]}/{below}" if is_data else f"{site}/{name}"
            layout.tree.lay(path, WheelMember(self.archive, stamp, info))
            layout.owners[path] = self.distribution
            layout.deleted.pop(path, None)
        for name in self._recorded():
            if name not in self.members and not layout.tree.is_file(path := f"{site}/{name}"):
                layout.owners[path] = layout.deleted[path] = self.distribution

    def _recorded(self) -> list[str]:
        names = (name for name in self.members if name.endswith(".dist-info/RECORD"))
        with suppress(*READ_ERRORS, StopIteration):
            record = self.members[next(name for name in names if name.count("/") == 1)]
            listed = recorded_in(
                WheelMember(self.archive, "", record).read().decode("utf-8", "replace")
            )
            return [*map(posixpath.normpath, listed)]
        return []
