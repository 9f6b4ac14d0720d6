"""Which of a root's Pythons are asked about, and the machine that each is."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from symscope.errors import InputError, NothingToCheck
from symscope.findings.wording import listing
from symscope.inputs import machines
from symscope.inputs.install.facts import Reader
from symscope.inputs.install.installed import RootDisk, metadata_folders, tags_of
from symscope.inputs.install.root import Root, RootPython
from symscope.inputs.targets import Targets
from symscope.platforms.machine import Machine, Platform, Release, System, parse_python

_GLIBC_VERSION = re.compile(r"GLIBC_(\d+)\.(\d+)")


class Rooted(NamedTuple):
    root: Root
    python: RootPython
    machine: Machine  # with the release of the root's glibc


def chosen_pythons(targets: Targets, reader: Reader, platforms: Sequence[Platform]) -> list[Rooted]:
    if targets.environment or targets.folders or targets.binaries or targets.selection.sysroot:
        raise InputError(
            f"{targets.roots[0].target} is a whole system, so no environment, folder, binary or "
            "--sysroot of this host goes with it. To use only its libraries, give it as --sysroot"
        )
    found = [
        Rooted(root, python, Machine(_platform(root, python, reader), python.python))
        for root in targets.roots
        for python in _asked_about(root, targets)
    ]
    wanted = [platform.without_release() for platform in platforms]
    fitting = [x for x in found if not wanted or x.machine.platform.without_release() in wanted]
    if not fitting:
        offered = listing(str(x.machine.platform.without_release()) for x in found)
        raise InputError(f"{found[0].root.target} is for {offered}, which contradicts --platform")
    return fitting


def _asked_about(root: Root, targets: Targets) -> list[RootPython]:
    selection, pythons = targets.selection, root.pythons
    if not pythons:
        raise NothingToCheck(
            f"{root.target} holds no Python. To check a wheel against the libraries of a root "
            "folder, give it as --sysroot"
        )
    if selection.python:
        version, named = (
            parse_python(selection.python),
            root.python_run_as(selection.python, pythons),
        )
        pythons = [p for p in pythons if (p.python == version if version else p is named)]
        if not pythons:
            offered = listing((f"{p.python} in {p.prefix}" for p in root.pythons), 8)
            raise InputError(f"--python {selection.python}: {root.target} has only {offered}")
    filled = list(filter(root.has_packages, pythons))
    # With any of these, the question is about one process.
    if selection.imports:
        return [next((p for p in filled if root.has_module(p, selection.imports[0])), pythons[0])]
    if targets.scripts or targets.wheels or targets.requirements or targets.locks:
        return pythons[:1]
    return filled or pythons[:1]


def _platform(root: Root, python: RootPython, reader: Reader) -> Platform:
    programs = filter(None, (python.interpreter, "/bin/sh", "/usr/bin/env"))
    for file in filter(None, map(root.tree.file, programs)):
        images = reader.read(file).images
        for platform in machines.platforms_of_images(images):
            loaders = filter(None, (image.interpreter for image in images))
            release = max(_glibc_releases(root, next(loaders, ""), reader), default=None)
            return replace(platform, release=release if platform.system is System.GLIBC else None)
    disk = RootDisk(root.tree)
    folders = (folder for site in python.site_dirs for folder in metadata_folders(site, disk))
    for platform in machines.claimed_platforms(t for f in folders for t in tags_of(f, disk)):
        return platform
    raise InputError(f"{root.target}: no program or package tells which processor it is for")


def _glibc_releases(root: Root, loader: str, reader: Reader) -> Iterator[Release]:
    """glibc defines a symbol version for each of its releases that added a function."""
    folder = root.tree.real_path(loader).rpartition("/")[0]
    file = root.tree.file(f"{folder}/libc.so.6")
    for image in reader.read(file).images if file else ():
        for version in filter(None, map(_GLIBC_VERSION.match, image.defined_versions)):
            yield int(version[1]), int(version[2])
