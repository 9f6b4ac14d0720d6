"""Names of symbols and libraries: their readable form, and what their spelling tells."""

import re
from collections import defaultdict
from collections.abc import Iterable
from functools import cache, lru_cache
from itertools import takewhile

from symscope.binary.model import text

# Thunks, guards, vtables and the like, then a local scope, before the entity's own name.
_ITANIUM_LEAD = re.compile(rb"_Z(?:T[VTISHWC]|G[VR]|GT[tn]|T[hvc][n\d_hv]*_)?Z*(N[rVK]*[RO]?)?L?")
_ITANIUM_STD = {
    b"St": (b"std",),
    b"Sa": (b"std", b"allocator"),
    b"Sb": (b"std", b"basic_string"),
    b"Ss": (b"std", b"string"),
    b"Si": (b"std", b"istream"),
    b"So": (b"std", b"ostream"),
    b"Sd": (b"std", b"iostream"),
}
MANGLING_MARKS = (b"_Z", b"?")
_LENGTH = re.compile(rb"[1-9]\d{0,3}")
# Without templates and back references, which only a whole parser can step over.
_PLAIN_MSVC = re.compile(rb"\?(?:\?_?[0-9A-Z])?((?:[A-Za-z_]\w*@)+)@")
_MSVC_CLUTTER = re.compile(r"^(public|protected|private): |__cdecl |\b(class|struct|enum) ")


def is_cxx(name: bytes) -> bool:
    """Whether a name, without Mach-O's underscore, is mangled."""
    return name.startswith(MANGLING_MARKS)


def scopes(name: bytes) -> tuple[bytes, ...]:
    """The leading identifiers of a mangled name, outermost first, up to any template arguments."""
    if name.startswith(b"?"):
        return _msvc_scopes(name)
    lead = _ITANIUM_LEAD.match(name)
    if not lead:
        return ()
    position, is_nested = lead.end(), bool(lead[1])
    found = list(_ITANIUM_STD.get(name[position : position + 2], ()))
    if found:
        position += 2
    if len(found) > 1 and not is_nested:
        return tuple(found)
    while length := _LENGTH.match(name, position):
        position = length.end() + int(length[0])
        found.append(name[length.end() : position])
        if not is_nested:
            break  # what follows an unnested name is its parameters
    return tuple(found)


def by_scope(names: Iterable[bytes], depth: int = 1) -> dict[bytes, list[bytes]]:
    """Groups Itanium names by their start, which has the same first `depth` scopes as they have.

    Any other name is a group of its own.
    """
    start_of, groups = _scope_pattern(depth).match, defaultdict(list)
    for name in names:
        groups[start[0] if (start := start_of(name)) else name].append(name)
    return groups


@cache
def _scope_pattern(depth: int) -> re.Pattern[bytes]:
    identifier = b"|".join(rb"%d(?!\d).{%d}" % (length, length) for length in range(1, 100))
    lead, outermost = _ITANIUM_LEAD.pattern, b"|".join([identifier, *_ITANIUM_STD])
    return re.compile(rb"(?s)(?>%b)(?:%b)(?:%b){%d}" % (lead, outermost, identifier, depth - 1))


def _msvc_scopes(name: bytes) -> tuple[bytes, ...]:
    if plain := _PLAIN_MSVC.match(name):
        return tuple(reversed(plain[1].split(b"@")[:-1]))
    from demangle import DemanglingError, signature  # slow to import

    try:
        qualified = signature(text(name), language="msvc").qualified_name
    except DemanglingError:
        return ()
    parts = takewhile(str.isidentifier, qualified.partition("<")[0].split("::"))
    return tuple(part.encode() for part in parts)


@lru_cache(maxsize=1 << 16)
def readable(name: str) -> str:
    """The demangled form of a name, or the name itself."""
    if not name.startswith(("_Z", "__Z", "_R", "__R", "?")):
        return name
    from demangle import demangle  # slow to import, and most runs show no C++ name

    shown = demangle(name, language=("itanium", "msvc", "rust"))
    return _MSVC_CLUTTER.sub("", shown) if name.startswith("?") else shown


# auditwheel appends 8 hex digits to a bundled library's name, and delvewheel 32.
_REPAIR_HASH = re.compile(r"-(?:[0-9a-f]{32}|[0-9a-f]{8})(?=[-.])")


def has_repair_hash(file_name: str) -> bool:
    return bool(_REPAIR_HASH.search(file_name))


def is_bundled(path: str) -> bool:
    """Whether auditwheel, delocate or delvewheel copied this file into a wheel."""
    return ".dylibs/" in path or (".libs/" in path and has_repair_hash(path.rpartition("/")[2]))


def without_repair_hash(file_name: str) -> str:
    return _REPAIR_HASH.sub("", file_name)


def library_stem(path: str) -> str:
    """A library's name without folder, hash, version and suffix: the same in every release."""
    leaf = _REPAIR_HASH.sub("", path.rpartition("/")[2])
    return re.sub(r"-[\d.]+$", "", leaf.partition(".")[0]) or leaf
