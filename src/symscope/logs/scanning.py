"""The few lines of a log that are worth a look, found without splitting it into lines."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from heapq import merge

from symscope.components.symbols import any_of
from symscope.logs.lines import LONGEST, REACH, Excerpt
from symscope.logs.streams import CHUNK, Unreadable

_TERMINAL_CODE = re.compile(
    rb"\x1b(?:\[[\d;?]{0,40}[A-Za-z]|\][^\a\x1b\n]{0,2000}(?:\a|\x1b\\)|\(B)"
)
# Each pattern starts with one literal byte, which `re` finds far faster than one of a set.
_ERROR_WORD = re.compile(rb":(?:(?<=rror:)|(?<=RROR:)|(?<=xception:)|(?<=fatal:))(?!:)")
_TELLING = 14
# A huge log repeats itself. These bound the work, and start afresh for the log's end.
_MOST_REPEATS = 12
_MOST_LINES_A_TRIGGER = 1500
_MORE_EACH_CHUNK = 5


class Scanner:
    def __init__(self, triggers: Iterable[str]) -> None:
        self._triggers = _any_trigger({trigger.encode() for trigger in triggers})
        self.lines = 0
        self.unreadable: str | None = None
        # For each trigger, the first line that was passed over for being one of too many.
        self.passed_over: dict[str, int] = {}
        self._repeats: Counter[int] = Counter()
        self._uses: Counter[bytes] = Counter()
        self._allowance = _MOST_LINES_A_TRIGGER

    def excerpts(self, chunks: Iterator[bytes]) -> Iterator[Excerpt]:
        buffer, start = b"", 0
        while more := self._next(chunks):
            buffer += more
            if len(buffer) - start > 2 * CHUNK:
                # Stop at a line's end, with enough after it for the context and the log's end.
                stop = len(buffer) - CHUNK
                stop = buffer.rfind(b"\n", stop - LONGEST, stop) + 1 or stop
                yield from self._scan(buffer, start, stop)
                self._allowance += _MORE_EACH_CHUNK
                buffer, start = buffer[stop - REACH :], REACH
        ending = buffer.rfind(b"\n", start, max(len(buffer) - CHUNK // 4, start)) + 1 or start
        yield from self._scan(buffer, start, ending)
        self._repeats.clear()
        self._uses.clear()
        yield from self._scan(buffer, ending, len(buffer))
        self.lines += bool(buffer) and not buffer.endswith(b"\n")

    def _next(self, chunks: Iterator[bytes]) -> bytes:
        parts, size = [], 0
        try:
            while size < CHUNK and not self.unreadable and (part := next(chunks, None)) is not None:
                parts.append(part)
                size += len(part)
            # A colour code that the chunk's end cuts in two would stay.
            if size >= CHUNK and b"\x1b" in parts[-1][-40:]:
                parts.append(next(chunks, b""))
        except Unreadable as error:
            self.unreadable = str(error)
        joined = b"".join(parts)
        return (_TERMINAL_CODE.sub(b"", joined) or b" ") if b"\x1b" in joined else joined

    def _scan(self, buffer: bytes, start: int, stop: int) -> Iterator[Excerpt]:
        counted = done = start
        beyond = stop if buffer[stop - 1 : stop] == b"\n" else stop + 64
        found = (
            pattern.finditer(buffer, start, beyond) for pattern in (self._triggers, _ERROR_WORD)
        )
        for match in merge(*found, key=re.Match.start):
            at = match.start()
            if at < done or at >= stop:
                continue
            trigger = match[0]
            if self._uses[trigger] >= self._allowance:
                if trigger.decode() not in self.passed_over:
                    number = self.lines + buffer.count(b"\n", counted, at) + 1
                    self.passed_over[trigger.decode()] = number
                continue
            first, done = _line_around(buffer, at)
            shape = hash(buffer[first:done].translate(None, b"0123456789"))
            self._repeats[shape] += 1
            if self._repeats[shape] <= _MOST_REPEATS:
                self._uses[trigger] += 1
                self.lines += buffer.count(b"\n", counted, at)
                counted = at
                yield Excerpt(buffer, first, done, self.lines + 1)
        self.lines += buffer.count(b"\n", counted, stop)


def _any_trigger(triggers: set[bytes]) -> re.Pattern[bytes]:
    """Matches from a trigger's first space. What stands before that is checked only if need be."""
    heads = defaultdict(list)
    for trigger in sorted(triggers):
        head, _, tail = trigger.partition(b" ")
        heads[tail].append(head)
    telling = {tail for tail, own in heads.items() if len(tail) >= _TELLING or b"" in own}
    choices = [any_of(telling).pattern]
    for tail in sorted(heads.keys() - telling, reverse=True):
        behind = (b"(?<=%b)" % re.escape(head + b" " + tail) for head in heads[tail])
        choices.append(b"%b(?:%b)" % (re.escape(tail), b"|".join(behind)))
    return re.compile(b" (?:%b)" % b"|".join(choices))


def _line_around(buffer: bytes, at: int) -> tuple[int, int]:
    """A carriage return bounds it too, since a progress bar may share its line."""
    low, high = max(at - LONGEST // 2, 0), at + LONGEST
    first = buffer.rfind(b"\n", low, at) + 1 or low
    end = buffer.find(b"\n", at, high)
    end = min(high, len(buffer)) if end < 0 else end
    back = buffer.find(b"\r", at, end)
    return buffer.rfind(b"\r", first, at) + 1 or first, end if back < 0 else back
