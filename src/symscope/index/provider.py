"""The resolvelib provider of `--deps`, `port` and `solve`. Each says which releases it offers."""

from abc import abstractmethod
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Generic, NamedTuple, Protocol, TypeVar

import resolvelib
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name
from packaging.version import Version

from symscope.errors import DownloadError
from symscope.index.selection import applies, combined
from symscope.platforms.machine import Machine

# Each rejected version costs a request, so a conflict gets only so many tries.
MOST_REJECTIONS = 20
MOST_ROUNDS = 20_000


class _Versioned(Protocol):
    @property
    def version(self) -> Version: ...


_Release = TypeVar("_Release", bound=_Versioned)


class Key(NamedTuple):
    """A project, or one of its extras, which is resolved like a project of the same version."""

    name: str
    extra: str = ""


class Need(NamedTuple):
    key: Key
    requirement: Requirement


@dataclass(frozen=True)
class Candidate(Generic[_Release]):
    key: Key
    release: _Release


def needs_of(requirements: Iterable[Requirement]) -> list[Need]:
    """A need for each requirement's project, and one for each of its extras."""
    return [
        Need(Key(canonicalize_name(requirement.name), extra), requirement)
        for requirement in requirements
        for extra in ("", *sorted(map(canonicalize_name, requirement.extras)))
    ]


class Provider(resolvelib.AbstractProvider[Need, Candidate[_Release], Key]):
    def __init__(self, machine: Machine) -> None:
        self.machine = machine
        # The projects on which their dependents cannot agree, each with the explanation.
        self.conflicts: dict[str, str] = {}
        # Those of them for which the search stopped before it had tried every release.
        self.abandoned: set[str] = set()

    @abstractmethod
    def releases(self, requirement: Requirement) -> Iterable[_Release]:
        """The releases that meet a requirement, the most preferred first."""

    @abstractmethod
    def declared(self, release: _Release) -> Sequence[Requirement]:
        """All of a release's Requires-Dist lines."""

    @abstractmethod
    def heeded(self, wanted: list[Requirement], by: Candidate[_Release]) -> Iterable[Requirement]:
        """Which of a candidate's requirements the resolver must meet."""

    def is_pinned_first(self, name: str, is_root: bool) -> bool:
        return is_root

    def resolve(self, roots: Iterable[Requirement]) -> list[Candidate[_Release]]:
        """Choose releases. A conflict is recorded, and the search starts over without it."""
        needs = needs_of(roots)
        while True:
            try:
                return self._choose(needs)
            except resolvelib.ResolutionImpossible as conflict:
                self._record(conflict)
            except resolvelib.ResolutionTooDeep:
                raise DownloadError("the dependencies are too tangled: pin more versions") from None

    def resolve_strictly(self, roots: Iterable[Requirement]) -> list[Candidate[_Release]] | None:
        """Choose releases that meet every requirement. None if there is a conflict."""
        try:
            return self._choose(needs_of(roots))
        except (resolvelib.ResolutionImpossible, resolvelib.ResolutionTooDeep):
            return None

    def _choose(self, needs: list[Need]) -> list[Candidate[_Release]]:
        result = resolvelib.Resolver(self, _RejectionLimit()).resolve(needs, MOST_ROUNDS)
        return list(result.mapping.values())

    def _record(self, conflict: resolvelib.ResolutionImpossible[Any, Any]) -> None:
        names = {need.key.name for need, _ in conflict.causes}
        name = min(names - self.conflicts.keys() or names)
        demands = {
            (f"{parent.key.name} {parent.release.version}" if parent else "the request")
            + f" needs {name}{need.requirement.specifier}"
            for need, parent in conflict.causes
            if need.key.name == name
        }
        reason = f"no wheel of {name} for {self.machine} suits all: {'; '.join(sorted(demands))}"
        if isinstance(conflict, _TooManyRejections):
            self.abandoned.add(name)
            reason += f" (the search stopped after {MOST_REJECTIONS} releases)"
        if name in self.conflicts:
            raise DownloadError(reason) from None
        self.conflicts[name] = reason

    def wanted_by(self, candidate: Candidate[_Release]) -> list[Requirement]:
        """A project's requirements on this machine, or those that an extra adds."""
        extra = candidate.key.extra
        return [
            requirement
            for requirement in self.declared(candidate.release)
            if applies(requirement, self.machine, extra)
            and not (extra and applies(requirement, self.machine))
        ]

    def identify(self, requirement_or_candidate: Need | Candidate[_Release]) -> Key:
        return requirement_or_candidate.key

    def get_preference(
        self,
        identifier: Key,
        resolutions: Any,
        candidates: Any,
        information: Any,
        backtrack_causes: Any,
    ) -> tuple[bool, bool, bool, Key]:
        name = identifier.name
        is_troubled = any(need.key.name == name for need, _ in backtrack_causes)
        is_root = any(parent is None for _, parent in information[identifier])
        return not self.is_pinned_first(name, is_root), not is_troubled, not is_root, identifier

    def find_matches(
        self,
        identifier: Key,
        requirements: Mapping[Key, Iterator[Need]],
        incompatibilities: Mapping[Key, Iterator[Candidate[_Release]]],
    ) -> Callable[[], Iterator[Candidate[_Release]]]:
        needs = [*requirements.get(Key(identifier.name), ()), *requirements[identifier]]
        # In a conflict the first need wins, which is the user's if the user has one.
        needs = needs[:1] if identifier.name in self.conflicts else needs
        requirement = combined(need.requirement for need in needs)
        rejected = set(incompatibilities[identifier])

        def matches() -> Iterator[Candidate[_Release]]:
            found = (Candidate(identifier, release) for release in self.releases(requirement))
            return (candidate for candidate in found if candidate not in rejected)

        return matches

    def is_satisfied_by(self, requirement: Need, candidate: Candidate[_Release]) -> bool:
        return candidate.key.name in self.conflicts or requirement.requirement.specifier.contains(
            candidate.release.version, prereleases=True
        )

    def get_dependencies(self, candidate: Candidate[_Release]) -> list[Need]:
        name, extra = candidate.key
        same_version = [Requirement(f"{name}==={candidate.release.version}")] if extra else []
        return needs_of([*same_version, *self.heeded(self.wanted_by(candidate), candidate)])


class _TooManyRejections(resolvelib.ResolutionImpossible[Any, Any]):
    pass


class _RejectionLimit(resolvelib.BaseReporter[Any, Any, Any]):
    def __init__(self) -> None:
        self._rejections: Counter[str] = Counter()

    def rejecting_candidate(self, criterion: Any, candidate: object) -> None:
        name = criterion.information[0].requirement.key.name
        self._rejections[name] += 1
        if self._rejections[name] > MOST_REJECTIONS:
            raise _TooManyRejections(criterion.information)
