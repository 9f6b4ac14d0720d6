"""A project's own `[tool.cibuildwheel]`, as cibuildwheel would read it for one build."""

import re
from collections.abc import Iterator, Sequence
from fnmatch import fnmatchcase
from itertools import islice

from symscope.commands.port.sources.settings import pyproject, strings, table
from symscope.commands.port.sources.tree import SourceTree

_BRACES = re.compile(r"\{([^{}]*)\}")
_MOST_EXPANSIONS = 1000


class OwnSettings:
    def __init__(self, tree: SourceTree | None) -> None:
        self._table = table(pyproject(tree), "tool", "cibuildwheel") if tree else {}

    def __bool__(self) -> bool:
        return bool(self._table)

    def values(self, option: str, identifier: str) -> list[object]:
        """The values that make up an option for a build: one, or more if some inherit."""
        system = next((s for s in ("linux", "macos") if s in identifier), "windows")
        listed = self._table.get("overrides")
        overrides = [o for o in listed if isinstance(o, dict)] if isinstance(listed, list) else []
        chosen = (one for one in overrides if matches(one.get("select"), identifier))
        found: list[object] = []
        for level in (self._table, table(self._table, system), *chosen):
            if option in level:
                rule, value = table(level, "inherit").get(option), level[option]
                found = {"append": [*found, value], "prepend": [value, *found]}.get(
                    str(rule), [value]
                )
        return found

    def common(self, option: str, identifiers: Sequence[str]) -> list[object] | None:
        """As `values`, for several builds. None if they differ."""
        first, *others = (self.values(option, identifier) for identifier in identifiers)
        return first if all(other == first for other in others) else None

    def skips(self, identifier: str) -> bool:
        return matches(self._table.get("skip"), identifier)


def matches(selector: object, identifier: str) -> bool:
    patterns = " ".join(strings(selector)).split()
    expanded = (one for p in patterns for one in islice(_expansions(p), _MOST_EXPANSIONS))
    return any(fnmatchcase(identifier, pattern) for pattern in expanded)


def _expansions(pattern: str) -> Iterator[str]:
    pending = [pattern]
    while pending:
        if braces := _BRACES.search(current := pending.pop()):
            before, after = current[: braces.start()], current[braces.end() :]
            pending += (before + choice + after for choice in braces[1].split(","))
        else:
            yield current
