"""Look-ups in system_libraries.txt."""

import re
from functools import cache
from pathlib import Path
from typing import NamedTuple

_ENDING = re.compile(r"(\.\d+)*\.(dylib|dll)$|\.so\b.*")


class SystemLibrary(NamedTuple):
    file: str
    apt: str
    conda: str
    brew: str


def system_library(name: str) -> SystemLibrary | None:
    """By any system's spelling of its file, and whatever its version."""
    stem = bare_name(name)
    return _table().get(stem) or _table().get(_family(stem))


def bare_name(file: str) -> str:
    """`libzbar.so.0` gives `zbar`."""
    return _ENDING.sub("", file.rpartition("/")[2].lower()).removeprefix("lib")


def _family(stem: str) -> str:
    return re.sub(r"-\d.*", "", stem)


@cache
def _table() -> dict[str, SystemLibrary]:
    lines = Path(__file__).with_suffix(".txt").read_text("utf-8").splitlines()
    rows = (line.split() for line in lines if not line.startswith("#"))
    found = {bare_name(row[0]): SystemLibrary(*(word.strip("-") for word in row)) for row in rows}
    return {_family(stem): library for stem, library in found.items()} | found
