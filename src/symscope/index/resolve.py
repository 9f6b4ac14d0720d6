"""Works out the wheels that requirements and packages at hand need on a machine."""

from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import resolvelib
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name
from packaging.version import Version
from resolvelib.structs import RequirementInformation

from symscope.errors import DownloadError
from symscope.index.client import Index
from symscope.index.remote_wheel import RemoteWheel
from symscope.index.selection import applies, combined
from symscope.platforms.machine import Machine

# Each rejected version costs a request, so a conflict gets only so many tries.
_PATIENCE = 20
MAX_ROUNDS = 20_000


@dataclass(frozen=True)
class Present:
    """A package at hand, with all of its Requires-Dist lines."""

    version: Version
    requirements: Sequence[Requirement]


@dataclass(frozen=True)
class Resolution:
    """The wheels to download, by name, and the reason for each dependency left out."""

    wheels: list[RemoteWheel]
    unavailable: dict[str, str]


class Key(NamedTuple):
    """A project, or one of its extras, which is resolved like a project of the same version."""

    name: str
    extra: str = ""


@dataclass(frozen=True)
class Need:
    key: Key
    requirement: Requirement


@dataclass(frozen=True)
class _Choice:
    key: Key
    wheel: RemoteWheel | None  # None for a package that is present.


_Cause = RequirementInformation[Need, _Choice]


def resolve(
    index: Index,
    machine: Machine,
    requirements: Sequence[Requirement],
    present: Mapping[str, Present],
    constraints: Sequence[Requirement] = (),
    hashes: Mapping[str, Collection[str]] | None = None,
) -> Resolution:
    """Resolve as far as wheels allow. `present` and `hashes` go by normalised name."""
    provider = _Provider(index, machine, present, constraints, hashes or {})
    wanted = [requirement for requirement in requirements if applies(requirement, machine)]
    roots = provider.start(wanted)
    while True:
        try:
            result = resolvelib.Resolver(provider, Impatience()).resolve(roots, MAX_ROUNDS)
        except resolvelib.ResolutionImpossible as conflict:
            provider.concede(list(conflict.causes))
        except resolvelib.ResolutionTooDeep:
            raise DownloadError("the dependencies are too tangled: pin more versions") from None
        else:
            break
    choices = result.mapping.values()
    wheels = {choice.key.name: choice.wheel for choice in choices if choice.wheel}
    unavailable = {
        name: reason
        for choice in choices
        for name, reason in provider.left_out.get(choice, {}).items()
        if name not in wheels
    }
    return Resolution([wheels[name] for name in sorted(wheels)], dict(sorted(unavailable.items())))


class Impatience(resolvelib.BaseReporter[Need, _Choice, Key]):
    """Calls a conflict impossible when it keeps coming back."""

    def __init__(self) -> None:
        self._rejections: Counter[str] = Counter()

    def rejecting_candidate(self, criterion: Any, candidate: _Choice) -> None:
        name = criterion.information[0].requirement.key.name
        self._rejections[name] += 1
        if self._rejections[name] > _PATIENCE:
            raise resolvelib.ResolutionImpossible(criterion.information)


