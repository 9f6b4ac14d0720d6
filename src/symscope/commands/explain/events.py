"""What each line that the scanner stops at turns out to be."""

import re
from dataclasses import dataclass, field
from enum import Enum, auto

from symscope.commands.explain import backtraces, crashes, matching
from symscope.commands.explain.knowledge import Kind, knowledge
from symscope.commands.explain.lines import Excerpt, Line
from symscope.commands.explain.templates import Trigger, templates

_ERROR = re.compile(
    r"(?<![\w-])(?:(?:fatal )?error(?: [A-Z]+\d+ ?|\[\w+\])?|ERROR|[\w.]*(?:Error|Exception)):(?!:)"
    r"(?!\s*$)|^\s*(?:CMake Error|\u00d7 No solution)"
)
_ENDS_OF_ERROR_WORDS = (
    Trigger("rror:"),
    Trigger("xception:"),
    Trigger(" error :", frozenset(["error"])),
)
_OF_OTHER_ERRORS = templates(
    [
        "{ERROR: |CMake Error | error C| error LNK| error MSB| No solution found| Failed to }",
    ]
)
_MERE_WARNING = re.compile(
    r"(?i:warn(?:ing)?(?: \w+\d+)?[:\]]| warning [-|] )|(?<!= )\bnote:"
    r"|^\s*(?:WARNING|SKIPPED|XFAIL)|(?:^|\s)[WI](?:\d{4} | \S+:\d+\])|\(ignored\)"
    r"|Exception ignored"
)
_QUOTED_CODE = re.compile(
    r"\s*(\d+ \| |[#>$] |\++ |(raise|assert|except|if|elif|with|echo|grep) |[\w.]+\(f?[\"']"
    r"|\w+ = |f?\"[^\"]*\",?$|.*::test\S* (PASSED|SKIPPED|XFAIL))"
)
_SOME_FAILED = re.compile(r"\b[1-9]\d* (failed|errors?)\b")


class Role(Enum):
    FAULT = auto()  # of a known kind
    ERROR = auto()  # of no known kind
    RELAY = auto()
    FAILURE = auto()
    SUCCESS = auto()


@dataclass(eq=False)
class Event:
    role: Role
    line: Line
    kind: Kind | None = None
    fields: dict[str, str] = field(default_factory=dict)
    is_harmless: bool = False  # by its own words: a warning or a probe
    outlasts_success: bool = False  # a crash or a symptom, which no later success makes good
    needs_follow_on: bool = False
    is_handled: bool = False  # an exception during whose handling another was raised
    # Other kinds that it is, if its fellows are too.
    refinements: dict[Kind, dict[str, str]] = field(default_factory=dict)
    surroundings: str = ""
    frames: tuple[backtraces.Frame, ...] = ()


def triggers() -> set[Trigger]:
    marks = (t for role in ("success", "failure", "relay") for t in knowledge().signs[role])
    faults = (pattern.template for pattern in knowledge().patterns)
    found = {template.trigger for template in (*marks, *faults, *_OF_OTHER_ERRORS)}
    return found.union(_ENDS_OF_ERROR_WORDS, crashes.TRIGGERS)


