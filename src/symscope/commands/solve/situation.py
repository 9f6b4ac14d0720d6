"""Which versions there are now, what each package and the user require, and what may change."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import suppress
from functools import cache
from typing import NamedTuple

from packaging.requirements import InvalidRequirement, Requirement
from packaging.tags import Tag
from packaging.utils import canonicalize_name
from packaging.version import InvalidVersion, Version

from symscope.commands.solve.checker import Changes, Checker
from symscope.errors import InputError
from symscope.index.locks.model import PackageList, holds
from symscope.index.remote_wheel import RemoteWheel
from symscope.index.selection import applies, combined, is_pinned
from symscope.inputs.install.distribution import Distribution
from symscope.inputs.targets import lock, project
from symscope.inputs.targets.model import Selection, Targets


class Demand(NamedTuple):
    """One package's requirement of another, on this machine and with the extras in use."""

    owner: str
    requirement: Requirement

    @property
    def name(self) -> str:
        return name_of(self.requirement)

    def admits(self, version: Version | None) -> bool:
        return version is not None and self.requirement.specifier.contains(version, True)


class Situation:
    def __init__(self, checker: Checker, keep: Collection[str], listed: PackageList | None) -> None:
        plan, install, _ = checker.start
        self.index, self.install, self.targets = checker.index, install, checker.inputs.targets
        self.machine = checker.inputs.download_machine(plan)
        self.packages = install.layout.distributions
        self.versions = dict(_versions(self.packages.values()))
        self.left_out = checker.inputs.left_out
        self.listed = listed
        self.asked = list(self._asked())
        self.keep: set[str] = set(map(canonicalize_name, keep))
        if unknown := sorted(self.keep - self.packages.keys()):
            raise InputError(f"--keep {unknown[0]}: no such package among the targets")
        self.given_wheels = {
            wheel.name: wheel for wheel in self.targets.wheels if wheel in plan.wheels
        }
        # An exact version says where to start. Any other specifier is a limit.
        self.pinned = {name_of(r) for r in self.asked if is_pinned(r.specifier)} | {
            *self.given_wheels
        }
        self.releases = cache(self._releases)
        self.why_held = cache(self._why_held)
        self.extras, self.demands = self.walk({})
        self.dependents: dict[str, list[Demand]] = {}
        for demand in self.demands:
            self.dependents.setdefault(demand.name, []).append(demand)

    def _asked(self) -> Iterator[Requirement]:
        wanted = [*self.targets.requirements, *self.targets.met_requirements]
        yield from (w.requirement for w in wanted if applies(w.requirement, self.machine))
        if self.listed and (own := self.listed.project):
            yield from (
                r for r in own.requirements(self.listed.tool) if holds(r.marker, self.machine)
            )

    def hold(self, names: Iterable[str]) -> None:
        self.keep.update(names)
        self.why_held.cache_clear()
        self.releases.cache_clear()

    def _why_held(self, name: str) -> str | None:
        package = self.packages.get(name)
        if name in self.keep:
            return "--keep holds it"
        if any(r.url for r in self.asked if name_of(r) == name):
            return "it is asked for by its URL"
        if self.is_condas(package) if package else self.install.conda.has(name):
            return "conda owns it, and only conda may change it"
        if package is None:
            return None
        if name in self.given_wheels:
            filename = self.given_wheels[name].path.name
            is_published = any(wheel.filename == filename for wheel in self.index.wheels(name))
            return None if is_published else "it is a local wheel, which no index has"
        if name not in self.versions or not (package.wheel or package.is_published):
            return "it was not installed from a package index"
        return None

    def _releases(self, name: str) -> list[RemoteWheel]:
        """Those that could take a project's place, oldest first."""
        if self.why_held(name):
            return []
        limits = [r for r in self.asked if name_of(r) == name and not is_pinned(r.specifier)]
        constraints = [*self.targets.constraints]
        constraints += (
            self.listed.project.constraints if self.listed and self.listed.project else ()
        )
        wanted = self.index.constrained(
            combined([Requirement(name), *limits]), self.machine, constraints
        )
        now, package = self.versions.get(name), self.packages.get(name)
        is_native = package in self.install.by_owner and package.tags and not _is_pure(package.tags)

        def is_relic(wheel: RemoteWheel) -> bool:
            """A release from before the native code has no native fault, and is no answer."""
            return bool(is_native and now and wheel.version < now and _is_pure(wheel.tags))

        offered = self.index.releases(wanted, self.machine)
        found = [wheel for wheel in offered if wheel.version != now and not is_relic(wheel)]
        return sorted(found, key=lambda wheel: wheel.version)

    def version_of(self, name: str, changes: Changes) -> Version | None:
        if name not in changes:
            return self.versions.get(name)
        wheel = changes[name]
        return wheel.version if wheel else None

    def declared_by(self, name: str, changes: Changes) -> Sequence[Requirement]:
        if wheel := changes.get(name):
            return self.index.requirements(wheel)
        package = self.packages.get(name)
        # conda's packages have other names for their dependencies, and conda has seen to those.
        return () if package is None or self.is_condas(package) else package.requirements

    def is_condas(self, package: Distribution) -> bool:
        return bool(
            package.conda or package.installer == "conda" or self.install.conda.package_of(package)
        )

    def walk(self, changes: Changes) -> tuple[dict[str, set[str]], list[Demand]]:
        """The packages that stay, each with its extras in use, and all that they require."""
        extras: dict[str, set[str]] = {}
        demands: list[Demand] = []
        pending = [*self.asked, *map(Requirement, filter(self.stands_alone, self.versions))]
        for wanted in pending:
            name = name_of(wanted)
            known = extras.setdefault(name, set())
            for extra in sorted({"", *map(canonicalize_name, wanted.extras)} - known):
                known.add(extra)
                for requirement in self.declared_by(name, changes):
                    is_plain = holds(requirement.marker, self.machine)
                    is_extras = extra and holds(requirement.marker, self.machine, [extra])
                    if (is_extras and not is_plain) if extra else is_plain:
                        demands.append(Demand(name, requirement))
                        pending.append(requirement)
        return extras, demands

    def stands_alone(self, name: str) -> bool:
        """Whether it stays even if nothing requires it, unlike a downloaded dependency."""
        package = self.packages[name]
        return not package.wheel or not package.companion or name in self.given_wheels

    def unmet(self, changes: Changes) -> list[Demand]:
        """The requirements that the versions break, of the targets and of what these need."""
        demands = self.walk(changes)[1] if changes else self.demands
        needs: dict[str, list[Demand]] = {}
        for demand in demands:
            needs.setdefault(demand.owner, []).append(demand)
        names = [n for n, package in self.packages.items() if not package.companion]
        seen = set(names)
        for demand in (demand for name in names for demand in needs.get(name, ())):
            if demand.name not in seen:
                seen.add(demand.name)
                names.append(demand.name)
        return [d for name in names for d in needs.get(name, ()) if self._is_broken(d, changes)]

    def _is_broken(self, demand: Demand, changes: Changes) -> bool:
        if demand.admits(version := self.version_of(demand.name, changes)):
            return False
        if self.targets.locks and not changes.keys() & {demand.owner, demand.name}:
            return False  # its tool has resolved it, perhaps under an override
        # What has no wheel, or no version to tell, cannot be judged.
        is_unknown = self.is_unversioned(demand.name) or demand.name in self.left_out
        return version is not None or not (is_unknown or self.comes_as_source(demand.requirement))

    def is_unversioned(self, name: str) -> bool:
        """Whether it is there with no version to tell, as a source folder or conda's may be."""
        return name not in self.versions and (name in self.packages or self.install.conda.has(name))

    def comes_as_source(self, requirement: Requirement) -> bool:
        """Whether an installer would build a dependency that is absent now."""
        name = name_of(requirement)
        if name in self.versions or any(self.index.candidates(requirement, self.machine)):
            return False
        sources = self.index.listing(name, machine=self.machine).sources
        return any(requirement.specifier.contains(source.version) for source in sources)


def package_list(targets: Targets) -> PackageList | None:
    """The lock or the project that is a target, or the lock whose environment is."""
    if targets.locks:
        return targets.locks[0].packages
    if targets.environment and (file := project.lock_in(targets.environment.prefix.parent)):
        lock.add(beside := Targets(Selection(), targets.index), file, companion=False)
        return beside.locks[0].packages
    return None


def name_of(requirement: Requirement) -> str:
    return canonicalize_name(requirement.name)


def _versions(packages: Iterable[Distribution]) -> Iterator[tuple[str, Version]]:
    for package in packages:
        with suppress(InvalidVersion, InvalidRequirement):
            yield Requirement(package.name).name, Version(package.version)


def _is_pure(tags: Iterable[Tag]) -> bool:
    return all(tag.platform == "any" for tag in tags)
