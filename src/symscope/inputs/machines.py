"""Which machines the inputs are for, and which wheels can be installed together on each."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cache

from packaging.tags import Tag
from packaging.version import InvalidVersion, Version

from symscope.binary.model import Format, Image, Kind
from symscope.inputs.install.wheel import Wheel
from symscope.platforms.machine import (
    Machine,
    Platform,
    Python,
    System,
    parse_python,
    platforms_of_tag,
)

_MODULE_SUFFIX = re.compile(r"\.(?:cpython-|cp)(\d+t?)[dm]*-[\w-]+\.(?:so|pyd)$")


def claimed_platforms(tags: Iterable[Tag]) -> list[Platform]:
    return sorted({p.without_release() for tag in tags for p in platforms_of_tag(tag.platform)})


def pinned_pythons(tags: Iterable[Tag]) -> list[Python]:
    """The Pythons that tags name exactly. Stable-ABI and pure wheels name none."""
    found = set()
    for tag in tags:
        if not tag.abi.startswith("abi3") and not tag.interpreter.startswith("py"):
            found.add(parse_python(tag.abi) or parse_python(tag.interpreter))
    return sorted(filter(None, found))


def fits(tags: Collection[Tag], machine: Machine) -> bool:
    """Whether a wheel installs on some release of the machine's platform."""
    platform = machine.platform.without_release()
    accepted = _python_tags(machine.python)
    return any((t.interpreter, t.abi) in accepted and runs_on(t, platform) for t in tags)


@cache
def _python_tags(python: Python) -> frozenset[tuple[str, str]]:
    one_tag = Platform(System.WINDOWS, "x86_64")  # any platform would do
    return frozenset((tag.interpreter, tag.abi) for tag in Machine(one_tag, python).wheel_tags)


def runs_on(tag: Tag, platform: Platform) -> bool:
    if tag.platform == "any":
        return True
    if tag.platform.startswith("linux_"):
        return platform.is_linux and any(p.arch == platform.arch for p in claimed_platforms([tag]))
    return platform in claimed_platforms([tag])


def pythons_for(wheels: Sequence[Wheel], platform: Platform, default: Python) -> list[Python]:
    """The fewest Pythons on which every one of a platform's wheels installs."""
    tags = [[t for t in wheel.tags if runs_on(t, platform)] for wheel in wheels]
    chosen = pinned_pythons(tag for own in tags for tag in own)
    for own in sorted(filter(None, tags), key=_oldest_python, reverse=True):
        if not any(fits(own, Machine(platform, known)) for known in chosen):
            python = max(_oldest_python(own), default)
            # abi3 is only for builds with the GIL, and abi3t as a tag only for those without.
            other = replace(python, free_threaded=not python.free_threaded)
            chosen.append(max(python, other, key=lambda p: fits(own, Machine(platform, p))))
    return chosen or [default]


def _oldest_python(tags: Iterable[Tag]) -> Python:
    named = (parse_python(tag.interpreter) for tag in tags)
    return min(filter(None, named), default=Python((3, 0)))


def installable_sets(wheels: Sequence[Wheel]) -> list[list[Wheel]]:
    """Split wheels for one machine so that no set has two of one project."""
    projects = defaultdict(list)
    for wheel in sorted(wheels, key=lambda w: (w.name, _in_order(w.version), w.path)):
        projects[wheel.name].append(wheel)
    # A target replaces a companion of the same project.
    rivals = [[w for w in own if not w.companion] or own for own in projects.values()]
    count = max(map(len, rivals), default=1)
    return [[own[min(index, len(own) - 1)] for own in rivals] for index in range(count)]


def _in_order(version: str) -> Version:
    with suppress(InvalidVersion):  # conda has others, such as 9e
        return Version(version)
    return Version("0")


def platform_of_image(image: Image) -> Platform | None:
    if image.kind is Kind.INERT:
        return None
    if image.format is Format.ELF:
        names = [image.interpreter or "", *(need.name for need in image.needs)]
        is_musl = any(name == "libc.so" or "-musl-" in name or ".musl-" in name for name in names)
        word = "musllinux" if is_musl else "linux"
    else:
        word = "macos" if image.format is Format.MACHO else "windows"
    return next(iter(platforms_of_tag(f"{word}_{image.arch}")), None)


def platforms_of_images(images: Sequence[Image]) -> list[Platform]:
    """What untagged binaries are for. Modules say it best, then libraries, then programs."""
    for chosen in (
        [image for image in images if image.entry_points],
        [image for image in images if image.kind is not Kind.EXECUTABLE],
        images,
    ):
        if found := set(filter(None, map(platform_of_image, chosen))):
            return sorted({with_real_libc(platform, images) for platform in found})
    return []


def with_real_libc(platform: Platform, images: Sequence[Image]) -> Platform:
    """A plain linux tag, or a library that needs no libc, doesn't say which libc it is for."""
    own = [image for image in images if image.arch == platform.arch]
    musl = Platform(System.MUSL, platform.arch)
    is_musl = platform.is_linux and not _needs_glibc(own) and musl in map(platform_of_image, own)
    return musl if is_musl else platform


def with_libc_named(tag: Tag, images: Sequence[Image]) -> Tag:
    """A plain linux tag, narrowed to the one libc that these binaries need."""
    for platform in claimed_platforms([tag]):
        own = [image for image in images if image.arch == platform.arch]
        if with_real_libc(platform, own).system is System.MUSL:
            return Tag(tag.interpreter, tag.abi, f"musl{tag.platform}")
        if _needs_glibc(own):
            return Tag(tag.interpreter, tag.abi, f"many{tag.platform}")
    return tag


def _needs_glibc(images: Iterable[Image]) -> bool:
    return any(need.name == "libc.so.6" for image in images for need in image.needs)


def pythons_of_modules(paths: Iterable[str]) -> list[Python]:
    """The Pythons that the file names of extension modules spell."""
    matches = filter(None, map(_MODULE_SUFFIX.search, paths))
    return sorted({python for match in matches if (python := parse_python(match[1]))})
