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
from symscope.logs.templates import Template, fields_of

# Tools that wrap their message under a heading, at any word.
_WRAPPED = re.compile(
    r"\s*(CMake Error\b|\u00d7 (No solution|Failed)|x No solution|error: (Distribution|Failed to))"
)
_ERROR = re.compile(
    r"(?<![\w-])(?:(?:fatal )?error(?: [A-Z]+\d+ ?|\[\w+\])?|ERROR|[\w.]*(?:Error|Exception)):(?!:)"
    r"(?!\s*$)|^\s*(?:CMake Error|\u00d7 No solution)|Segmentation fault|Illegal instruction"
    r"|Bus error|Abort trap|\(core dumped\)|received signal SIG|terminate called|fatal exception"
)
_OF_OTHER_ERRORS = (
    "CMake Error", " error C", " error LNK", " error MSB", "Segmentation fault", " (core dumped)",
    "Illegal instruction", "Bus error", "Abort trap", "received signal SIG", "terminate called",
    "fatal exception", " No solution found", " Failed to",
)  # fmt: skip
_MERE_WARNING = re.compile(
    r"(?i:warn(?:ing)?(?: \w+\d+)?[:\]]| warning [-|] )|(?<!= )\bnote:"
    r"|^\s*(?:WARNING|SKIPPED|XFAIL)|(?:^|\s)[WI](?:\d{4} | \S+:\d+\])|\(ignored\)|Exception ignored"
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


def triggers() -> set[str]:
    marks = (t.trigger for role in ("success", "failure", "relay") for t in knowledge().signs[role])
    return {*marks, *fault_triggers(), *_OF_OTHER_ERRORS}


def fault_triggers() -> set[str]:
    return set(_patterns_by_trigger())


@cache
def _patterns_by_trigger() -> dict[str, list[Pattern]]:
    found: dict[str, list[Pattern]] = {}
    for pattern in knowledge().patterns:
        found.setdefault(pattern.template.trigger, []).append(pattern)
    return found


class Reader:
    def __init__(self) -> None:
        self._taken: set[int] = set()  # the lines of the last wrapped message

    def event_at(self, excerpt: Excerpt) -> Event | None:
        line = excerpt.line
        if line.number in self._taken or _QUOTED_CODE.match(line.text):
            return None
        if fault := self._fault(excerpt):
            return fault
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
        event = Event(Role.ERROR, line, is_harmless=is_harmless, surroundings=_around(excerpt))
        return _with_backtrace(event, excerpt)

    def _fault(self, excerpt: Excerpt) -> Event | None:
        line = excerpt.line
        if _WRAPPED.match(line.text):
            parts = [line, *excerpt.indented()]
            self._taken = {part.number for part in parts[1:]}
            patterns, joint, reach = list(knowledge().patterns), " ", len(parts)
        else:
            found = _patterns_by_trigger().items()
            patterns = [p for trigger, own in found if trigger in f" {line.text}" for p in own]
            parts, joint, reach = [line, *(excerpt.after[:6] if patterns else ())], "\n", 1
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
                return _fault_event(pattern, fields, place, excerpt, match)
        return None


def _matches(patterns: list[Pattern], text: str) -> Iterator[tuple[Pattern, re.Match[str]]]:
    """The most telling first: one with conditions, then the wordiest."""

    def rank(pattern: Pattern) -> tuple[bool, int]:
        return bool(pattern.condition.where or pattern.condition.near), pattern.template.weight

    for pattern in sorted(patterns, key=rank, reverse=True):
        if match := pattern.template.search(text):
            yield pattern, match


def _fault_event(
    pattern: Pattern, fields: dict[str, str], line: Line, excerpt: Excerpt, match: re.Match[str]
) -> Event:
    kind = pattern.kind
    event = Event(Role.FAULT, line, kind, fields, needs_sequel=pattern.is_warning)
    event.is_harmless = not pattern.is_warning and _is_harmless(excerpt, match.start())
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
    return event


def _with_backtrace(event: Event, excerpt: Excerpt) -> Event:
    if backtraces.CRASH.search(event.line.text):
        event.frames = backtraces.frames_near(excerpt)
        if split := backtraces.split_library(event.frames):
            event.role, event.fields = Role.FAULT, split
            event.kind = knowledge().kinds["split-library-crash"]
    return event


def _holds(condition: Condition, fields: dict[str, str], excerpt: Excerpt) -> bool:
    """If it does, what `near` captured is added to `fields`."""
    near = _nearest(condition.near, excerpt) if condition.near else {}
    if near is None or not condition.admits(near | fields):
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
    nearby = "\n".join(line.text for line in (excerpt.line, *excerpt.before[:2]))
    return any(probe.search(nearby) for probe in knowledge().signs["probe"])


def _around(excerpt: Excerpt) -> str:
    lines = [*reversed(excerpt.before[:25]), excerpt.line, *excerpt.after[:10]]
    return "\n".join(line.text[:1500] for line in lines)[-12_000:]
