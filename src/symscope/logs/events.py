"""What each line that the scanner stops at turns out to be."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from enum import Enum, auto
from functools import cache

from symscope.logs import backtraces
from symscope.logs.knowledge import Condition, Kind, Pattern, knowledge
from symscope.logs.lines import Excerpt, Line
from symscope.logs.names import Name
from symscope.logs.templates import Template, Trigger, fields_of, templates

# Tools that wrap their message under a heading, at any word.
_WRAPPED = re.compile(
    r"\s*(CMake Error\b|\u00d7 (No solution|Failed)|x No solution|error: (Distribution|Failed to|No sol))"
)
_ERROR = re.compile(
    r"(?<![\w-])(?:(?:fatal )?error(?: [A-Z]+\d+ ?|\[\w+\])?|ERROR|[\w.]*(?:Error|Exception)):(?!:)"
    r"(?!\s*$)|^\s*(?:CMake Error|\u00d7 No solution)|Segmentation fault|Illegal instruction"
    r"|Bus error|Abort trap|\(core dumped\)|received signal SIG|terminate called|fatal exception"
)
_ENDS_OF_ERROR_WORDS = (Trigger("rror:"), Trigger("xception:"))
_OF_OTHER_ERRORS = templates(
    [
        "{ERROR: |CMake Error |Segmentation fault|Illegal instruction|Bus error|Abort trap}",
        "{ error C| error LNK| error MSB|Aborted (core| received signal SIG}",
        "{terminate called | fatal exception| No solution found| Failed to }",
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
    needs_sequel: bool = False
    # Other kinds that it is, if its fellows are too.
    refinements: dict[Kind, dict[str, str]] = field(default_factory=dict)
    surroundings: str = ""
    frames: tuple[backtraces.Frame, ...] = ()


def triggers() -> set[Trigger]:
    marks = (t for role in ("success", "failure", "relay") for t in knowledge().signs[role])
    faults = (pattern.template for pattern in knowledge().patterns)
    found = {template.trigger for template in (*marks, *faults, *_OF_OTHER_ERRORS)}
    return found.union(_ENDS_OF_ERROR_WORDS)


def fault_phrases() -> set[str]:
    return set(_patterns_by_trigger())


@cache
def _patterns_by_trigger() -> dict[str, list[Pattern]]:
    found: dict[str, list[Pattern]] = {}
    for pattern in knowledge().patterns:
        found.setdefault(pattern.template.trigger.phrase, []).append(pattern)
    return found


class Reader:
    def __init__(self) -> None:
        self._taken: set[int] = set()  # the lines of the last wrapped message
        self._last: Event | None = None

    def event_at(self, excerpt: Excerpt) -> Event | None:
        if excerpt.line.number in self._taken or _QUOTED_CODE.match(excerpt.line.text):
            return None
        event = self._fault(excerpt) or self._other(excerpt)
        if event and event.role in (Role.FAULT, Role.ERROR):
            self._last = event
        return event

    def _run_continued_by(self, line: Line, kind: Kind | None) -> Event | None:
        """Errors come in long runs, and reading around each of them would tell nothing new."""
        last = self._last
        is_alike = last and last.kind is kind and last.line.lane == line.lane
        return last if last and is_alike and line.number - last.line.number < 8 else None

    def _other(self, excerpt: Excerpt) -> Event | None:
        line = excerpt.line
        for role in (Role.FAILURE, Role.RELAY, Role.SUCCESS):
            if any(sign.search(line.text) for sign in knowledge().signs[role.name.lower()]):
                is_mixed = role is Role.SUCCESS and _SOME_FAILED.search(line.text)
                return Event(Role.FAILURE if is_mixed else role, line)
        if not (error := _ERROR.search(line.text)):
            return None
        if line.text.lstrip().startswith("CMake Error"):
            words = [line.text, *(more.text.strip() for more in excerpt.indented())]
            line = line._replace(text=" ".join(words))
        is_harmless = _is_harmless(excerpt, error.start())
        event, previous = (
            Event(Role.ERROR, line, is_harmless=is_harmless),
            self._run_continued_by(line, None),
        )
        event.surroundings = previous.surroundings if previous else _around(excerpt)
        return _with_backtrace(event, excerpt)

    def _fault(self, excerpt: Excerpt) -> Event | None:
        line = excerpt.line
        if _WRAPPED.match(line.text):
            parts = [line, *excerpt.indented()]
            self._taken = {part.number for part in parts[1:]}
            patterns, joint, reach = list(knowledge().patterns), " ", len(parts)
        else:
            found = _patterns_by_trigger().items()
            patterns = [p for trigger, own in found if trigger in line.text for p in own]
            parts, joint, reach = [line, *(excerpt.later(6) if patterns else ())], "\n", 1
        texts = [line.text, *(part.text.strip(" │") for part in parts[1:])]
        ends = [len(joint.join(texts[: count + 1])) for count in range(reach)]
        for pattern, match in _matches(patterns, joint.join(texts)):
            fields = {
                **pattern.fields,
                **fields_of(match),
                **({"wrapped": "1"} if joint == " " else {}),
            }
            if match.start() <= ends[-1] and _holds(pattern.condition, fields, excerpt):
                place = next(p for p, end in zip(parts, ends, strict=False) if match.start() <= end)
                event = Event(
                    Role.FAULT, place, pattern.kind, fields, needs_sequel=pattern.is_warning
                )
                event.is_harmless = not pattern.is_warning and _is_harmless(excerpt, match.start())
                previous = self._run_continued_by(place, pattern.kind)
                if (
                    previous
                    and previous.is_harmless == event.is_harmless
                    and pattern.kind.stage in ("link", "compile")
                ):
                    _continue_run(event, previous)
                else:
                    _read_around(event, pattern.kind, excerpt)
                return event
        return None


def _matches(patterns: list[Pattern], text: str) -> Iterator[tuple[Pattern, re.Match[str]]]:
    """The most telling first: one with conditions, then the wordiest."""

    def rank(pattern: Pattern) -> tuple[bool, int]:
        return bool(pattern.condition.where or pattern.condition.near), pattern.template.weight

    for pattern in sorted(patterns, key=rank, reverse=True):
        if match := pattern.template.search(text):
            yield pattern, match


def _continue_run(event: Event, previous: Event) -> None:
    event.surroundings = previous.surroundings
    _add_derived(event.fields)
    for other, fields in previous.refinements.items():
        conditions = (c for _, c in other.refinements if c.admits(fields))
        if any(condition.admits(event.fields) for condition in conditions):
            event.refinements[other] = event.fields


def _read_around(event: Event, kind: Kind, excerpt: Excerpt) -> None:
    fields = event.fields
    event.surroundings = _around(excerpt)
    _add_context(kind, fields, excerpt)
    _add_derived(fields)
    for other in knowledge().kinds.values():
        for bases, condition in other.refinements:
            more = dict(fields)
            if kind.name in bases and _holds(condition, more, excerpt):
                _add_context(other, more, excerpt)
                event.refinements.setdefault(other, more)
    event.frames = backtraces.frames_near(excerpt) if kind.stage == "run" else ()


def _with_backtrace(event: Event, excerpt: Excerpt) -> Event:
    if backtraces.CRASH.search(event.line.text):
        event.frames = backtraces.frames_near(excerpt)
        if split := backtraces.split_library(event.frames):
            event.role, event.fields = Role.FAULT, split
            event.kind = knowledge().kinds["split-library-crash"]
    return event


def _holds(condition: Condition, fields: dict[str, str], excerpt: Excerpt) -> bool:
    """If it does, what `near` captured is added to `fields`."""
    if not condition.admits(fields):
        return False
    near = _nearest(condition.near, excerpt) if condition.near else {}
    if near is None:
        return False
    if condition.unless and _nearest(condition.unless, excerpt, 12) is not None:
        return False
    fields.update(near | fields)
    return True


def _add_context(kind: Kind, fields: dict[str, str], excerpt: Excerpt) -> None:
    for template in kind.context:
        if not template.names <= fields.keys():
            fields.update((_nearest((template,), excerpt) or {}) | fields)
    if kind.stage in ("load", "run") and (package := backtraces.importer(excerpt, fields)):
        fields.setdefault("importer", package)


def _add_derived(fields: dict[str, str]) -> None:
    if "symbol" in fields:
        name = Name(fields["symbol"])
        if name.string_abi:
            fields["string_abi"] = name.string_abi
        if name.is_imported:
            fields["imported"] = "c++" if name.is_cxx else "c"
    if package := backtraces.package_of(fields.get("header", "")):
        fields.setdefault("package", package)
    if "requirement" in fields:
        end = r"[^\w.-]|-\d" if fields["requirement"].endswith(".whl") else r"[^\w.-]"
        fields["package"] = re.split(end, fields["requirement"])[0]
    elif "package" in fields:
        fields["package"] = fields["package"].partition(".")[0]


def _nearest(
    wanted: tuple[Template, ...], excerpt: Excerpt, reach: int = 60
) -> dict[str, str] | None:
    here = excerpt.line
    lines = [here, *excerpt.after[:reach], *excerpt.before[:reach]]
    whole = "\n".join(line.text for line in lines)
    present = [template for template in wanted if template.search(whole)]
    for line in sorted(lines, key=lambda line: abs(line.number - here.number)) if present else ():
        for template in present:
            if match := template.search(line.text):
                return fields_of(match)
    # It spans lines.
    return next((fields_of(m) for template in present if (m := template.search(whole))), None)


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
