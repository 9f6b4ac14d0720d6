"""Placing hunks in a file as `git apply` does: at any offset, but with no fuzz."""

from collections.abc import Iterable, Iterator, Sequence

from symscope.commands.patches.diffs import Hunk

LINE_ENDINGS = "only line endings differ"
_WIDEST = 80


class Text:
    """A file that hunks are being applied to."""

    def __init__(self, lines: Iterable[str]) -> None:
        self.lines = list(lines)
        self._free: list[str | None] = [*self.lines]  # None where a hunk wrote: none may overlap

    def find(self, hunk: Hunk) -> int | None:
        return _find(self._free, hunk.old, hunk, _places(hunk, len(self.lines)))

    def apply(self, hunk: Hunk) -> int | None:
        """How far from its stated line the hunk fitted, if it did."""
        if (at := self.find(hunk)) is None:
            return None
        self.lines[at : at + len(hunk.old)] = hunk.new
        self._free[at : at + len(hunk.old)] = [None] * len(hunk.new)
        return abs(at - _expected(hunk))

    def mismatch(self, hunk: Hunk) -> str:
        """Why the hunk fits nowhere."""
        anywhere = range(len(self.lines) - len(hunk.old) + 1)
        if hunk.old and _find(self._free, hunk.old, hunk, anywhere) is not None:
            edge = "start" if hunk.ends_in_context else "start or end"
            return f"its lines are there, but for lack of context it must be at the file's {edge}"
        for what, loosen in (
            (LINE_ENDINGS, lambda line: line.rstrip("\r\n")),
            ("only white space differs", lambda line: "".join(line.split())),
        ):
            lines, old = [*map(loosen, self.lines)], [*map(loosen, hunk.old)]
            if old and _find(lines, old, hunk, _places(hunk, len(lines))) is not None:
                if _find(self.lines, hunk.old, hunk, _places(hunk, len(lines))) is not None:
                    return "it overlaps an earlier hunk"
                return what
        present = {line.rstrip("\r\n") for line in self.lines}
        for line in hunk.old:
            if line.rstrip("\r\n") not in present:
                return f"the file has no line {line.strip()[:_WIDEST]!r}"
        return f"the lines around line {hunk.old_start} have changed"


def _expected(hunk: Hunk) -> int:
    return max(hunk.new_start - 1, 0)


def _places(hunk: Hunk, length: int) -> range:
    """Where a hunk may go: at line 1 only at the start, with no context after it only last."""
    last = length - len(hunk.old)
    first = 0 if hunk.ends_in_context else max(last, 0)
    return range(first, (min(last, 0) if hunk.old_start <= 1 else last) + 1)


def _find(lines: Sequence[str | None], old: Sequence[str], hunk: Hunk, places: range) -> int | None:
    wanted, expected = list(old), _expected(hunk)
    if expected in places and lines[expected : expected + len(old)] == wanted:
        return expected
    fits = _occurrences(lines, old, places) if old else places
    return min(fits, key=lambda at: (abs(at - expected), -at), default=None)


def _occurrences(lines: Sequence[str | None], old: Sequence[str], places: range) -> Iterator[int]:
    """Find a run of lines by Knuth-Morris-Pratt, as equal lines make a plain search quadratic."""
    borders = [0]

    def extended(length: int, line: str | None) -> int:
        while length and (length == len(old) or old[length] != line):
            length = borders[length - 1]
        return length + (old[length] == line)

    for line in old[1:]:
        borders.append(extended(borders[-1], line))
    length = 0
    for at in range(places.start, places.stop + len(old) - 1) if places else ():
        if length or lines[at] == old[0]:
            length = extended(length, lines[at])
            if length == len(old):
                yield at - length + 1
