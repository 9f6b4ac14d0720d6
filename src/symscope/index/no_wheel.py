"""Says why no wheel fits a requirement, what does exist, and what to pass."""

from bisect import bisect_left
from collections.abc import Iterable, Sequence

from packaging.requirements import Requirement
from packaging.version import Version

from symscope.index.pages import Listing
from symscope.index.remote_wheel import RemoteWheel
from symscope.index.selection import fits_python, fits_tags, is_pinned
from symscope.index.urls import shown
from symscope.platforms.machine import Machine, parse_python

_NEIGHBOURS = 3


def explain(
    requirement: Requirement, machine: Machine, listing: Listing, locations: Sequence[str]
) -> str:
    """Name the first test that all of a project's files fail: version, tags or hash."""
    name, specifier = requirement.name, requirement.specifier
    versions = {wheel.version for wheel in listing.wheels} | {s.version for s in listing.sources}
    if requirement.url and not listing.wheels:
        return f"{shown(requirement.url)} is not a wheel of {name}: build one and pass its path"
    if not locations and not versions:
        return f"nowhere to look for {name}: --no-index is set, so pass --find-links"
    if not versions:
        return (
            f"no project named {name} at {', '.join(map(shown, locations))}: "
            "check the spelling, or pass --extra-index-url or --find-links"
        )
    matching = list(specifier.filter(versions))
    if not matching:
        nearest = _joined(_nearest(sorted(versions), requirement))
        return f"no release matches {name}{specifier}: the nearest versions are {nearest}"
    wheels = [wheel for wheel in listing.wheels if wheel.version in matching]
    if not wheels:
        reason = f"{name} {max(matching)} is published as source only: build a wheel and pass it"
    elif fitting := [wheel for wheel in wheels if fits_tags(wheel, machine)]:
        return _explain_fitting(requirement, machine, fitting)
    else:
        reason = _explain_tags(name, machine, wheels)
    others = {
        wheel.version
        for wheel in listing.wheels
        if fits_tags(wheel, machine)
        and fits_python(wheel.requires_python, machine)
        and not wheel.yanked
    }
    if others:
        reason += (
            f". Versions with a wheel that fits: {_joined(_nearest(sorted(others), requirement))}"
        )
    return reason


def _explain_fitting(requirement: Requirement, machine: Machine, wheels: list[RemoteWheel]) -> str:
    runnable = [wheel for wheel in wheels if fits_python(wheel.requires_python, machine)]
    newest = max(runnable or wheels, key=lambda wheel: wheel.version)
    release = f"{requirement.name} {newest.version}"
    if not runnable:
        return (
            f"{release} requires Python {newest.requires_python}, not {machine.python}: "
            "pass --python, or ask for another version"
        )
    if all(wheel.yanked for wheel in runnable) and not is_pinned(requirement.specifier):
        return f"{release} was yanked: ask for {requirement.name}=={newest.version} to take it"
    return f"{newest.filename} has none of the hashes that the requirement allows"


def _explain_tags(name: str, machine: Machine, wheels: list[RemoteWheel]) -> str:
    version = max(wheel.version for wheel in wheels)
    pythons: dict[str, set[str]] = {}
    for wheel in wheels:
        if wheel.version.public == version.public:
            for tag in wheel.tags:
                python = parse_python(tag.abi) or parse_python(tag.interpreter)
                onwards = {"abi3": "+", "abi3t": "t+"}.get(tag.abi, "")
                label = f"{python or tag.interpreter}{onwards}"
                pythons.setdefault(tag.platform, set()).add(label)
    platforms: dict[str, list[str]] = {}
    for platform, labels in sorted(pythons.items()):
        in_order = sorted(labels, key=lambda label: (len(label.rstrip("t+")), label))
        platforms.setdefault(_joined(in_order), []).append(platform)
    offers = "; ".join(f"{_joined(tags)} (Python {labels})" for labels, tags in platforms.items())
    return (
        f"{name} {version.public} has no wheel for {machine}. It has wheels for {offers}: "
        "choose one with --platform and --python"
    )


def _nearest(versions: list[Version], requirement: Requirement) -> list[Version]:
    """The versions around the one that a requirement names, else the newest."""
    try:
        named = max(Version(part.version.removesuffix(".*")) for part in requirement.specifier)
    except ValueError:
        return versions[-_NEIGHBOURS:]
    place = bisect_left(versions, named)
    return versions[max(0, place - _NEIGHBOURS) : place + _NEIGHBOURS]


def _joined(items: Iterable[object]) -> str:
    return ", ".join(map(str, items))
