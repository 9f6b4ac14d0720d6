"""A conda package, whose files go straight into the prefix, by conda's package specification."""

import json
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, Self
from zipfile import ZIP_STORED, ZipFile

from packaging.tags import Tag
from packaging.utils import canonicalize_name

from symscope.inputs.install import limits
from symscope.inputs.install.archives import DamagedArchive, Member, Span, SpanStream, Unpacker
from symscope.inputs.install.distribution import Distribution
from symscope.inputs.install.files import LOCAL_HEADER, READ_ERRORS, zip_errors
from symscope.inputs.install.layout import VIRTUAL_PREFIX, Layout
from symscope.inputs.install.wheel import Wheel

_SYSTEMS = {"linux": "linux", "osx": "macosx", "win": "win"}
_PROCESSORS = {"64": "x86_64", "32": "x86"}
_SITE = re.compile(r"lib/python3\.(\d+)(t?)/site-packages/")
_DEPENDENCY = re.compile(r"([\w.-]+) *(\S*) *(\S*)")
_BOUNDS = re.compile(r"([<>]=?\d[\d.]*(a0)?,?)+")
# The interpreter's own files are taken as given, as they are for a wheel.
_INTERPRETER = frozenset(("python", "python_abi"))


@dataclass(frozen=True)
class CondaPackage(Wheel):
    """It takes part as a wheel does. Its tags are made from its platform and its Python."""

    contents: tuple[Member, ...] = field(default=(), repr=False, compare=False)
    depends: tuple[str, ...] = ()
    is_noarch_python: bool = False

    @classmethod
    def read(cls, path: Path, companion: bool) -> Self:
        unpacker = Unpacker()
        whole = unpacker.open(path)
        tars = _tars_in_zip(whole) if path.suffix.lower() == ".conda" else {"it": whole}
        members = [m for name, tar in tars.items() for m in unpacker.members(tar, name)]
        index = next((m.file for m in members if m.name == "info/index.json"), None)
        if index is None:
            raise DamagedArchive("it has no info/index.json, so it is not a conda package")
        limits.hold("info/index.json takes", index.size, limits.LARGEST_METADATA)
        contents = tuple(m for m in members if not m.name.startswith("info/") and not m.is_folder)
        try:
            about = json.loads(index.read())
            depends = tuple(map(str, about.get("depends", ())))
            return cls(
                path,
                canonicalize_name(about["name"]).strip("-"),
                str(about["version"]),
                frozenset([_tag(about, depends, contents)]),
                companion,
                contents,
                depends,
                about.get("noarch") == "python",
            )
        except (ValueError, KeyError, TypeError, AttributeError, RecursionError) as error:
            raise DamagedArchive(f"its info/index.json is malformed ({error!r})") from None

    @cached_property
    def distribution(self) -> Distribution:
        return self._distribution_beside(frozenset())

    def verify(self) -> None:
        """Reading it has done that."""

    def install(self, layout: Layout) -> None:
        tree, site = layout.tree, layout.site_dirs[0]
        records = tree.list_dir(f"{layout.prefix}/conda-meta")
        owner = self._distribution_beside(frozenset(name.rsplit("-", 2)[0] for name in records))
        layout.distributions[self.name] = owner
        if layout.prefix == VIRTUAL_PREFIX:
            layout.is_self_contained = True
            tree.lay_folder(f"{layout.prefix}/conda-meta")
        schemes = {"site-packages": site, "python-scripts": layout.scripts_dir}
        files = {member.name: member.file for member in self.contents}
        for member in self.contents:
            top, _, rest = member.name.partition("/")
            is_moved = self.is_noarch_python and top in schemes
            path = f"{schemes[top]}/{rest}" if is_moved else f"{layout.prefix}/{member.name}"
            if member.link:
                tree.lay_link(path, member.link)
            elif file := member.file or files.get(member.same_as):
                tree.lay(path, file)
            layout.owners[path] = owner
            layout.deleted.pop(path, None)

    def _distribution_beside(self, installed: frozenset[str]) -> Distribution:
        """What conda has installed is met, though Python's metadata may know nothing of it."""
        headers = [f"Name: {self.name}", f"Version: {self.version}"]
        for name, bounds, _ in _dependencies(self.depends):
            if name not in installed | _INTERPRETER and not name.startswith("__"):
                # conda's other forms, such as `1.2.*` and `1.2|1.3`, all have a ceiling.
                specifier = bounds if _BOUNDS.fullmatch(bounds) or not bounds else "<1!0"
                headers.append(f"Requires-Dist: {name.strip('_')}{specifier}")
        metadata = "\n".join(headers).encode()
        return Distribution(
            self.name, self.version, self.tags, metadata, companion=self.companion, conda=self.path
        )


def _dependencies(depends: tuple[str, ...]) -> Iterator[tuple[str, ...]]:
    """The name, the versions and the build of each."""
    return (match.groups() for match in map(_DEPENDENCY.match, depends) if match)


def _tars_in_zip(whole: Span) -> dict[str, Span]:
    found = {}
    try:
        with zip_errors(), ZipFile(SpanStream(whole)) as archive:
            for info in archive.infolist():
                if re.fullmatch(r"(info|pkg)-.*\.tar\.zst", name := info.filename):
                    if info.compress_type != ZIP_STORED:
                        raise OSError(f"{name} is compressed twice, which the format forbids")
                    header = whole.at(info.header_offset, LOCAL_HEADER.size)
                    start = info.header_offset + len(header) + sum(LOCAL_HEADER.unpack(header))
                    found[name[:3]] = name, whole.part(start, info.file_size, name)
                    if found[name[:3]][1].checksum() != info.CRC:
                        raise OSError(f"{name} is damaged")
    except READ_ERRORS as error:
        raise DamagedArchive(f"not a readable zip archive ({error})") from None
    if len(found) < 2:
        raise DamagedArchive("it lacks its info-*.tar.zst or its pkg-*.tar.zst")
    return dict(found.values())


def _tag(about: Mapping[str, Any], depends: tuple[str, ...], contents: tuple[Member, ...]) -> Tag:
    needs = {name: (bounds, build) for name, bounds, build in _dependencies(depends)}
    system, _, processor = about.get("subdir", "noarch").partition("-")
    if system == "noarch":
        return Tag("py3", "none", "any")
    floor = re.match(r">=(\d+)\.?(\d*)", needs.get("__osx", [""])[0])
    release = [floor[1], floor[2] or "0"] if floor else []
    words = [_SYSTEMS.get(system, system), *release, _PROCESSORS.get(processor, processor)]
    sites = filter(None, (_SITE.match(member.name) for member in contents))
    pinned = re.search(r"cp3(\d+)(t?)", needs.get("python_abi", ("", ""))[1])
    if python := pinned or next(sites, None):
        return Tag(f"cp3{python[1]}", f"cp3{python[1]}{python[2]}", "_".join(words))
    oldest = re.match(r">=3\.(\d+)", needs.get("python", [""])[0])
    return Tag(f"py3{oldest[1] if oldest else ''}", "none", "_".join(words))
