"""Where an installation departs from its own records and requirements."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import lru_cache
from typing import TYPE_CHECKING

from packaging.version import InvalidVersion, Version

from symscope.findings.records import Remedy
from symscope.findings.wording import leaf, listing
from symscope.inputs.install.distribution import Distribution
from symscope.inputs.install.model import Install
from symscope.inputs.install.record import UNLISTED, has_size, recorded_files
from symscope.rules.causes import installer

if TYPE_CHECKING:  # slow to import
    from packaging.requirements import Requirement


@lru_cache(maxsize=1)
def deleted_by_leaf(install: Install) -> dict[str, Distribution]:
    return {leaf(path): owner for path, owner in install.layout.deleted.items()}


@lru_cache(maxsize=1)
def replaced(install: Install) -> dict[Distribution, list[str]]:
    """The binaries that are not the size that was installed. conda edits its own as it installs."""
    layout, found = install.layout, defaultdict(list)
    for owner, binaries in install.by_owner.items():
        if owner.info_folder and owner.installer != "conda":
            records = recorded_files(layout, owner)
            for path in (binary.path for binary in binaries if not binary.error):
                if not has_size(layout, path, records.get(path, UNLISTED)):
                    found[owner].append(path)
    return {owner: paths for owner, paths in found.items() if not install.conda.package_of(owner)}


def unmet(install: Install, owner: Distribution) -> dict[str, "Requirement"]:
    """Of an environment. conda's packages follow conda's own requirements, among themselves."""
    if not install.is_environment:
        return {}
    installed, conda = install.layout.distributions, install.conda
    wanted = owner.dependencies(install.machine)
    found = {name: r for name, r in wanted.items() if not _is_met(r, installed.get(name))}
    if found and conda.package_of(owner):
        return {
            n: r for n, r in found.items() if n in installed and not conda.package_of(installed[n])
        }
    return {n: r for n, r in found.items() if n in installed or not conda.has(n)}


def _is_met(requirement: "Requirement", installed: Distribution | None) -> bool:
    if installed and installed.version:
        with suppress(InvalidVersion):
            return requirement.specifier.contains(installed.version, prereleases=True)
    return installed is not None


def meet(install: Install, requirements: dict[str, "Requirement"]) -> Remedy | None:
    specs = [(name, _specifier(install, name, wanted)) for name, wanted in requirements.items()]
    return installer.change(install, "install what it requires", *specs) if specs else None


def _specifier(install: Install, name: str, wanted: "Requirement") -> str:
    """With what its other users ask, as far as that agrees, so that one command serves them all."""
    everyone = install.layout.distributions
    asked = (owner.dependencies(install.machine).get(name) for owner in everyone.values())
    specifiers = [wanted.specifier, *(other.specifier for other in asked if other)]
    floors = {Version(c.version) for own in specifiers for c in own if c.operator in (">=", "~=")}
    least = max(wanted.specifier.filter(floors, prereleases=True), default=None)
    if least is None or any(clause.operator == "==" for clause in wanted.specifier):
        return str(wanted.specifier)
    agreeing = (own for own in specifiers if own.contains(least, prereleases=True))
    limits = {str(c) for own in agreeing for c in own if not c.operator.startswith(">")}
    # Its other users may have been built for the major version that is installed.
    stays = name in everyone and everyone[name].version.startswith(f"{least.major}.")
    if stays and all(limit.startswith("!=") for limit in limits):
        limits.add(f"<{least.major + 1}")
    return ",".join([f">={least}", *sorted(limits)])


def evidence(install: Install, owners: Iterable[Distribution | None]) -> Iterator[str]:
    """What is amiss among the packages of a failure, the one that asks first."""
    owner, *others = dict.fromkeys(owners)
    for name, requirement in _unmet_among(install, owner, others).items():
        installed = install.layout.distributions[name]
        yield f"{owner} requires {name}{requirement.specifier}, and {installed} is installed"
    for package in (owner, *others):
        if paths := package and replaced(install).get(package):
            yield f"not as {package} installed it: {listing(map(install.layout.display, paths), 2)}"


def remedies(install: Install, owners: Iterable[Distribution | None]) -> Iterator[Remedy | None]:
    owner, *others = dict.fromkeys(owners)
    yield meet(install, _unmet_among(install, owner, others))
    yield installer.reinstall(
        install, (d for d in (owner, *others) if d and d in replaced(install))
    )


def _unmet_among(
    install: Install, owner: Distribution | None, others: list[Distribution | None]
) -> dict[str, "Requirement"]:
    names = {other.name for other in others if other}
    return {n: r for n, r in (unmet(install, owner) if owner else {}).items() if n in names}
