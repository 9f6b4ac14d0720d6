"""A package that some manager installed, and the licence files in a folder."""

import re
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from symscope.files.overwrites import reads

LICENSE_FILE = re.compile(
    r"(licen[cs]e|copying|copyright|notice|unlicense)(?!.*\.(py|h|c|cc|cpp|in|cmake|rs)$)",
    re.IGNORECASE,
)


class Package(NamedTuple):
    manager: str
    name: str
    version: str  # as the manager writes it
    project: str  # the source from which it and its siblings were built
    release: str  # the project's own version
    license: str | None  # as the packager wrote it, which need not be an SPDX expression
    texts: Mapping[str, bytes]  # by file name
    # Where the system keeps one copy of each long licence, as a file such as LGPL-2.1.
    common_texts: Path | None = None


def license_files(folder: Path) -> list[Path]:
    with suppress(OSError):
        found = [p for p in folder.iterdir() if LICENSE_FILE.match(p.name) and p.is_file()]
        # A link could bring any file of this machine into a published wheel.
        found = [path for path in found if path.resolve().is_relative_to(folder.resolve())]
        reads(*found)
        return sorted(
            found, key=lambda path: (not path.name.lower().startswith("licen"), path.name)
        )
    return []


def read_texts(paths: Iterable[Path], within: Path) -> dict[str, bytes]:
    """The files that exist and lie within a folder. Minimal images list texts that they lack."""
    texts: dict[str, bytes] = {}
    for path in paths:
        with suppress(OSError):
            if path.is_file() and path.resolve().is_relative_to(within.resolve()):
                name = f"{path.parent.name}-{path.name}" if path.name in texts else path.name
                texts[name] = path.read_bytes()
    return texts


def read_database(path: Path) -> str:
    """The text of a manager's file. It is empty where that manager is not in use."""
    return path.read_text("utf-8", "replace") if path.is_file() else ""


def is_wanted(path: str, names: frozenset[str]) -> bool:
    """`names` are file names in lower case."""
    return path.rpartition("/")[2].lower() in names
