"""The version of a dependency that the source itself is built with, and where ranges are stated."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from packaging.requirements import Requirement
from packaging.version import Version

from symscope.commands.port.sources.project import Project
from symscope.commands.port.sources.requirements import parse_valid
from symscope.commands.port.sources.source_line import SourceLine
from symscope.commands.port.sources.tree import SourceTree

_PIN_FILE = re.compile(r"[^/]*\.py|(cmake/)?[^/]*\.cmake|CMakeLists\.txt")
_BUILD_REQUIREMENTS = re.compile(r"(requirements/)?[^/]*(build|constraints)[^/]*\.txt")
_DECLARING_FILES = ("pyproject.toml", "setup.cfg", "setup.py", "requirements.txt", "PKG-INFO")
_VERSION = r"(\d{1,9}(?:\.\d{1,9})+)(?![\w.])"


@dataclass(frozen=True)
class Pin:
    version: Version
    place: SourceLine


def find_pin(tree: SourceTree, project: Project, name: str) -> Pin | None:
    spelt = _spelling(name)
    exact = rf"(?<![\w.-]){spelt}\s*==\s*{_VERSION}"
    constant = rf"""^\s*(?:set\()?_?(?:py)?{spelt}_(?:VERSION|PIN)[\s=]+["']?{_VERSION}"""
    is_required = any(re.match(exact, str(r), re.IGNORECASE) for r in project.build_requirements)
    for pattern, paths in (
        (exact, ["pyproject.toml"] if is_required else []),
        (constant, sorted(filter(_PIN_FILE.fullmatch, tree.paths))),
        (exact, sorted(filter(_BUILD_REQUIREMENTS.fullmatch, tree.paths))),
    ):
        pins = [Pin(Version(match[1]), place) for match, place in _search(tree, paths, pattern)]
        if len({pin.version for pin in pins}) == 1:  # several versions are no pin
            return pins[0]
    return None


def declarations(tree: SourceTree, name: str) -> Iterator[tuple[Requirement, SourceLine]]:
    """Lines that look like a requirement on the project."""
    pattern = rf"""(?:^\s*|["']|Dist: )({_spelling(name)}\s*(?:[<>=!~]=?[^"';#]*)?)(?:["';#]|$)"""
    for match, place in _search(tree, _DECLARING_FILES, pattern):
        for requirement in parse_valid([match[1]]):
            yield requirement, place


def _spelling(name: str) -> str:
    return "[-_.]".join(map(re.escape, name.split("-")))


def _search(
    tree: SourceTree, paths: Iterable[str], pattern: str
) -> Iterator[tuple[re.Match[str], SourceLine]]:
    compiled = re.compile(pattern, re.IGNORECASE)
    for path in paths:
        for number, line in enumerate((tree.read(path) or "").split("\n"), 1):
            if not line.lstrip().startswith("#") and (match := compiled.search(line.rstrip())):
                yield match, SourceLine(path, number)
