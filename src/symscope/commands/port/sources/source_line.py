"""A line of a source tree."""

from typing import NamedTuple

from symscope.findings.records import Location


class SourceLine(NamedTuple):
    path: str
    line: int

    @property
    def location(self) -> Location:
        return Location(file=self.path, line=self.line)

    def __str__(self) -> str:
        return f"{self.path}:{self.line}"
