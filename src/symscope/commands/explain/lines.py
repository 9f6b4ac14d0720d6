"""A line without what CI systems and build tools put before it, and its neighbours."""

import re
from collections.abc import Iterator
from functools import cached_property, lru_cache
from itertools import islice
from typing import NamedTuple

from symscope.credentials import redacted

LONGEST = 6000
REACH = 1 << 16  # how far from a line its neighbours are sought, in bytes

_BRANCHES = ("├", "╰", "|->", "`->")  # of uv's tree of causes
_NEAR = 60
_OTHER_JOBS = 60  # how many lines of theirs may lie between

_TIME = r"\d\d:\d\d:\d\d(?:[.,]\d+)?"
# A named group holds what tells one of several interleaved jobs from another.
_PREFIXES = (
    r"(?P<github>[^\t]{1,200})\t[^\t]{1,200}\t(?=\ufeff?\d{4}-)",
    rf"\ufeff?\[?\d{{4}}-\d\d-\d\d[T ]{_TIME}(?:Z|[+-]\d\d:?\d\d)?\]?(?: \d\d[OE][ +]| |$)",
    rf"\w{{3}} [ \d]\d {_TIME} \S+ (?P<syslog>[\w.-]+)\[\d+\]: ?",
    rf"\[{_TIME}\] ?|\({_TIME}\) |{_TIME} ",
    r"(?P<buildkit>#\d+)(?: \d+\.\d+(?: |$)| (?=\[|DONE|ERROR|CACHED))",
    r"\d{1,5}\.\d{1,3}(?: (?!\S*B\b)|$)",
    r"(?P<compose>[A-Za-z][\w.-]{0,80}[-_]\d+) +\|(?: |$)",
    r" {0,8}(?P<msbuild>\d{1,4})(?::\d+)?>",
    r"\[(?P<parallel>(?!stderr|stdout|notice|error)[A-Za-z][\w./-]{0,60})\]:? ",
    r"remote: |Step #\d+(?: - \S+)?: |DEBUG |##\[error\]|E(?= {2,})",
)
_PREFIX = re.compile("|".join(_PREFIXES))
# A colour code that lost its escape character when it was pasted.
_COLOUR_REMAINS = re.compile(r"(?:\^\[|␛|\ufffd)?\[(?:\d{1,2}(?:;\d{1,3}){0,8})?m(?:\[K)?")
_MSBUILD_PROJECT = re.compile(r" \[[^][]*proj\]$")
_LOG_LEVELS = frozenset("INFO DEBUG WARN WARNING ERROR FATAL CRITICAL".split())


class Line(NamedTuple):
    number: int
    lane: str  # the job that wrote it, where the log tells
    text: str

    @property
    def indent(self) -> int:
        return len(self.text) - len(self.text.lstrip())


@lru_cache(maxsize=4096)
def _cleaned(raw: bytes) -> tuple[str, str]:
    text = raw.decode("utf-8", "replace").replace("\xa0", " ").replace("│", " ").rstrip()
    if re.search(r"\[0*m", text):
        text = _COLOUR_REMAINS.sub("", text)
    if "proj]" in text or "error :" in text:
        text = _MSBUILD_PROJECT.sub("", text).replace("error :", "error:")
    text = redacted(text)  # before a URL is cut short or taken apart
    lane = ""
    for _ in range(5):
        if not (prefix := _PREFIX.match(text)):
            break
        if prefix.lastgroup and prefix[prefix.lastgroup].upper() not in _LOG_LEVELS:
            lane += f"{prefix[prefix.lastgroup]} "
        text = text[prefix.end() :]
    return lane, text


class Excerpt:
    """The line at one place of a buffer. Its neighbours are cleaned only if they are asked for."""

    def __init__(self, buffer: bytes, start: int, end: int, number: int) -> None:
        self._buffer, self._start, self._end = buffer, start, end
        self.line = Line(number, *_cleaned(buffer[start:end]))

    @cached_property
    def before(self) -> list[Line]:
        return self.earlier(_NEAR)

    @cached_property
    def after(self) -> list[Line]:
        return self.later(_NEAR)

    def earlier(self, count: int) -> list[Line]:
        """The earlier lines of the same job, the nearest first."""
        window = self._buffer[max(self._start - REACH, 0) : self._start]
        raws = window.rsplit(b"\n", count + _OTHER_JOBS)[-2 : -count - _OTHER_JOBS - 1 : -1]
        return list(islice(self._own(raws, -1), count))

    def later(self, count: int) -> list[Line]:
        window = self._buffer[self._end : self._end + REACH]
        raws = window.split(b"\n", count + _OTHER_JOBS)[1 : count + _OTHER_JOBS]
        return list(islice(self._own(raws, 1), count))

    def _own(self, raws: list[bytes], step: int) -> Iterator[Line]:
        for distance, raw in enumerate(raws, 1):
            shown = raw.rstrip(b"\r").rpartition(b"\r")[2]  # a progress bar rewrites its line
            lane, text = _cleaned(shown[:LONGEST])
            # MSBuild numbers only the first line of a node's output.
            if lane == self.line.lane or not lane:
                yield Line(self.line.number + step * distance, lane, text)

    @property
    def heading(self) -> Line | None:
        """The line under which this one is indented."""
        above = (line for line in self.earlier(25 * bool(self.line.indent)) if line.text.strip())
        return next((line for line in above if line.indent < self.line.indent), None)

    def indented(self) -> Iterator[Line]:
        for line in self.after:
            if line.text.strip():
                if line.indent <= self.line.indent and not line.text.lstrip().startswith(_BRANCHES):
                    return
                yield line
