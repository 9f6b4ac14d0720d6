"""What exists in place of a missing symbol, and what that says about the cause."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from symscope.binary.model import Image
from symscope.binary.names import is_cxx, scopes
from symscope.loader.model import Library

_NEW_STRING_ABI = (b"St7__cxx11", b"B5cxx11")


class NearMatch(NamedTuple):
    library: Library
    name: bytes
    cause: str
    fix: str


def near_match(
    image: Image, missing: bytes, version: str | None, libraries: Iterable[Library]
) -> NearMatch | None:
    """The most telling relative of a name among the libraries' exports."""
    found = [match for library in libraries for match in _in(library, image, missing, version)]
    return min(found, key=lambda m: (m.name != missing, _distance(m.name, missing)), default=None)


def _in(library: Library, image: Image, missing: bytes, version: str | None) -> Iterator[NearMatch]:
    if missing in library.exported:
        offered = [v.name for v in library.image.versions.get(missing, ()) if v.name]
        if version and offered and version not in offered:
            cause = f"it asks for version {version}, and the library has {', '.join(offered)}."
            yield NearMatch(library, missing, cause, "build against the release that is installed")
        return
    wanted = image.plain_name(missing)
    path = _identifiers(wanted)
    for name in [name for name in library.exported if path and path[-1] in name]:
        plain = image.plain_name(name)
        if _identifiers(plain) == path and plain[:3].startswith(b"_ZT") == wanted.startswith(
            b"_ZT"
        ):
            yield NearMatch(library, name, *_explain(wanted, plain))


def _identifiers(name: bytes) -> tuple[bytes, ...]:
    """Without the inline namespaces that only mark a version, such as absl's lts_20240116."""
    if not is_cxx(name):
        return (name,)
    path = scopes(name)
    return (*(s for s in path[:-1] if not (s is not path[0] and _is_version(s))), *path[-1:])


def has_versioned_namespace(name: bytes) -> bool:
    """Such a name is shared only by copies of one version."""
    return is_cxx(name) and _identifiers(name) != scopes(name)


def _is_version(scope: bytes) -> bool:
    return scope[-1:].isdigit() and scope.startswith((b"lts_", b"v", b"V", b"_", b"abi"))


def _explain(wanted: bytes, offered: bytes) -> tuple[str, str]:
    if is_cxx(wanted) != is_cxx(offered):
        return (
            "one side gave it C linkage, and the other C++ linkage.",
            'declare it extern "C" on both sides',
        )
    wants_new, offers_new = (any(m in name for m in _NEW_STRING_ABI) for name in (wanted, offered))
    if wants_new != offers_new and b"Ss" in (offered if wants_new else wanted) + _tagless(
        wanted, offered
    ):
        return (
            f"it was built for the {'new' if wants_new else 'old'} std::string ABI, and the "
            f"library for the {'old' if wants_new else 'new'} one.",
            f"rebuild it with -D_GLIBCXX_USE_CXX11_ABI={int(offers_new)}",
        )
    if (b"St3__1" in wanted) != (b"St3__1" in offered) and b"St" in wanted and b"St" in offered:
        return ("one side uses libc++, and the other libstdc++.", "build both with one C++ library")
    return (
        "it was built against another version of the library, where the declaration differs.",
        "build against the release that is installed, and pin that release",
    )


def _tagless(wanted: bytes, offered: bytes) -> bytes:
    """A returned string shows only as an ABI tag, which then stands for the old ABI's `Ss`."""
    return b"Ss" if wanted.replace(b"B5cxx11", b"") == offered.replace(b"B5cxx11", b"") else b""


def _distance(one: bytes, other: bytes) -> tuple[int, int, bytes]:
    shared = next((i for i, (a, b) in enumerate(zip(one, other, strict=False)) if a != b), len(one))
    return -shared, abs(len(one) - len(other)), one