class Reader:
    def __init__(self) -> None:
        self._taken: set[int] = set()  # the lines of the last wrapped message
        self._last: Event | None = None

    def event_at(self, excerpt: Excerpt) -> Event | None:
        if excerpt.line.number in self._taken or _QUOTED_CODE.match(excerpt.line.text):
            return None
        event = self._fault(excerpt) or self._other(excerpt)
        if event and event.role is not Role.SUCCESS and crashes.CRASH.search(excerpt.line.text):
            event.outlasts_success = True
            event.is_harmless |= bool(crashes.PROBE.search(excerpt.line.text))
        if event and event.role in (Role.FAULT, Role.ERROR):
            self._last = event
        return event

    def _run_continued_by(self, line: Line, kind: Kind | None) -> Event | None:
        """The last error, if a line continues its run. Its context then need not be read."""
        last = self._last
        is_alike = last and last.kind is kind and last.line.lane == line.lane
        return last if last and is_alike and line.number - last.line.number < 8 else None

    def _other(self, excerpt: Excerpt) -> Event | None:
        line = excerpt.line
        for role in (Role.FAILURE, Role.RELAY, Role.SUCCESS):
            if any(sign.search(line.text) for sign in knowledge().signs[role.name.lower()]):
                is_mixed = role is Role.SUCCESS and _SOME_FAILED.search(line.text)
                return Event(Role.FAILURE if is_mixed else role, line)
        if not (error := _ERROR.search(line.text) or crashes.CRASH.search(line.text)):
            return None
        if line.text.lstrip().startswith("CMake Error"):
            words = [line.text, *(more.text.strip() for more in excerpt.indented())]
            line = line._replace(text=" ".join(words))
        event = Event(Role.ERROR, line, is_harmless=_is_harmless(excerpt, error.start()))
        event.is_handled = any("During handling of the" in more.text for more in excerpt.later(2))
        previous = self._run_continued_by(line, None)
        event.surroundings = previous.surroundings if previous else _around(excerpt)
        return _with_backtrace(event, excerpt)

    def _fault(self, excerpt: Excerpt) -> Event | None:
        message = matching.Message(excerpt)
        self._taken = message.taken or self._taken
        if not (found := message.best_match()):
            return None
        pattern, fields, line, start = found
        event = Event(Role.FAULT, line, pattern.kind, fields, needs_follow_on=pattern.is_warning)
        is_as_said = pattern.is_warning or pattern.is_symptom
        event.is_harmless = not is_as_said and _is_harmless(excerpt, start)
        event.outlasts_success = pattern.is_symptom
        comes_in_runs = pattern.kind.stage in ("link", "compile")
        previous = self._run_continued_by(line, pattern.kind) if comes_in_runs else None
        if previous and previous.is_harmless == event.is_harmless:
            _continue_run(event, previous)
        else:
            _read_around(event, pattern.kind, excerpt)
        return event


def _continue_run(event: Event, previous: Event) -> None:
    event.surroundings = previous.surroundings
    matching.add_derived(event.fields)
    for other, fields in previous.refinements.items():
        conditions = (c for _, c in other.refinements if c.admits(fields))
        if any(condition.admits(event.fields) for condition in conditions):
            event.refinements[other] = event.fields


def _read_around(event: Event, kind: Kind, excerpt: Excerpt) -> None:
    fields = event.fields
    event.surroundings = _around(excerpt)
    matching.add_context(kind, fields, excerpt)
    matching.add_derived(fields)
    for other in knowledge().kinds.values():
        for bases, condition in other.refinements:
            more = dict(fields)
            if kind.name in bases and matching.holds(condition, more, excerpt):
                matching.add_context(other, more, excerpt)
                event.refinements.setdefault(other, more)
    event.frames = backtraces.frames_near(excerpt) if kind.stage == "run" else ()


def _with_backtrace(event: Event, excerpt: Excerpt) -> Event:
    if backtraces.CRASH.search(event.line.text):
        event.frames = backtraces.frames_near(excerpt)
        if split := backtraces.split_library(event.frames):
            event.role, event.fields = Role.FAULT, split
            event.kind = knowledge().kinds["split-library-crash"]
    return event


def _is_harmless(excerpt: Excerpt, start: int) -> bool:
    warning = _MERE_WARNING.search(excerpt.line.text)
    if warning and warning.start() <= start:
        return True
    heading = excerpt.heading
    if heading and re.match(r"\s*CMake (Deprecation )?Warning", heading.text):
        return True
    leading = (line.text for line in excerpt.earlier(1) if line.text.endswith(":"))
    nearby = "\n".join([excerpt.line.text, *leading])
    return any(probe.search(nearby) for probe in knowledge().signs["probe"])


def _around(excerpt: Excerpt) -> str:
    lines = [*reversed(excerpt.before[:25]), excerpt.line, *excerpt.after[:10]]
    return "\n".join(line.text[:1500] for line in lines)[-12_000:]
