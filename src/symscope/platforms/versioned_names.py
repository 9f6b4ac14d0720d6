"""What each version of a promised library holds, on x86-64 and arm64.

A released version never changes, so the lists are exact for every version up to their newest.
"""

from functools import cache

from symscope.platforms import data
from symscope.platforms.symbol_versions import numbered

_LISTED = ("x86_64", "arm64")


@cache
def _lines(arch: str) -> dict[str, dict[str, bytes]]:
    found: dict[str, dict[str, bytes]] = {}
    for line in data.symbol_lines(f"versions-{arch}") if arch in _LISTED else ():
        file, version, names = (line + b" ").split(b" ", 2)
        found.setdefault(file.decode(), {})[version.decode()] = names
    return found


@cache
def names_in(version: str, file: str, arch: str) -> frozenset[bytes] | None:
    """None if that is not known. glibc moves names between its files, so they count as one."""
    if version not in _lines(arch).get(file, ()):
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
    if not any(family.partition("_")[0] == one.partition("_")[0] for one in own):
        return True
    return any(other == family and number <= newest for other, newest in listed)


@cache
def own_calls(file: str, arch: str) -> dict[str, frozenset[bytes]]:
    """The functions of its own that a file calls through the loader, by version."""
    return {
        version: frozenset(name[1:] for name in names.split() if name.startswith(b"*"))
        for version, names in _lines(arch).get(file, {}).items()
        if b"*" in names
    }
