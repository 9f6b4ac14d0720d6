"""What the indexes offer of each project, and what each release needs."""

from collections.abc import Iterable, Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, field
from functools import cache
from itertools import dropwhile
from typing import NamedTuple

from packaging.requirements import Requirement
from packaging.specifiers import SpecifierSet
from packaging.utils import canonicalize_name
from packaging.version import Version

from symscope.commands.port.results import Status
from symscope.commands.port.sources.project import Project, read_project
from symscope.commands.port.sources.stops import Stops
from symscope.commands.port.sources.tree import SourceTree, open_source
from symscope.errors import InputError
from symscope.index.client import Index, requires_python_in
from symscope.index.progress import Progress, listener
from symscope.index.remote_source import RemoteSource
from symscope.index.remote_wheel import RemoteWheel
from symscope.index.selection import fits_python, is_pinned
from symscope.platforms.machine import Machine

_AT_ONCE = 12


@dataclass(frozen=True)
class Release:
    """One version of a project, with the wheel that fits one machine, if any."""

    name: str
    version: Version
    wheel: RemoteWheel | None
    wheels: Sequence[RemoteWheel] = field(compare=False, repr=False)  # for any machine
    source: RemoteSource | None = field(compare=False, repr=False)

    @property
    def status(self) -> Status:
        if self.wheel:
            return "pure" if _is_pure(self.wheel) else "native"
        return "source" if self.source else "none"

    @property
    def is_native_elsewhere(self) -> bool:
        return not all(map(_is_pure, self.wheels))

    @property
    def metadata_wheel(self) -> RemoteWheel | None:
        """The wheel to read metadata from.

        Of foreign ones the smallest, as it needs no GPU packages.
        """
        return self.wheel or min(self.wheels, key=lambda w: (w.size or 0, w.filename), default=None)


class Unpacked(NamedTuple):
    tree: SourceTree
    project: Project
    stops: Stops

    @property
    def is_pure(self) -> bool:
        """Whether it has modules and no native code.

        An sdist without modules may compile anything.
        """
        modules = (p for p in self.tree.paths if p.endswith(".py") and p != "setup.py")
        return any(modules) and not self.project.is_native


class Offers:
    def __init__(
        self, index: Index, constraints: Sequence[Requirement], locked: Mapping[str, set[Version]]
    ) -> None:
        self.index = index
        self.progress = listener.get(Progress())
        self._constraints = constraints
        self._locked = locked
        self._pool = ThreadPoolExecutor(_AT_ONCE)
        self._metadata: dict[RemoteWheel, Future[list[Requirement]]] = {}
        self._sources: dict[RemoteSource, Future[Unpacked]] = {}
        self._releases = cache(self._find_releases)
        # The releases of which something is not known, each with the cause.
        self.unreadable: dict[str, str] = {}

    def close(self) -> None:
        self._pool.shutdown(wait=False, cancel_futures=True)

    def releases(
        self, requirement: Requirement, machine: Machine, free: bool = False
    ) -> list[Release]:
        """Matching releases: with a wheel first, then newest.

        `free` ignores locks and constraints.
        """
        if not free:
            requirement = self.index.constrained(requirement, machine, self._constraints)
        name = canonicalize_name(requirement.name)
        found = self._releases(name, requirement.specifier, requirement.url, machine)
        allowed = None if free else self._locked.get(name)
        return [r for r in found if allowed is None or r.version in allowed]

    def _find_releases(
        self, name: str, specifier: SpecifierSet, url: str | None, machine: Machine
    ) -> list[Release]:
        listing = self.index.listing(name, url, machine)
        files: list[RemoteWheel | RemoteSource] = [*listing.wheels, *listing.sources]
        by_version: dict[Version, list[RemoteWheel | RemoteSource]] = {}
        for file in files:
            is_live = not file.yanked or is_pinned(specifier)
            if is_live and fits_python(file.requires_python, machine):
                by_version.setdefault(file.version, []).append(file)
        wanted = Requirement(name)
        wanted.specifier, wanted.url = specifier, url
        fitting = {wheel.version: wheel for wheel in self.index.candidates(wanted, machine)}
        found = []
        versions = specifier.filter(by_version, None if url else self.index.prereleases(name))
        for version in sorted(versions, reverse=True):
            own = by_version[version]
            wheels = [file for file in own if isinstance(file, RemoteWheel)]
            source = next((file for file in own if isinstance(file, RemoteSource)), None)
            found.append(Release(name, version, fitting.get(version), wheels, source))
        found = sorted(found, key=lambda release: not _is_usable(release, found[0]))
        return list(dropwhile(lambda release: self._refuses_python(release, machine), found))

    def _refuses_python(self, release: Release, machine: Machine) -> bool:
        """Whether the metadata excludes this Python. A plain index page omits Requires-Python."""
        wheel = release.metadata_wheel
        if wheel is None or wheel.requires_python:
            return False
        return not fits_python(requires_python_in(self.index.metadata(wheel)), machine)

    def prefetch(self, releases: Iterable[Release]) -> None:
        for release in releases:
            wheel = release.metadata_wheel
            if wheel and wheel not in self._metadata:
                self._metadata[wheel] = self._pool.submit(self.index.requirements, wheel)
            elif not wheel:
                self.prefetch_sources([release])

    def prefetch_sources(self, releases: Iterable[Release]) -> None:
        for source in (release.source for release in releases):
            if source and source not in self._sources:
                self.progress.step(f"Reading {source.filename}")
                self._sources[source] = self._pool.submit(self._unpack, source)

    def requirements(self, release: Release) -> Sequence[Requirement]:
        self.prefetch([release])
        if wheel := release.metadata_wheel:
            return self._metadata[wheel].result()
        unpacked = self.unpacked(release)
        if unpacked and unpacked.project.dependencies is None:
            cause = "it has no wheel, and only its setup.py knows its dependencies"
            self.unreadable[f"{release.name} {release.version}"] = cause
        return (unpacked and unpacked.project.dependencies) or ()

    def unpacked(self, release: Release) -> Unpacked | None:
        self.prefetch_sources([release])
        try:
            return self._sources[release.source].result() if release.source else None
        except InputError as error:
            self.unreadable[f"{release.name} {release.version}"] = str(error)
            return None

    def _unpack(self, source: RemoteSource) -> Unpacked:
        with self.index.fetched(source) as path:
            try:
                tree = open_source(path)
                project = read_project(tree)
                return Unpacked(tree, project, Stops(tree, project))
            except InputError as error:
                raise InputError(str(error).replace(str(path), source.filename)) from None


def _is_pure(wheel: RemoteWheel) -> bool:
    return all(tag.platform == "any" for tag in wheel.tags)


def _is_usable(release: Release, newest: Release) -> bool:
    """Whether a release has a wheel, other than an old pure one of a project that is now native."""
    is_relic = release.status == "pure" and newest.is_native_elsewhere
    return bool(release.wheel) and not (is_relic and not release.is_native_elsewhere)
