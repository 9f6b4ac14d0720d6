"""Poetry's own ways to write a version constraint and a dependency."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from packaging.markers import Marker
from packaging.requirements import Requirement
from packaging.specifiers import SpecifierSet
from packaging.version import Version

_CLAUSE = re.compile(r"(\^|~=|~|[<>!=]=?=?)?\s*([\w.*+!-]+)")


def alternatives(constraint: str) -> list[SpecifierSet]:
    """A version must meet one of these."""
    return [
        SpecifierSet(",".join(_clause(*clause) for clause in _CLAUSE.findall(alternative)))
        for alternative in re.split(r"\|\|?", constraint)
    ]


def _clause(operator: str, version: str) -> str:
    if version == "*":
        return ""
    if operator not in ("^", "~"):
        return f"{'==' if operator in ('', '=') else operator}{version}"
    release = Version(version).release
    # ^ holds the first part that isn't zero, and ~ the second part.
    held = next((i for i, part in enumerate(release) if part), len(release) - 1)
    held = held if operator == "^" else min(1, len(release) - 1)
    return f">={version},<{'.'.join(map(str, (*release[:held], release[held] + 1)))}"


def entries(value: Any) -> list[dict[str, Any]]:
    """A dependency is a constraint, a table, or a list of tables."""
    values = value if isinstance(value, list) else [value]
    return [{"version": each} if isinstance(each, str) else each for each in values]


def requirements(name: str, value: Any, folder: Path) -> Iterator[Requirement]:
    for entry in entries(value):
        requirement = Requirement(f"{name}[{','.join(entry.get('extras', ()))}]")
        # One specifier cannot say "or". A resolver would take the newest anyway.
        requirement.specifier = alternatives(entry.get("version", "*"))[-1]
        requirement.url = entry.get("url") or entry.get("git")
        if path := entry.get("path") or entry.get("file"):
            requirement.url = (folder / path).absolute().as_uri()
        platform = entry.get("platform") and f"sys_platform == {entry['platform']!r}"
        markers = [entry.get("markers"), platform, _python_marker(entry.get("python", "*"))]
        if any(markers):
            requirement.marker = Marker(" and ".join(f"({m})" for m in markers if m))
        yield requirement


def _python_marker(constraint: str) -> str:
    def test(operator: str, version: str) -> str:
        name = "python_version" if version.count(".") < 2 else "python_full_version"
        return f"{name} {operator} '{version}'"

    each = [
        " and ".join(test(clause.operator, clause.version) for clause in specifier)
        for specifier in alternatives(constraint)
    ]
    return " or ".join(each) if all(each) else ""
