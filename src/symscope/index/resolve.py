"""Works out the wheels that requirements and packages at hand need on a machine."""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name
from packaging.version import Version

from symscope.index.client import Index
from symscope.index.provider import Candidate, Need, Provider
from symscope.index.remote_wheel import RemoteWheel
from symscope.index.selection import applies, combined
from symscope.platforms.machine import Machine


@dataclass(frozen=True, eq=False)
class Present:
    """A package at hand, with all of its Requires-Dist lines."""

    version: Version
    requirements: Sequence[Requirement]


@dataclass(frozen=True)
class Resolution:
    """The wheels to download, by name, and the reason for each dependency left out."""

    wheels: list[RemoteWheel]
    unavailable: dict[str, str]


_Release = RemoteWheel | Present


def resolve(
    index: Index,
    machine: Machine,
    requirements: Sequence[Requirement],
    present: Mapping[str, Present],
    constraints: Sequence[Requirement] = (),
    hashes: Mapping[str, Collection[str]] | None = None,
) -> Resolution:
    """Resolve as far as wheels allow. `present` and `hashes` go by normalised name."""
    provider = _Wheels(index, machine, present, constraints, hashes or {})
    wanted = [requirement for requirement in requirements if applies(requirement, machine)]
    choices = provider.resolve(provider.roots(wanted))
    wheels = {c.key.name: c.release for c in choices if isinstance(c.release, RemoteWheel)}
    unavailable = {
        name: reason
        for choice in choices
        for name, reason in provider.left_out.get(choice, {}).items()
        if name not in wheels
    }
    return Resolution([wheels[name] for name in sorted(wheels)], dict(sorted(unavailable.items())))


class _Wheels(Provider[_Release]):
    """Offers wheels, and leaves out a dependency that has none."""

    def __init__(
        self,
        index: Index,
        machine: Machine,
        present: Mapping[str, Present],
        constraints: Sequence[Requirement],
        hashes: Mapping[str, Collection[str]],
    ) -> None:
        super().__init__(machine)
        self._index = index
        self._present = present
        self._constraints = constraints
        self._hashes = hashes
        self._requested: dict[str, Requirement] = {}
        self.left_out: dict[Candidate[_Release], dict[str, str]] = {}

    def roots(self, wanted: list[Requirement]) -> list[Requirement]:
        """The requirements to start from. What the user asked for by name must have a wheel."""
        self._prefetch(wanted)
        for requirement in wanted:
            name = canonicalize_name(requirement.name)
            earlier = self._requested.get(name, requirement)
            self._requested[name] = combined([earlier, requirement])
        for project, requirement in self._requested.items():
            if project not in self._present:
                hashes = self._hashes.get(project, ())
                self._index.find(requirement, self.machine, hashes, self._constraints)
        return [*self._requested.values(), *map(_any_version, self._present)]

    def releases(self, requirement: Requirement) -> Iterable[_Release]:
        name = canonicalize_name(requirement.name)
        if name in self._present:
            return [self._present[name]]
        narrowed = self._index.constrained(requirement, self.machine, self._constraints)
        if name in self._requested:
            narrowed.url = self._requested[name].url or narrowed.url
        return self._index.candidates(narrowed, self.machine, self._hashes.get(name, ()))

    def declared(self, release: _Release) -> Sequence[Requirement]:
        if isinstance(release, Present):
            return release.requirements
        return self._index.requirements(release)

    def heeded(self, wanted: list[Requirement], by: Candidate[_Release]) -> Iterator[Requirement]:
        self._prefetch(wanted)
        left_out = self.left_out[by] = {}
        for requirement in wanted:
            project = canonicalize_name(requirement.name)
            if project not in self.conflicts and any(self.releases(requirement)):
                yield requirement
            elif project in self._requested or project in self._present:
                # The user's choice of version stays, and still gets the extras asked of it.
                yield _any_version(project, requirement.extras)
            else:
                left_out[project] = self.conflicts.get(project) or self._index.why_no_wheel(
                    requirement, self.machine, self._constraints
                )

    def is_pinned_first(self, name: str, is_root: bool) -> bool:
        return name in self._present

    def is_satisfied_by(self, requirement: Need, candidate: Candidate[_Release]) -> bool:
        is_present = isinstance(candidate.release, Present)
        return is_present or super().is_satisfied_by(requirement, candidate)

    def _prefetch(self, requirements: list[Requirement]) -> None:
        names = (canonicalize_name(each.name) for each in requirements if not each.url)
        self._index.prefetch(name for name in names if name not in self._present)


def _any_version(name: str, extras: Iterable[str] = ()) -> Requirement:
    return Requirement(f"{name}[{','.join(extras)}]")
