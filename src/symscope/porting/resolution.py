"""One environment's releases: with blockers standing in for wheels, or from wheels alone."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import resolvelib
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from symscope.errors import DownloadError
from symscope.index.resolve import MAX_ROUNDS, Impatience, Key, Need, needs_of
from symscope.index.selection import applies, combined
from symscope.platforms.machine import Machine
from symscope.porting.offers import Offers, Release

# The search for older releases whose dependencies all have wheels reads at most this many.
_MOST_RELEASES_TRIED = 600
_LOOK_AHEAD = 8


class Undecided(Exception):
    """There are too many releases to try."""


class Demand(NamedTuple):
    by: str
    requirement: Requirement

    @property
    def name(self) -> str:
        return canonicalize_name(self.requirement.name)


@dataclass
class Environment:
    releases: dict[str, Release] = field(default_factory=dict)
    # Also for the projects of which no release fits, which `releases` lacks.
    demands: dict[str, list[Demand]] = field(default_factory=dict)
    conflicts: set[str] = field(default_factory=set)


class _Candidate(NamedTuple):
    key: Key
    release: Release


def resolve(offers: Offers, machine: Machine, roots: Sequence[Demand]) -> Environment:
    provider = _Provider(offers, machine)
    roots = [root for root in roots if applies(root.requirement, machine)]
    provider.warm_up([root.requirement for root in roots])
    while True:
        try:
            chosen = provider.run(root.requirement for root in roots)
            break
        except resolvelib.ResolutionImpossible as conflict:
            names = {cause.requirement.key.name for cause in conflict.causes} - provider.conceded
            if not names:
                raise DownloadError("the requirements contradict each other") from None
            provider.conceded.add(min(names))
        except resolvelib.ResolutionTooDeep:
            raise DownloadError("the dependencies are too tangled: pin more versions") from None
    found = Environment({c.key.name: c.release for c in chosen}, conflicts=provider.conceded)
    later = [Demand(c.key.name, wanted) for c in chosen for wanted in provider.wanted_by(c)]
    for demand in (*roots, *later):
        if demand.by != demand.name:
            found.demands.setdefault(demand.name, []).append(demand)
    return found


def installs_from_wheels(offers: Offers, machine: Machine, roots: Sequence[Requirement]) -> bool:
    """What an installer that may not build would find, however far back. Raises Undecided."""
    provider = _WheelsOnly(offers, machine)
    try:
        provider.run(root for root in roots if applies(root, machine))
    except resolvelib.ResolutionImpossible:
        return False
    except resolvelib.ResolutionTooDeep:
        raise Undecided from None
    return True


class _Provider(resolvelib.AbstractProvider[Need, _Candidate, Key]):
    def __init__(self, offers: Offers, machine: Machine) -> None:
        self._offers = offers
        self._machine = machine
        self.conceded: set[str] = set()  # projects whose dependents cannot agree

    def run(self, roots: Iterable[Requirement]) -> list[_Candidate]:
        result = resolvelib.Resolver(self, self._reporter()).resolve(self._needs(roots), MAX_ROUNDS)
        return list(result.mapping.values())

    def _reporter(self) -> resolvelib.BaseReporter[Any, Any, Any]:
        return Impatience()

    def warm_up(self, level: list[Requirement]) -> None:
        """The resolver asks for one thing at a time, so fetch its likely choices all at once."""
        seen: set[_Candidate] = set()
        while level:
            self._offers.index.prefetch(wanted.name for wanted in level if not wanted.url)
            fresh = []
            for need in (need for wanted in level for need in needs_of(wanted)):
                for release in self._offers.releases(need.requirement, self._machine)[:1]:
                    if (candidate := _Candidate(need.key, release)) not in seen:
                        seen.add(candidate)
                        fresh.append(candidate)
                        self._offers.prefetch([release])
            level = [wanted for candidate in fresh for wanted in self.wanted_by(candidate)]

    def wanted_by(self, candidate: _Candidate) -> list[Requirement]:
        extra = candidate.key.extra
        return [
            requirement
            for requirement in self._offers.requirements(candidate.release)
            if applies(requirement, self._machine, extra)
            and not (extra and applies(requirement, self._machine))
        ]

    def _needs(self, wanted: Iterable[Requirement]) -> list[Need]:
        """What no release can meet is a blocker, and no reason to try other versions."""
        met = (each for each in wanted if self._offers.releases(each, self._machine))
        return [need for requirement in met for need in needs_of(requirement)]

    def _releases(self, requirement: Requirement) -> Iterable[Release]:
        return self._offers.releases(requirement, self._machine)

    def identify(self, requirement_or_candidate: Need | _Candidate) -> Key:
        return requirement_or_candidate.key

    def get_preference(
        self,
        identifier: Key,
        resolutions: Any,
        candidates: Any,
        information: Any,
        backtrack_causes: Any,
    ) -> tuple[bool, bool, Key]:
        troubled = any(cause.requirement.key.name == identifier.name for cause in backtrack_causes)
        is_asked_for = any(parent is None for _, parent in information[identifier])
        return not is_asked_for, not troubled, identifier

    def find_matches(
        self,
        identifier: Key,
        requirements: Mapping[Key, Iterator[Need]],
        incompatibilities: Mapping[Key, Iterator[_Candidate]],
    ) -> Callable[[], Iterator[_Candidate]]:
        needs = [*requirements[identifier], *requirements.get(Key(identifier.name), ())]
        heeded = needs[:1] if identifier.name in self.conceded else needs
        requirement = combined(need.requirement for need in heeded)
        rejected = set(incompatibilities[identifier])

        def matches() -> Iterator[_Candidate]:
            found = (_Candidate(identifier, release) for release in self._releases(requirement))
            return (candidate for candidate in found if candidate not in rejected)

        return matches

    def is_satisfied_by(self, requirement: Need, candidate: _Candidate) -> bool:
        return candidate.key.name in self.conceded or requirement.requirement.specifier.contains(
            candidate.release.version, prereleases=True
        )

    def get_dependencies(self, candidate: _Candidate) -> list[Need]:
        wanted, (name, extra) = self.wanted_by(candidate), candidate.key
        self._offers.index.prefetch(each.name for each in wanted if not each.url)
        same_version = [Requirement(f"{name}==={candidate.release.version}")] if extra else []
        return self._needs([*same_version, *wanted])


class _WheelsOnly(_Provider):
    def __init__(self, offers: Offers, machine: Machine) -> None:
        super().__init__(offers, machine)
        self._viable: dict[Release, bool] = {}

    def _reporter(self) -> resolvelib.BaseReporter[Any, Any, Any]:
        return resolvelib.BaseReporter()

    def _needs(self, wanted: Iterable[Requirement]) -> list[Need]:
        return [need for requirement in wanted for need in needs_of(requirement)]

    def _releases(self, requirement: Requirement) -> Iterator[Release]:
        """Ruling out hopeless releases here spares the resolver trying them in every company."""
        releases = sorted(self._with_wheels(requirement), key=lambda r: r.version, reverse=True)
        for position, release in enumerate(releases):
            if self._is_viable(release):
                yield release
            else:
                self._offers.prefetch(releases[position + 1 : position + 1 + _LOOK_AHEAD])

    def _with_wheels(self, requirement: Requirement) -> list[Release]:
        return [r for r in self._offers.releases(requirement, self._machine) if r.wheel]

    def _is_viable(self, release: Release) -> bool:
        if release not in self._viable:
            if len(self._viable) >= _MOST_RELEASES_TRIED:
                raise Undecided
            self._viable[release] = True  # for a cycle
            wanted = self.wanted_by(_Candidate(Key(release.name), release))
            self._offers.index.prefetch(each.name for each in wanted if not each.url)
            self._viable[release] = all(map(self._with_wheels, wanted)) and all(
                any(self._releases(each)) for each in wanted
            )
        return self._viable[release]
