"""Look-ups in system_packages.toml."""

import re
import tomllib
from collections.abc import Iterable
from functools import cache
from pathlib import Path

MANAGERS = {"dnf": "dnf install -y", "apt": "apt-get install -y", "apk": "apk add"}


@cache
def _table() -> dict[str, dict[str, str]]:
    return tomllib.loads(Path(__file__).with_suffix(".toml").read_text(encoding="utf-8"))


def library_called(name: str) -> str | None:
    """From a library's file, a header, or a name that a build system knows it by."""
    parts = re.split(r"[/\\]", name.lower())
    stems = (part.partition(".")[0].removeprefix("lib") for part in (parts[0], parts[-1]))
    spellings = {form for stem in stems for form in (stem, re.sub(r"(-\d+|[-_]config)$", "", stem))}
    entries = _table().items()
    return next((key for key, e in entries if spellings & {*e.get("names", "").split()}), None)


def is_tool(name: str) -> bool:
    return "is_tool" in _table().get(library_called(name) or "", {})


def packages_of(libraries: Iterable[str], manager: str) -> list[str]:
    column = list(MANAGERS).index(manager)
    return list(dict.fromkeys(_table()[name]["packages"].split()[column] for name in libraries))


def install_command(libraries: Iterable[str], manager: str) -> str:
    return " ".join([MANAGERS[manager], *packages_of(libraries, manager)])


def package_of_symbol(name: str) -> str | None:
    """For the few that the catalogue of embedded libraries has no reason to know."""
    for key, entry in _table().items():
        prefixes = tuple(entry.get("symbols", "").split())
        if name.startswith(prefixes) or name.removeprefix("_").startswith(prefixes):
            return key
    return None
