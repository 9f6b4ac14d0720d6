"""Turning requirements, locks and `--deps` into wheel files for one machine."""

from collections.abc import Iterable
from contextlib import suppress
from typing import NamedTuple

from packaging.utils import canonicalize_name
from packaging.version import InvalidVersion, Version

from symscope.index.client import Index
from symscope.index.progress import Progress
from symscope.index.remote_wheel import RemoteWheel
from symscope.index.resolve import Present, resolve
from symscope.index.selection import applies
from symscope.inputs.install.distribution import Distribution
from symscope.inputs.install.wheel import Wheel
from symscope.inputs.targets import Targets
from symscope.platforms.machine import Machine


class Downloaded(NamedTuple):
    wheels: list[Wheel]
    unavailable: dict[str, str]  # by project, with the reason


def download(
    targets: Targets,
    machine: Machine,
    dependencies_of: Iterable[Distribution] | None,
    progress: Progress,
) -> Downloaded:
    """`dependencies_of` is None without `--deps`, and otherwise what is already at hand."""
    with Index(targets.index, progress) as index:
        chosen, unavailable = choose(index, targets, machine, dependencies_of)
        paths = index.download(list(chosen))
    wheels = [Wheel.at(*pair) for pair in zip(paths, chosen.values(), strict=True)]
    return Downloaded(wheels, unavailable)


def resolution(
    targets: Targets, machine: Machine, dependencies_of: Iterable[Distribution] | None
) -> list[object]:
    """What `download` would give, by content, with as little downloading as possible."""
    with Index(targets.index, Progress()) as index:
        chosen, unavailable = choose(index, targets, machine, dependencies_of)
        return [str(machine), unavailable, *((w.filename, index.content_id(w)) for w in chosen)]


def choose(
    index: Index, targets: Targets, machine: Machine, dependencies_of: Iterable[Distribution] | None
) -> tuple[dict[RemoteWheel, bool], dict[str, str]]:
    """The wheels, each with whether it is a companion, and the projects that have none."""
    wanted = [want for want in targets.requirements if applies(want.requirement, machine)]
    chosen: dict[str, tuple[RemoteWheel, bool]] = {}
    unavailable: dict[str, str] = {}

    def take(wheel: RemoteWheel, companion: bool) -> None:
        chosen.setdefault(wheel.url, (wheel, companion))

    for lock in targets.locks:
        locked = lock.packages.wheels_for(machine, index)
        unavailable |= locked.unavailable
        for wheel in locked.wheels:
            take(wheel, lock.companion)
    index.prefetch(want.requirement.name for want in wanted if not want.requirement.url)
    names = [canonicalize_name(want.requirement.name) for want in wanted]
    # Two versions of one project can't be resolved together; they are analysed apart.
    if dependencies_of is None or len(set(names)) < len(names):
        for want in wanted:
            found = index.find(want.requirement, machine, want.hashes, targets.constraints)
            take(found, want.companion)
    if dependencies_of is not None:
        distinct = dict(zip(names, wanted, strict=True))
        resolved = resolve(
            index,
            machine,
            [want.requirement for want in distinct.values()],
            _present(dependencies_of) | _locked(chosen, distinct),
            targets.constraints,
            {name: want.hashes for name, want in distinct.items()},
        )
        unavailable |= resolved.unavailable
        for wheel in resolved.wheels:
            name = canonicalize_name(wheel.name)
            take(wheel, name not in distinct or distinct[name].companion)
    return dict(chosen.values()), unavailable


def _present(distributions: Iterable[Distribution]) -> dict[str, Present]:
    found = {}
    for distribution in distributions:
        with suppress(InvalidVersion):
            requirements = () if distribution.companion else distribution.requirements
            found[distribution.name] = Present(Version(distribution.version), requirements)
    return found


def _locked(
    chosen: dict[str, tuple[RemoteWheel, bool]], wanted: Iterable[str]
) -> dict[str, Present]:
    """A lock already lists its packages' dependencies."""
    wheels = [wheel for wheel, _ in chosen.values() if wheel.name not in wanted]
    return {wheel.name: Present(wheel.version, ()) for wheel in wheels}
