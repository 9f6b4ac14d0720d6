"""All the indexes and links in effect, seen as one source of wheels."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import AbstractContextManager, suppress
from dataclasses import replace
from functools import cache, cached_property, lru_cache, partial
from pathlib import Path
from typing import Self

from packaging.metadata import parse_email
from packaging.requirements import InvalidRequirement, Requirement
from packaging.utils import canonicalize_name
from packaging.version import Version

from symscope.errors import DownloadError, InputError
from symscope.files.overwrites import reads
from symscope.index import downloads, no_wheel, pages, selection, wheel_cache
from symscope.index.connection import Connection
from symscope.index.metadata import metadata_by_ranges, metadata_file, metadata_in
from symscope.index.pages import Listing
from symscope.index.partial_file import PartialFile
from symscope.index.progress import Progress
from symscope.index.remote_source import RemoteSource, fetched
from symscope.index.remote_wheel import RemoteWheel, hashes_of_file
from symscope.index.requirements_file import read_requirements
from symscope.index.search_order import Location, Tiers
from symscope.index.settings import IndexOptions, effective_settings
from symscope.index.urls import as_url, is_url, local_path
from symscope.platforms.machine import Machine

__all__ = ["Index", "RemoteWheel"]

_PAGES_AT_ONCE = 12


class Index:
    """Finds and fetches wheels. It reads each page once. Only files may be fetched on threads."""

    def __init__(self, options: IndexOptions, progress: Progress) -> None:
        self._settings = effective_settings(options)
        self._progress = progress
        self._connection = Connection(self._settings)
        self._pool = ThreadPoolExecutor(_PAGES_AT_ONCE)
        self._pages: dict[tuple[str, Tiers], Future[list[Listing]]] = {}
        self._flat_index = cache(partial(pages.read_links, self._connection))
        self._metadata: dict[str, bytes] = {}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._pool.shutdown(wait=False, cancel_futures=True)
        self._connection.close()

    def prefetch(self, names: Iterable[str]) -> None:
        """Start to fetch the pages of projects that will be asked for."""
        for name in map(canonicalize_name, names):
            self._search(name, self._tiers(name, None))

    def prereleases(self, name: str) -> bool | None:
        """Whether a project's pre-releases are taken. None leaves that to the requirement."""
        allowed = self._settings.prereleases
        return allowed.get(canonicalize_name(name), allowed.get(":all:"))

    def wheels(self, name: str) -> list[RemoteWheel]:
        """Every wheel of a project, whatever its platform, yanked ones too."""
        return self.listing(name).wheels

    def versions(self, name: str) -> set[Version]:
        """Every version of a project, also those that have only a source archive."""
        listing = self.listing(name)
        return {wheel.version for wheel in listing.wheels} | {s.version for s in listing.sources}

    def releases(self, requirement: Requirement, machine: Machine) -> list[RemoteWheel]:
        """The best wheel of each matching version, newest first. No constraints apply."""
        return list(self.candidates(requirement, machine))

    def find(
        self,
        requirement: Requirement,
        machine: Machine,
        hashes: Collection[str] = (),
        constraints: Sequence[Requirement] = (),
    ) -> RemoteWheel:
        """The wheel that pip would choose. `download` holds it to `hashes`, if any are given."""
        narrowed = self.constrained(requirement, machine, constraints)
        for wheel in self.candidates(narrowed, machine, hashes):
            return wheel
        raise DownloadError(self.why_no_wheel(requirement, machine, constraints))

    def candidates(
        self, requirement: Requirement, machine: Machine, hashes: Collection[str] = ()
    ) -> Iterator[RemoteWheel]:
        """As `releases`, but it opens local wheels only as far as the caller goes."""
        pre = None if requirement.url else self.prereleases(requirement.name)
        seen = set()
        for listing in self._listings(requirement.name, requirement.url, machine):
            offered = [w for w in listing.wheels if pre is not False or not w.version.is_prerelease]
            allowed = selection.with_hashes(offered, frozenset(hashes))
            for wheel in selection.best_wheels(
                allowed, requirement.specifier, machine, pre=bool(pre)
            ):
                if wheel.version not in seen and selection.fits_python(
                    self._completed(wheel).requires_python, machine
                ):
                    seen.add(wheel.version)
                    yield wheel

    def constrained(
        self, requirement: Requirement, machine: Machine, constraints: Sequence[Requirement]
    ) -> Requirement:
        """A requirement narrowed by the given constraints and by those of pip's settings."""
        name = canonicalize_name(requirement.name)
        limits = [
            limit
            for limit in (*constraints, *self._pip_constraints)
            if canonicalize_name(limit.name) == name and selection.applies(limit, machine)
        ]
        return selection.combined([requirement, *limits])

    def why_no_wheel(
        self, requirement: Requirement, machine: Machine, constraints: Sequence[Requirement] = ()
    ) -> str:
        """Explain a requirement that has no candidates."""
        narrowed = self.constrained(requirement, machine, constraints)
        if narrowed.specifier == requirement.specifier:
            return self._explain(narrowed, machine)
        if not any(self.candidates(requirement, machine)):
            return self._explain(requirement, machine)
        files = ", ".join(self._settings.constraint_files)
        origin = f" (pip's settings name {files})" if files else ""
        asked = f"{requirement.name}{requirement.specifier}"
        return f"a constraint rules out {asked}{origin}: {self._explain(narrowed, machine)}"

    def download(self, wheels: Sequence[RemoteWheel]) -> list[Path]:
        """The verified files, in the order given: cached, or where they lie if local."""
        return downloads.download(wheels, self._connection, self._progress)

    def partial_file(self, wheel: RemoteWheel, smallest: int) -> PartialFile | None:
        """None for a wheel that is at hand, smaller, or without the hash to cache parts by."""
        if wheel.path or len(wheel.hashes) != 1 or wheel_cache.cached(wheel, self._connection):
            return None
        size = wheel.size or self._connection.size_of(wheel.url) or 0
        return PartialFile(wheel, size, self._connection) if size >= smallest else None

    def prefetch_metadata(self, wheels: Iterable[RemoteWheel]) -> None:
        """Fetch several at once. A failure shows when that wheel's is asked for."""
        wait([self._pool.submit(self.metadata, wheel) for wheel in wheels if not wheel.path])

    def content_id(self, wheel: RemoteWheel) -> str:
        """A hash of the wheel's bytes. It is downloaded only if no one hash is known."""
        if len(wheel.hashes) == 1 and not wheel.path:
            return min(wheel.hashes)
        return min(hashes_of_file(self.download([wheel])[0], {"sha256"}))

    def fetched(self, source: RemoteSource) -> AbstractContextManager[Path]:
        return fetched(source, self._connection)

    def metadata(self, wheel: RemoteWheel) -> bytes:
        """A wheel's METADATA, by the cheapest way there is."""
        if wheel.url not in self._metadata:
            reads(*filter(None, [wheel.path]))
            path = wheel.path or wheel_cache.cached(wheel, self._connection)
            self._metadata[wheel.url] = (
                metadata_in(path, wheel)
                if path
                else metadata_file(self._connection, wheel)
                or metadata_by_ranges(self._connection, wheel)
                or metadata_in(self.download([wheel])[0], wheel)
            )
        return self._metadata[wheel.url]

    def requirements(self, wheel: RemoteWheel) -> list[Requirement]:
        declared = []
        for line in parse_email(self.metadata(wheel))[0].get("requires_dist", []):
            # Old wheels have lines that today's grammar rejects. The others still count.
            with suppress(InvalidRequirement):
                declared.append(Requirement(line))
        return declared

    def _explain(self, requirement: Requirement, machine: Machine) -> str:
        name = canonicalize_name(requirement.name)
        listing = self.listing(name, requirement.url, machine)
        tried = selection.best_wheels(listing.wheels, requirement.specifier, machine, pre=False)
        listing.wheels = [self._completed(w) if w in tried else w for w in listing.wheels]
        if (
            tried
            and self.prereleases(name) is False
            and all(w.version.is_prerelease for w in tried)
        ):
            return f"only pre-releases match {name}{requirement.specifier}, and --only-final is set"
        indexes = [location.url for tier in self._tiers(name, machine) for location in tier]
        reason = no_wheel.explain(
            requirement, machine, listing, [*indexes, *self._settings.find_links]
        )
        if not (listing.wheels or listing.sources):
            return ". ".join([reason, *map(str, listing.refusals)])
        order = self._settings.order
        if not requirement.url and len(order.tiers) > 1 and not order.falls_through:
            reason += ". By uv's settings, only the first index that has the project counts"
        return reason

    def _completed(self, wheel: RemoteWheel) -> RemoteWheel:
        """Fill in Requires-Python for a local wheel, since a folder has no page to state it."""
        if wheel.requires_python or not wheel.path:
            return wheel
        return replace(wheel, requires_python=requires_python_in(self.metadata(wheel)))

    def listing(self, name: str, url: str | None = None, machine: Machine | None = None) -> Listing:
        """A project's files. The machine matters where uv pins the project under a marker."""
        return Listing.of(canonicalize_name(name), self._listings(name, url, machine))

    def _listings(self, name: str, url: str | None, machine: Machine | None) -> list[Listing]:
        """In order of preference. There are several only under uv's unsafe-first-match."""
        name = canonicalize_name(name)
        if url:
            given = Listing()
            try:
                given.add(as_url(url))
            except ValueError:
                raise InputError(f"{url} is not a valid URL") from None
            return [Listing.of(name, [given])]
        search = self._search(name, self._tiers(name, machine))
        links = [page.result() for page in self._link_pages]
        first, *others = search.result()
        found = Listing.of(name, [*links, first])
        asked = sum(map(len, self._tiers(name, machine)))
        if not (found.wheels or found.sources) and len(found.refusals) == asked > 0:
            raise found.refusals[0]
        return [found, *others]

    def _tiers(self, name: str, machine: Machine | None) -> Tiers:
        order = self._settings.order
        pinned = order.pinned(name, machine.markers if machine else None)
        return (pinned,) if pinned else order.tiers

    def _search(self, name: str, tiers: Tiers) -> Future[list[Listing]]:
        if (name, tiers) not in self._pages:
            self._pages[name, tiers] = self._pool.submit(self._ask_in_turn, name, tiers)
        return self._pages[name, tiers]

    def _ask_in_turn(self, name: str, tiers: Tiers) -> list[Listing]:
        answers = []
        for tier in tiers:
            answers.append(Listing.of(name, [self._page(location, name) for location in tier]))
            is_found = answers[-1].wheels or answers[-1].sources
            if is_found and not self._settings.order.falls_through:
                break
        is_ranked = answers and self._settings.order.falls_through
        return answers if is_ranked else [Listing.of(name, answers)]

    def _page(self, location: Location, name: str) -> Listing:
        if location.flat:
            return self._flat_index(location.url, location.may_be_plain)
        return pages.read_project(self._connection, location, name)

    @cached_property
    def _link_pages(self) -> list[Future[Listing]]:
        return [
            self._pool.submit(pages.read_links, self._connection, url)
            for url in self._settings.find_links
        ]

    @cached_property
    def _pip_constraints(self) -> list[Requirement]:
        found: list[Requirement] = []
        for location in self._settings.constraint_files:
            path = local_path(location) if is_url(location) else Path(location).expanduser()
            if path is None:
                raise InputError(
                    f"pip's constraint setting names {location}: "
                    "save the file, and set PIP_CONSTRAINT to its path"
                )
            file = read_requirements(path)
            found += [*(entry.requirement for entry in file.requirements), *file.constraints]
        return found


@lru_cache(256)
def requires_python_in(metadata: bytes) -> str | None:
    return parse_email(metadata)[0].get("requires_python")
