"""The few lines of a log that are worth a look, found without splitting it into lines.

Hundreds of phrases are too many to seek one by one, and as one regular expression they are slower
still. So a block's words are looked up first, and only the phrases that have them are sought.
"""

import re
from collections import Counter
from collections.abc import Generator, Iterable, Iterator
from functools import lru_cache
from itertools import groupby

from symscope.commands.explain.lines import LONGEST, REACH, Excerpt
from symscope.commands.explain.streams import CHUNK, Unreadable
from symscope.commands.explain.templates import Trigger

_TERMINAL_CODE = re.compile(
    rb"\x1b(?:\[[\d;?]{0,40}[A-Za-z]|\][^\a\x1b\n]{0,2000}(?:\a|\x1b\\)|\(B)"
)
_BLOCK = 1 << 17
_OVERLAP = 200
_BEGINNING = 8
# A huge log repeats itself. These bound the work, and start afresh for the log's end.
_MOST_REPEATS = 12
_MOST_LINES_A_PHRASE = 1000
_COST_OF_A_REPEAT = 0.1
_MORE_EACH_CHUNK = 2


class Scanner:
    def __init__(self, triggers: Iterable[Trigger]) -> None:
        self._triggers = {
            (t.phrase.encode(), frozenset(map(str.encode, t.words))) for t in triggers
        }
        self._words = frozenset().union(*(words for _, words in self._triggers))
        self._phrases_among = lru_cache(256)(self._find_phrases_among)
        self.lines = 0
        self.unreadable: str | None = None
        # For each phrase, the first line from which it was passed over for being too frequent.
        self.passed_over: dict[str, int] = {}
        # Likewise, for lines that differ from many earlier ones only in their digits.
        self.repeated: dict[str, int] = {}
        self._repeats: Counter[int] = Counter()
        self._spent: dict[bytes, float] = {}
        self._allowance = _MOST_LINES_A_PHRASE

    def excerpts(self, chunks: Iterator[bytes]) -> Iterator[Excerpt]:
        buffer, start = b"", 0
        while more := self._next(chunks):
            buffer += more
            # Enough is held back for a line's context, and for the log's end.
            while len(buffer) - start > 3 * _BLOCK:
                start = yield from self._block(buffer, start)
            buffer, start = buffer[max(start - REACH, 0) :], min(start, REACH)
            self._allowance += _MORE_EACH_CHUNK
        self._repeats.clear()
        self._spent.clear()
        while start < len(buffer):
            start = yield from self._block(buffer, start)
        self.lines += bool(buffer) and not buffer.endswith(b"\n")

    def _next(self, chunks: Iterator[bytes]) -> bytes:
        parts, size = [], 0
        try:
            while size < CHUNK and not self.unreadable and (part := next(chunks, None)) is not None:
                parts.append(part)
                size += len(part)
            # A colour code that the chunk's end cuts in two would stay.
            if size >= CHUNK and b"\x1b" in parts[-1][-12:]:
                parts.append(next(chunks, b""))
        except Unreadable as error:
            self.unreadable = str(error)
        chunk = (_without_codes(b"".join(parts)) or b" ") if parts else b""
        return chunk if self.lines or b"\n" in chunk else chunk.replace(b"\r", b"\n")

    def _find_phrases_among(self, words: frozenset[bytes]) -> list[list[bytes]]:
        """In groups that begin alike, so that one search can rule out several."""
        phrases = sorted({phrase for phrase, needed in self._triggers if needed <= words})
        return [list(alike) for _, alike in groupby(phrases, lambda phrase: phrase[:_BEGINNING])]

    def _block(self, buffer: bytes, start: int) -> Generator[Excerpt, None, int]:
        """Yield the candidate lines of one block, and return where the next block starts."""
        stop = min(start + _BLOCK, len(buffer))
        if stop < len(buffer):
            stop = buffer.rfind(b"\n", stop - LONGEST, stop) + 1 or stop
        block = buffer[max(start - _OVERLAP, 0) : stop + _OVERLAP]
        found: dict[int, int] = {}
        for alike in self._phrases_among(self._words.intersection(block.split())):
            if len(alike) == 1 or alike[0][:_BEGINNING] in block:
                for phrase in alike:
                    self._add_lines(found, phrase, buffer, start, stop)
        counted = done = start
        for first, end in sorted(found.items()):
            if end > done:
                self.lines += buffer.count(b"\n", counted, max(first, counted))
                counted, done = max(first, counted), end
                yield Excerpt(buffer, first, end, self.lines + 1)
        self.lines += buffer.count(b"\n", counted, stop)
        return stop

    def _add_lines(
        self, found: dict[int, int], phrase: bytes, buffer: bytes, start: int, stop: int
    ) -> None:
        spent = self._spent.get(phrase, 0)
        while (at := buffer.find(phrase, start, stop + len(phrase) - 1)) >= 0:
            if spent >= self._allowance:
                self.passed_over.setdefault(phrase.decode(), self.lines + 1)
                break
            first, start = _line_around(buffer, at)
            if first not in found:
                shape = hash(buffer[first:start].translate(None, b"0123456789"))
                self._repeats[shape] += 1
                if self._repeats[shape] > _MOST_REPEATS:
                    self.repeated.setdefault(phrase.decode(), self.lines + 1)
                    spent += _COST_OF_A_REPEAT
                    continue
                found[first] = start
            spent += 1 + (start - first) // 1000
        self._spent[phrase] = spent


def _without_codes(chunk: bytes) -> bytes:
    # A log uses a few codes very often, and `replace` is several times faster than `sub`.
    for _ in range(12):
        if b"\x1b" not in chunk or not (code := _TERMINAL_CODE.search(chunk)):
            return chunk
        chunk = chunk.replace(code[0], b"")
    return _TERMINAL_CODE.sub(b"", chunk)


def _line_around(buffer: bytes, at: int) -> tuple[int, int]:
    """The start and end of the line at an offset. A progress bar's carriage return ends one too."""
    low, high = max(at - LONGEST // 2, 0), at + LONGEST
    first = buffer.rfind(b"\n", low, at) + 1 or low
    end = buffer.find(b"\n", at, high)
    end = min(high, len(buffer)) if end < 0 else end
    back = buffer.find(b"\r", at, end)
    return buffer.rfind(b"\r", first, at) + 1 or first, end if back < 0 else back
