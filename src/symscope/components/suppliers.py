"""Look-ups in suppliers.toml."""

import posixpath
import tomllib
from collections.abc import Iterable
from fnmatch import fnmatchcase
from functools import cache
from pathlib import Path
from typing import Any


@cache
def _table() -> dict[str, Any]:
    return tomllib.loads(Path(__file__).with_name("suppliers.toml").read_text(encoding="utf-8"))


def _matches(library: str, patterns: Iterable[str]) -> bool:
    leaf = posixpath.basename(library).lower()
    return any(leaf[0:1] == p[0] and fnmatchcase(leaf, p) for p in patterns)


@cache
def _key_for(section: str, library: str) -> str | None:
    return next(
        (k for k, patterns in _table()[section].items() if _matches(library, patterns)), None
    )


def outside_supplier(library: str) -> str | None:
    return _key_for("outside", library)


def supplying_project(library: str) -> str | None:
    return _key_for("projects", library)


def project_of_module(top: str) -> str | None:
    """For a module that is named otherwise than the project that brings it."""
    project: str | None = _table()["modules"].get(top)
    return project


def is_desktop_library(library: str, needed_too: Iterable[str]) -> bool:
    """`needed_too` is all that the same package asks for."""
    kind = _key_for("desktop", library)
    if kind == "alongside":
        return any(_key_for("desktop", other) == "libraries" for other in needed_too)
    return kind is not None


def must_be_bundled(library: str) -> bool:
    return _key_for("unbundled", library) is not None


def lends_libraries(project: str) -> bool:
    return project in _table()["projects"]


def lends_nothing(project: str) -> bool:
    return project in _table()["lend_nothing"]["projects"].split()
