"""One environment's releases: with blockers standing in for wheels, or from wheels alone."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import resolvelib
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from symscope.commands.port.offers import Offers, Release
from symscope.index.provider import MOST_ROUNDS, Candidate, Key, Provider, needs_of
from symscope.index.selection import applies
from symscope.platforms.machine import Machine

# The search for older releases whose dependencies all have wheels reads at most this many.
_MOST_RELEASES_TRIED = 600
_LOOK_AHEAD = 8


class TooManyReleases(Exception):
    """There are too many releases to try."""


class Demand(NamedTuple):
    by: str
    requirement: Requirement

    @property
    def name(self) -> str:
        return canonicalize_name(self.requirement.name)


@dataclass
class Resolved:
    releases: dict[str, Release] = field(default_factory=dict)
    # Also for the projects of which no release fits, which `releases` lacks.
    demands: dict[str, list[Demand]] = field(default_factory=dict)
    conflicts: set[str] = field(default_factory=set)
    abandoned: set[str] = field(default_factory=set)  # conflicts that a longer search might settle


def resolve(offers: Offers, machine: Machine, roots: Sequence[Demand]) -> Resolved:
    provider = _AnyRelease(offers, machine)
    roots = [root for root in roots if applies(root.requirement, machine)]
    wanted = [root.requirement for root in roots]
    provider.prefetch(wanted)
    chosen = provider.resolve(provider.heeded(wanted))
    releases = {candidate.key.name: candidate.release for candidate in chosen}
    found = Resolved(releases, {}, set(provider.conflicts), provider.abandoned)
    later = [Demand(c.key.name, each) for c in chosen for each in provider.wanted_by(c)]
    for demand in (*roots, *later):
        if demand.by != demand.name:
            found.demands.setdefault(demand.name, []).append(demand)
    return found


def resolve_from_wheels(
    offers: Offers, machine: Machine, roots: Sequence[Requirement]
) -> list[Release] | None:
    """What an installer that may not build would find, however far back. Raises TooManyReleases."""
    needs = needs_of(root for root in roots if applies(root, machine))
    try:
        resolver = resolvelib.Resolver(_WheelsOnly(offers, machine), resolvelib.BaseReporter())
        chosen = resolver.resolve(needs, MOST_ROUNDS).mapping.values()
    except resolvelib.ResolutionImpossible:
        return None
    except resolvelib.ResolutionTooDeep:
        raise TooManyReleases from None
    return list(dict.fromkeys(candidate.release for candidate in chosen))


class _AnyRelease(Provider[Release]):
    """Offers every release, also one that has no wheel for the machine."""

    def __init__(self, offers: Offers, machine: Machine) -> None:
        super().__init__(machine)
        self._offers = offers

    def releases(self, requirement: Requirement) -> Iterable[Release]:
        return self._offers.releases(requirement, self.machine)

    def declared(self, release: Release) -> Sequence[Requirement]:
        return self._offers.requirements(release)

    def heeded(self, wanted: list[Requirement], by: object = None) -> list[Requirement]:
        """What no release can meet is a blocker, and no reason to try other versions."""
        self._prefetch_pages(wanted)
        return [each for each in wanted if self._offers.releases(each, self.machine)]

    def prefetch(self, level: list[Requirement]) -> None:
        """The resolver asks for one thing at a time, so fetch its likely choices all at once."""
        seen: set[Candidate[Release]] = set()
        while level:
            self._prefetch_pages(level)
            fresh = []
            for need in needs_of(level):
                for release in self._offers.releases(need.requirement, self.machine)[:1]:
                    if (candidate := Candidate(need.key, release)) not in seen:
                        seen.add(candidate)
                        fresh.append(candidate)
                        self._offers.prefetch([release])
            level = [wanted for candidate in fresh for wanted in self.wanted_by(candidate)]

    def _prefetch_pages(self, wanted: list[Requirement]) -> None:
        self._offers.index.prefetch(each.name for each in wanted if not each.url)


class _WheelsOnly(_AnyRelease):
    def __init__(self, offers: Offers, machine: Machine) -> None:
        super().__init__(offers, machine)
        self._viable: dict[Release, bool] = {}

    def heeded(self, wanted: list[Requirement], by: object = None) -> list[Requirement]:
        self._prefetch_pages(wanted)
        return wanted

    def releases(self, requirement: Requirement) -> Iterator[Release]:
        """Leaves out the releases whose dependencies lack wheels, which spares backtracking."""
        releases = sorted(self._with_wheels(requirement), key=lambda r: r.version, reverse=True)
        for position, release in enumerate(releases):
            if self._is_viable(release):
                yield release
            else:
                self._offers.prefetch(releases[position + 1 : position + 1 + _LOOK_AHEAD])

    def _with_wheels(self, requirement: Requirement) -> list[Release]:
        return [r for r in self._offers.releases(requirement, self.machine) if r.wheel]

    def _is_viable(self, release: Release) -> bool:
        if release not in self._viable:
            if len(self._viable) >= _MOST_RELEASES_TRIED:
                raise TooManyReleases
            self._viable[release] = True  # for a cycle
            wanted = self.wanted_by(Candidate(Key(release.name), release))
            self._prefetch_pages(wanted)
            self._viable[release] = all(map(self._with_wheels, wanted)) and all(
                any(self.releases(each)) for each in wanted
            )
        return self._viable[release]
