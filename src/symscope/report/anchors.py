"""Where a finding is shown in a repository. GitHub needs a file, and a binary is not committed."""

import os
import re
from pathlib import Path
from typing import NamedTuple

from symscope.findings.records import Finding

_BUILD_FILES = "pyproject.toml setup.py meson.build CMakeLists.txt Cargo.toml README.md".split()
_COMMITTED = re.compile(r"\.(patch|diff|cmake|txt|toml|cfg|build|py)$")


class Anchor(NamedTuple):
    path: str  # from the repository's top
    line: int


def anchor_of(finding: Finding) -> Anchor:
    for location in finding.locations[:1]:
        if _COMMITTED.search(location.file) and os.path.isfile(location.file):
            return Anchor(_from_top(Path(location.file)), location.line or 1)
    above = (
        Path.cwd(),
        *(folder for folder in Path.cwd().parents if folder.is_relative_to(_top())),
    )
    files = (folder / name for folder in above for name in _BUILD_FILES)
    return Anchor(_from_top(next(filter(Path.is_file, files), Path(_BUILD_FILES[0]))), 1)


def _top() -> Path:
    return next((f for f in (Path.cwd(), *Path.cwd().parents) if (f / ".git").exists()), Path.cwd())


def _from_top(path: Path) -> str:
    whole = Path(os.path.abspath(path))
    return whole.relative_to(_top()).as_posix() if whole.is_relative_to(_top()) else path.name
