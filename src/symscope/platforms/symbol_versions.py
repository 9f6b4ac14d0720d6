"""Which symbol versions of glibc, libstdc++ and their kin a manylinux release promises."""

import re
from functools import cache

from symscope.platforms import data
from symscope.platforms.machine import Release

# A variant such as GLIBCXX_LDBL_3.4.21 or CXXABI_ARM_1.3.3 is numbered like its family.
_NUMBERED = re.compile(r"([A-Z]+)(?:_[A-Z][A-Z0-9]*)?_(\d+(?:\.\d+)*)")

# Stands for a version that no manylinux release promises yet.
FUTURE: Release = (2, 999)


def _numbers(dotted: str) -> tuple[int, ...]:
    return tuple(map(int, dotted.split(".")))


def _release(dotted: str) -> Release:
    major, minor, *_ = _numbers(dotted + ".0")
    return major, minor


def newest_release() -> Release:
    return _release(list(data.table("linux")["ceilings"])[-1])


@cache
def first_release_with(version: str, arch: str) -> Release | None:
    """The oldest glibc whose manylinux tag promises a version. None if it is of no known family."""
    linux = data.table("linux")
    named = linux["named"] | linux["named_by_arch"].get(arch, {})
    if version in named:
        return _release(named[version])
    match = _NUMBERED.fullmatch(version)
    if not match:
        return None
    family, number = match.groups()
    own_rows = linux["ceilings_by_arch"].get(arch, {})
    if family == "GLIBC":
        backported = (release for release, row in own_rows.items() if row.get(family) == number)
        return _release(next(backported, number))
    ceiling = None
    for release, row in linux["ceilings"].items():
        ceiling = row.get(family, ceiling)
        own = own_rows.get(release, {}).get(family, ceiling)
        if own and _numbers(number) <= _numbers(own):
            return _release(release)
    return FUTURE if ceiling else None


def is_promised(version: str, arch: str, release: Release | None) -> bool:
    """`release` None, as for a plain linux tag, stands for the newest manylinux."""
    first = first_release_with(version, arch)
    floor = release or newest_release()
    return first is None or first <= floor or (first == FUTURE and floor > newest_release())


def numbered(version: str) -> tuple[str, tuple[int, ...]]:
    """`GLIBC_2.34` as its family and its number. A version without a number is its own family."""
    match = re.fullmatch(r"(.+?)_(\d{1,9}(?:\.\d{1,9})*)", version)
    return (match[1], _numbers(match[2])) if match else (version, (0,))