class _Provider(resolvelib.AbstractProvider[Need, _Choice, Key]):
    def __init__(
        self,
        index: Index,
        machine: Machine,
        present: Mapping[str, Present],
        constraints: Sequence[Requirement],
        hashes: Mapping[str, Collection[str]],
    ) -> None:
        self._index = index
        self._machine = machine
        self._present = present
        self._constraints = constraints
        self._hashes = hashes
        self._requested: dict[str, Requirement] = {}
        self._conceded: dict[str, str] = {}
        self.left_out: dict[_Choice, dict[str, str]] = {}

    def start(self, wanted: list[Requirement]) -> list[Need]:
        """The first needs. What the user asked for by name must have a wheel."""
        self._prefetch(wanted)
        for requirement in wanted:
            name = canonicalize_name(requirement.name)
            earlier = self._requested.get(name, requirement)
            self._requested[name] = combined([earlier, requirement])
        for project, requirement in self._requested.items():
            if project not in self._present:
                hashes = self._hashes.get(project, ())
                self._index.find(requirement, self._machine, hashes, self._constraints)
        roots = [*self._requested.values(), *map(_any_version, self._present)]
        return [need for requirement in roots for need in needs_of(requirement)]

    def concede(self, causes: list[_Cause]) -> None:
        """Stop heeding what packages ask of a project that they cannot agree on."""
        names = {cause.requirement.key.name for cause in causes}
        name = min(names - self._conceded.keys() or names)
        demands = {
            f"{self._describe(parent)} needs {name}{need.requirement.specifier}"
            for need, parent in causes
            if need.key.name == name
        }
        reason = f"no wheel of {name} for {self._machine} suits all: {'; '.join(sorted(demands))}"
        if name in self._conceded:
            raise DownloadError(reason)
        self._conceded[name] = reason

    def identify(self, requirement_or_candidate: Need | _Choice) -> Key:
        return requirement_or_candidate.key

    def get_preference(
        self,
        identifier: Key,
        resolutions: Mapping[Key, _Choice],
        candidates: Mapping[Key, Iterator[_Choice]],
        information: Mapping[Key, Iterator[_Cause]],
        backtrack_causes: Sequence[_Cause],
    ) -> tuple[bool, bool, bool, Key]:
        name = identifier.name
        troubled = any(cause.requirement.key.name == name for cause in backtrack_causes)
        return name not in self._present, not troubled, name not in self._requested, identifier

    def find_matches(
        self,
        identifier: Key,
        requirements: Mapping[Key, Iterator[Need]],
        incompatibilities: Mapping[Key, Iterator[_Choice]],
    ) -> Callable[[], Iterator[_Choice]]:
        needs = [*requirements[identifier], *requirements.get(Key(identifier.name), ())]
        requirement = combined(need.requirement for need in needs)
        rejected = set(incompatibilities[identifier])

        def matches() -> Iterator[_Choice]:
            wheels = [None] if identifier.name in self._present else self._wheels(requirement)
            choices = (_Choice(identifier, wheel) for wheel in wheels)
            return (choice for choice in choices if choice not in rejected)

        return matches

    def is_satisfied_by(self, requirement: Need, candidate: _Choice) -> bool:
        return candidate.wheel is None or requirement.requirement.specifier.contains(
            candidate.wheel.version, prereleases=True
        )

    def get_dependencies(self, candidate: _Choice) -> list[Need]:
        name, extra = candidate.key
        wanted = [
            requirement
            for requirement in self._declared(candidate)
            if applies(requirement, self._machine, extra)
            and not (extra and applies(requirement, self._machine))
        ]
        self._prefetch(wanted)
        needs = []
        if extra and candidate.wheel:
            needs += needs_of(Requirement(f"{name}==={candidate.wheel.version}"))
        left_out = self.left_out[candidate] = {}
        for requirement in wanted:
            project = canonicalize_name(requirement.name)
            if project in self._present or self._is_obtainable(requirement):
                needs += needs_of(requirement)
            elif project in self._requested:
                # The user's choice of version stays, and still gets the extras asked of it.
                needs += needs_of(_any_version(project, requirement.extras))
            else:
                left_out[project] = self._conceded.get(project) or self._index.why_no_wheel(
                    requirement, self._machine, self._constraints
                )
        return needs

    def _is_obtainable(self, requirement: Requirement) -> bool:
        conceded = canonicalize_name(requirement.name) in self._conceded
        return not conceded and any(self._wheels(requirement))

    def _wheels(self, requirement: Requirement) -> Iterator[RemoteWheel]:
        name = canonicalize_name(requirement.name)
        narrowed = self._index.constrained(requirement, self._machine, self._constraints)
        if name in self._requested:
            narrowed.url = self._requested[name].url or narrowed.url
        return self._index.candidates(narrowed, self._machine, self._hashes.get(name, ()))

    def _declared(self, choice: _Choice) -> Sequence[Requirement]:
        if choice.wheel is None:
            return self._present[choice.key.name].requirements
        return self._index.requirements(choice.wheel)

    def _prefetch(self, requirements: list[Requirement]) -> None:
        names = (canonicalize_name(each.name) for each in requirements if not each.url)
        self._index.prefetch(name for name in names if name not in self._present)

    def _describe(self, parent: _Choice | None) -> str:
        if parent is None:
            return "the request"
        return f"{parent.key.name} {(parent.wheel or self._present[parent.key.name]).version}"


def needs_of(requirement: Requirement) -> list[Need]:
    name = canonicalize_name(requirement.name)
    extras = sorted(map(canonicalize_name, requirement.extras))
    return [Need(Key(name, extra), requirement) for extra in ("", *extras)]


def _any_version(name: str, extras: Iterable[str] = ()) -> Requirement:
    return Requirement(f"{name}[{','.join(extras)}]")
