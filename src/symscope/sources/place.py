"""A line of a source tree."""

from typing import NamedTuple


class Place(NamedTuple):
    path: str
    line: int

    def __str__(self) -> str:
        return f"{self.path}:{self.line}"
