"""From the public functions' keyword arguments to a `Selection`."""

import os
from collections.abc import Iterable, Mapping
from typing import TypedDict, cast

from symscope.index.parts import Parts
from symscope.index.settings import IndexOptions
from symscope.inputs.targets import Selection

Target = str | os.PathLike[str]
Targets = Target | Iterable[Target]


class MachineOptions(TypedDict, total=False):
    """The keyword arguments that choose the machine and the index. They mirror the flags."""

    platform: str | None
    python: Target | None
    index_url: str | None
    extra_index_urls: str | Iterable[str]
    find_links: Targets
    no_index: bool
    cache: bool


class Options(MachineOptions, total=False):
    """All the keyword arguments that say how to read targets."""

    imports: str | Iterable[str]
    with_: Targets
    requirements: Targets
    deps: bool
    sysroot: Target | None
    cpu: str | None
    extras: str | Iterable[str]
    groups: str | Iterable[str]
    all_extras: bool
    all_groups: bool
    default_groups: bool
    all_platforms: bool


def selection_of(targets: Targets, options: Options) -> Selection:
    _refuse_unknown(options, Options.__optional_keys__)
    python, sysroot = options.get("python"), options.get("sysroot")
    return Selection(
        targets=strings(targets),
        companions=strings(options.get("with_", ())),
        requirement_files=strings(options.get("requirements", ())),
        imports=strings(options.get("imports", ())),
        deps=options.get("deps", False),
        platform=options.get("platform"),
        python=os.fspath(python) if python else None,
        sysroot=os.fspath(sysroot) if sysroot else None,
        cpu=options.get("cpu"),
        index=IndexOptions(
            options.get("index_url"),
            strings(options.get("extra_index_urls", ())),
            strings(options.get("find_links", ())),
            options.get("no_index", False),
        ),
        cache=options.get("cache", True),
        parts=Parts(
            strings(options.get("extras", ())),
            strings(options.get("groups", ())),
            options.get("all_extras", False),
            options.get("all_groups", False),
            options.get("default_groups", True),
        ),
        all_platforms=options.get("all_platforms", False),
    )


def machine_selection(options: MachineOptions) -> Selection:
    """For the commands that read their targets one at a time."""
    _refuse_unknown(options, MachineOptions.__optional_keys__)
    return selection_of((), cast(Options, options))


def strings(values: Targets) -> tuple[str, ...]:
    if isinstance(values, str | os.PathLike):
        return (os.fspath(values),)
    return tuple(os.fspath(value) for value in values)


def _refuse_unknown(options: Mapping[str, object], known: frozenset[str]) -> None:
    if unknown := sorted(options.keys() - known):
        raise TypeError(f"unexpected keyword argument {unknown[0]!r}")
