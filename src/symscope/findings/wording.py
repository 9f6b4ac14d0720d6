"""Phrases that findings share."""

import posixpath
from collections.abc import Collection, Iterable
from typing import Protocol

from symscope.binary.model import Image, text
from symscope.binary.names import readable
from symscope.credentials import redacted

_LONGEST_NAME = 110


def printable(words: str) -> str:
    """Names come from strangers' files: none may move the cursor, fake a line or leak a token."""
    words = redacted(words)
    if words.isprintable():
        return words
    return "".join(c if c.isprintable() else c.encode("unicode_escape").decode() for c in words)


def count(number: int, noun: str, plural: str | None = None) -> str:
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"


def listing(items: Iterable[str], most: int = 3, joint: str = "and") -> str:
    """`a`, `a and b`, or `a, b, c and 4 more`."""
    names = list(dict.fromkeys(items))
    if len(names) > most + 1:
        names[most:] = [f"{len(names) - most:,} more"]
    return f"{', '.join(names[:-1])} {joint} {names[-1]}" if len(names) > 1 else "".join(names)


def symbol(image: Image, name: bytes) -> str:
    shown = readable(text(image.plain_name(name)))
    return shown if len(shown) <= _LONGEST_NAME else f"{shown[: _LONGEST_NAME - 1]}…"


def samples(image: Image, names: Collection[bytes], most: int = 2) -> str:
    """A few of the names. The shortest are the likeliest to be known to the reader."""
    chosen = sorted(names, key=lambda name: (len(name), name))[:most]
    # A constructor has several symbols that read the same.
    shown = list(dict.fromkeys(symbol(image, name) for name in chosen))
    if sum(map(len, shown)) > 35 * most:
        del shown[1:]
    return ", ".join(shown + ["…"] * (len(names) > len(shown)))


def leaf(path: str) -> str:
    return posixpath.basename(path)


class Named(Protocol):
    @property
    def name(self) -> str: ...


def package(owner: Named | None) -> str:
    return owner.name if owner else "the system"


def possessive(name: str) -> str:
    return f"{name}'" if name.endswith("s") else f"{name}'s"


def release(version: Iterable[int]) -> str:
    return ".".join(map(str, version))
