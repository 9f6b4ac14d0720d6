"""Rename identifiers inside a C++ name, as a macro would have done before it was mangled.

Both manglings refer back to earlier parts by their position, not their offset, so an identifier can
be replaced where it stands. The demangler decides whether a likely spot really is one.
"""

import re
from collections.abc import Iterator, Set
from typing import NamedTuple

from symscope.binary.model import text
from symscope.binary.names import readable

_LENGTHS = re.compile(rb"(?=([1-9]\d{0,3})[A-Za-z_])")
_MSVC_WORD = re.compile(rb"\w+(?=@)")
# What can stand right before a name: the code of a type, of an operator, or a back reference.
_MSVC_CODE_END = b"VUT0123456789"
_MSVC_OPERATOR = re.compile(rb"\?\?_{0,2}[0-9A-Z]")
_MARK = b"Renamed_9z"


class _Spot(NamedTuple):
    start: int
    end: int
    identifier: bytes


def with_prefix(name: bytes, identifiers: Set[bytes], prefix: bytes) -> bytes:
    """A mangled name with a prefix before each of the identifiers that it has in global scope."""
    spots = list(_likely_spots(name, identifiers))
    if not spots:
        return name
    shown = readable(text(name))
    if shown == text(name):
        spots = [spot for spot in spots if not name[spot.start - 1 : spot.start].isdigit()]
    else:
        marked = {spot: readable(text(_replaced(name, spot, _MARK))) for spot in spots}
        spots = [spot for spot in spots if _is_whole(spot, marked[spot], shown)]
        if not any(re.search(f"(?<!::){text(_MARK)}", marked[spot]) for spot in spots):
            return name  # only a namesake, such as std::swap beside the library's own swap
    end = len(name)
    for spot in reversed(spots):
        if spot.end <= end:
            name, end = _replaced(name, spot, prefix + spot.identifier), spot.start
    return name


def _likely_spots(name: bytes, identifiers: Set[bytes]) -> Iterator[_Spot]:
    if name.startswith(b"_Z"):
        for length in _LENGTHS.finditer(name):
            end = length.end(1) + int(length[1])
            if end <= len(name) and (word := name[length.end(1) : end]) in identifiers:
                yield _Spot(length.start(), end, word)
    elif not name.startswith(b"??_C@"):  # a string literal, named after its content
        operator = _MSVC_OPERATOR.match(name)
        for run in _MSVC_WORD.finditer(name):
            for start in range(*run.span()):
                may_start = start == run.start() or name[start - 1] in _MSVC_CODE_END
                follows_operator = operator and start == operator.end()
                if (may_start or follows_operator) and name[start : run.end()] in identifiers:
                    yield _Spot(start, run.end(), name[start : run.end()])


def _replaced(name: bytes, spot: _Spot, identifier: bytes) -> bytes:
    length = b"%d" % len(identifier) if name.startswith(b"_Z") else b""
    return name[: spot.start] + length + identifier + name[spot.end :]


def _is_whole(spot: _Spot, marked: str, shown: str) -> bool:
    restored, count = re.subn(rf"\b{text(_MARK)}\b", lambda _: text(spot.identifier), marked)
    return count > 0 and restored == shown
