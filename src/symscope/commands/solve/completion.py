"""What else must change, by the declared requirements, once some releases are chosen."""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

from packaging.requirements import Requirement
from packaging.version import Version

from symscope.commands.solve.checker import Changes
from symscope.commands.solve.situation import Situation, name_of
from symscope.errors import DownloadError
from symscope.index.provider import Candidate, Provider
from symscope.index.remote_wheel import RemoteWheel
from symscope.index.selection import applies

# Releases that were found not to work together.
Incompatibility = frozenset[tuple[str, Version | None]]
METADATA_AT_ONCE = 8


class _Unchanged(NamedTuple):
    name: str
    version: Version


_Release = RemoteWheel | _Unchanged


def completed(
    situation: Situation,
    pins: Mapping[str, RemoteWheel],
    incompatibilities: Collection[Incompatibility] = (),
    unheeded: Collection[str] = (),
) -> Changes | None:
    """All the changes, or None if the requirements cannot be met.

    What the packages in `unheeded` require of the pinned ones doesn't count.
    """
    provider = _Completion(situation, pins, incompatibilities, unheeded)
    if (chosen := provider.resolve_strictly(map(Requirement, pins))) is None:
        return None
    changes: dict[str, RemoteWheel | None] = dict(pins)
    changes |= {c.key.name: c.release for c in chosen if isinstance(c.release, RemoteWheel)}
    needed = situation.walk(changes)[0].keys() | pins.keys()
    dropped = dict.fromkeys(sorted(situation.versions.keys() & situation.extras.keys() - needed))
    return {name: wheel for name, wheel in changes.items() if name in needed} | dropped


class _Completion(Provider[_Release]):
    """Visits only what a change touches, so its cost doesn't grow with the environment."""

    def __init__(
        self,
        situation: Situation,
        pins: Mapping[str, RemoteWheel],
        incompatibilities: Collection[Incompatibility],
        unheeded: Collection[str],
    ) -> None:
        super().__init__(situation.machine)
        self._situation = situation
        self._pins = pins
        self._incompatibilities = incompatibilities
        self._unheeded = unheeded

    def releases(self, requirement: Requirement) -> Iterator[_Release]:
        """The present one, then the nearest upgrade, then the nearest downgrade."""
        name, specifier = name_of(requirement), requirement.specifier
        now = self._situation.versions.get(name)
        if name in self._pins:
            yield from [self._pins[name]] * specifier.contains(self._pins[name].version, True)
            return
        if now is not None and specifier.contains(now, True):
            yield _Unchanged(name, now)
        others = [w for w in self._situation.releases(name) if specifier.contains(w.version, True)]
        upgrades = [wheel for wheel in others if now is not None and wheel.version > now]
        ordered = upgrades + others[: len(others) - len(upgrades)][::-1]
        for position, wheel in enumerate(ordered):
            if position % METADATA_AT_ONCE == 1:
                self._situation.index.prefetch_metadata(ordered[position:][:METADATA_AT_ONCE])
            if self._suits_the_pins(wheel):
                yield wheel

    def _suits_the_pins(self, wheel: RemoteWheel) -> bool:
        together = {(w.name, w.version) for w in (wheel, *self._pins.values())}
        if any(known <= together for known in self._incompatibilities):
            return False
        try:
            declared = self.declared(wheel)
        except DownloadError:
            return False
        return all(
            requirement.specifier.contains(pin.version, True)
            for requirement in declared
            if (pin := self._pins.get(name_of(requirement))) and applies(requirement, self.machine)
        )

    def declared(self, release: _Release) -> Sequence[Requirement]:
        if isinstance(release, RemoteWheel):
            return self._situation.index.requirements(release)
        return self._situation.declared_by(release.name, {})

    def heeded(self, wanted: list[Requirement], by: Candidate[_Release]) -> Iterable[Requirement]:
        situation, (name, extra) = self._situation, by.key
        in_use = situation.extras.get(name, set())
        if isinstance(by.release, _Unchanged) and extra in in_use:
            return []
        wanted = [r for r in wanted if not situation.is_unversioned(name_of(r))]
        situation.index.prefetch(name_of(r) for r in wanted if name_of(r) not in situation.versions)
        found = [
            requirement for requirement in wanted if not situation.comes_as_source(requirement)
        ]
        if not extra and isinstance(by.release, RemoteWheel):
            found += [Requirement(f"{name}[{each}]") for each in sorted(in_use) if each]
            found += self._displaced_by(by.release)
        return found

    def _displaced_by(self, wheel: RemoteWheel) -> Iterator[Requirement]:
        """The packages that don't admit a release must change too."""
        for demand in self._situation.dependents.get(wheel.name, ()):
            is_waived = demand.owner in self._unheeded and wheel.name in self._pins
            if not (is_waived or demand.admits(wheel.version) or demand.owner == wheel.name):
                yield Requirement(f"{demand.owner}!={self._situation.versions[demand.owner]}")
