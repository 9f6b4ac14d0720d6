"""The pattern that a message fits, and the fields that it and its neighbours give."""

import re
from bisect import bisect_left
from functools import cache
from itertools import accumulate
from typing import NamedTuple

from symscope.commands.explain import backtraces
from symscope.commands.explain.knowledge import Condition, Kind, Pattern, knowledge
from symscope.commands.explain.lines import Excerpt, Line
from symscope.commands.explain.names import Name
from symscope.commands.explain.templates import Template, fields_of
from symscope.platforms import removals
from symscope.platforms.python_api import API_NAME

# Tools that wrap their message under a heading, at any word.
_WRAPPED = re.compile(
    r"\s*(CMake Error\b|\u00d7 (No solution|Failed)|x No solution"
    r"|error: (Distribution|Failed to|No solution))"
)

# Python once had modules and headers of these names, but so have many projects.
_ANYONES_NAMES = frozenset(
    "Canvas Dialog compiler exceptions mutex new repr sets user formatter symbol parser chunk "
    "accu.h ast.h bitset.h context.h dtoa.h grammar.h lock.h monitoring.h node.h".split()
)


class Match(NamedTuple):
    pattern: Pattern
    fields: dict[str, str]
    line: Line
    start: int


@cache
def patterns_by_phrase() -> dict[str, list[Pattern]]:
    found: dict[str, list[Pattern]] = {}
    for pattern in knowledge().patterns:
        found.setdefault(pattern.template.trigger.phrase, []).append(pattern)
    return found


class Message:
    """A line of a log, with the following lines on which a pattern may continue."""

    def __init__(self, excerpt: Excerpt) -> None:
        self._excerpt, line = excerpt, excerpt.line
        self._is_wrapped = bool(_WRAPPED.match(line.text))
        # uv wraps a build's whole output. Its lines are also read one by one, like any others.
        self._holds_output = self._is_wrapped and "Failed to build" in line.text
        if self._is_wrapped:
            self._patterns = list(knowledge().patterns)
            self._lines = [line, *excerpt.indented()]
        else:
            known, text = patterns_by_phrase().items(), line.text
            if "rror" in text:  # a terminal or a compiler may have broken it in two
                text = " ".join([text, *(more.text.strip() for more in excerpt.later(1))])
            self._patterns = [p for phrase, own in known if phrase in text for p in own]
            self._lines = [line, *(excerpt.later(6) if self._patterns else ())]

    @property
    def taken(self) -> set[int]:
        """The numbers of the later lines that need no reading of their own."""
        is_one = self._is_wrapped and not self._holds_output
        return {line.number for line in self._lines[1:]} if is_one else set()

    def best_match(self) -> Match | None:
        texts = [self._lines[0].text, *(line.text.strip() for line in self._lines[1:])]
        text = (" " if self._is_wrapped else "\n").join(texts)
        ends = [end - 1 for end in accumulate(len(part) + 1 for part in texts)]
        for pattern in sorted(self._patterns, key=_specificity, reverse=True):
            match = pattern.template.search(text)
            if not match or (match.start() > ends[0] and not self._is_wrapped):
                continue
            if self._holds_output and not any(match.start() < end < match.end() for end in ends):
                continue
            fields = {**pattern.fields, **fields_of(match)}
            if self._is_wrapped:
                fields["wrapped"] = "yes"
            _add_removal(fields)
            if holds(pattern.condition, fields, self._excerpt):
                line = self._lines[bisect_left(ends, match.start())]
                return Match(pattern, fields, line, match.start())
        return None


def _specificity(pattern: Pattern) -> tuple[bool, int]:
    return bool(pattern.condition.where or pattern.condition.near), pattern.template.weight


def holds(condition: Condition, fields: dict[str, str], excerpt: Excerpt) -> bool:
    """Whether a condition holds. If so, what its `near` patterns captured is added to `fields`."""
    if not condition.admits(fields):
        return False
    near = _nearest(condition.near, excerpt) if condition.near else {}
    if near is None:
        return False
    if condition.unless and _nearest(condition.unless, excerpt, 12) is not None:
        return False
    fields.update(near | fields)
    return True


def add_context(kind: Kind, fields: dict[str, str], excerpt: Excerpt) -> None:
    for template in kind.context:
        if not template.names <= fields.keys():
            fields.update((_nearest((template,), excerpt) or {}) | fields)
    wants_importer = kind.stage in ("load", "run") or "importer" in kind.subjects
    if wants_importer and (package := backtraces.importer(excerpt, fields)):
        fields.setdefault("importer", package)


def _add_removal(fields: dict[str, str]) -> None:
    """If some Python removed the module, name or header, add which one and what it removed."""
    module = (fields.get("module") or fields.get("package", "")).partition(".")[0]
    wanted: list[tuple[removals.Kind, str]] = [
        ("headers", fields.get("header", "").removeprefix("Python/"))
    ]
    if "attribute" in fields:
        wanted.append(("names", f"{module}.{fields['attribute']}"))
    else:
        wanted.append(("modules", module))
    for kind, name in wanted:
        if name not in _ANYONES_NAMES and (version := removals.removed_in(kind, name)):
            fields |= {"removed": name, "removed_in": ".".join(map(str, version))}


def add_derived(fields: dict[str, str]) -> None:
    if "symbol" in fields:
        name = Name(fields["symbol"])
        if name.string_abi:
            fields["string_abi"] = name.string_abi
        if API_NAME.match(name.raw.encode()):
            fields["python_symbol"] = name.raw
        if name.is_imported:
            fields["imported"] = name.raw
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
    lines = [here, *excerpt.after[:reach], *reversed(excerpt.before[:reach])]
    whole = "\n".join(line.text for line in lines)
    present = [template for template in wanted if template.search(whole)]
    for line in sorted(lines, key=lambda line: abs(line.number - here.number)) if present else ():
        for template in present:
            if match := template.search(line.text):
                return fields_of(match)
    # It spans lines.
    return next((fields_of(m) for template in present if (m := template.search(whole))), None)
