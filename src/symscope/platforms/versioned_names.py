"""What each version of a promised library holds, on x86-64 and arm64.

A released version never changes, so the lists are exact for every version up to their newest.
GLIBC_PRIVATE is as glibc 2.36 has it, which every tag up to that release claims.
"""

from functools import cache

from symscope.platforms import data
from symscope.platforms.machine import Release
from symscope.platforms.symbol_versions import numbered

_LISTED = ("x86_64", "arm64")
_LISTED_GLIBC = (2, 36)


@cache
def _lines(arch: str) -> dict[str, dict[str, bytes]]:
    found: dict[str, dict[str, bytes]] = {}
    for line in data.symbol_lines(f"versions-{arch}") if arch in _LISTED else ():
        file, version, names = (line + b" ").split(b" ", 2)
        found.setdefault(file.decode(), {})[version.decode()] = names
    return found


@cache
def names_in(version: str, file: str, arch: str, floor: Release | None) -> frozenset[bytes] | None:
    """None if that is not known. glibc moves names between its files, so they count as one."""
    is_moving = version == "GLIBC_PRIVATE" and not (floor and floor <= _LISTED_GLIBC)
    if is_moving or version not in _lines(arch).get(file, ()):
        return None
    lines = (own.get(version, b"") for own in _lines(arch).values())
    return frozenset(b" ".join(lines).replace(b"*", b"").split())


@cache
def never_defines(version: str, file: str, arch: str) -> bool:
    """Whether a version is in no release of a file, though it is not too new to be listed."""
    own = _lines(arch).get(file)
    if own is None or version in own:
        return False
    family, number = numbered(version)
    listed = (numbered(one) for versions in _lines(arch).values() for one in versions)
    if version.startswith(("GLIBC_ABI_", "GLIBC_PRIVATE")):
        return False  # these come and go
    if not any(family.partition("_")[0] == one.partition("_")[0] for one in own):
        return True
    return any(other == family and number <= newest for other, newest in listed)


@cache
def own_calls(file: str, arch: str) -> dict[str | None, frozenset[bytes]]:
    """The functions of its own that a file calls through the loader, by version."""
    return {
        None if version == "-" else version: frozenset(
            name[1:] for name in names.split() if name.startswith(b"*")
        )
        for version, names in _lines(arch).get(file, {}).items()
        if b"*" in names
    }
