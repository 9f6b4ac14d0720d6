"""A line of a source tree."""

from typing import NamedTuple

from symscope.commands.port.sources.tree import SourceTree
from symscope.findings.records import Location


class SourceLine(NamedTuple):
    path: str
    line: int

    @property
    def location(self) -> Location:
        return Location(file=self.path, line=self.line)

    def __str__(self) -> str:
        return f"{self.path}:{self.line}"


def line_with(tree: SourceTree, path: str, words: str) -> SourceLine:
    """The first line of a build file that has these words, in any case; else its first line."""
    text = (tree.read(path) or "").lower()
    return SourceLine(path, text.count("\n", 0, max(text.find(words.lower()), 0)) + 1)
