"""The modules, names, headers and parts of the C API that some release of Python removed."""

import tomllib
from functools import cache
from pathlib import Path
from typing import Literal

Kind = Literal["modules", "names", "headers", "c_names"]


@cache
def _table() -> dict[tuple[str, str], tuple[int, ...]]:
    text = (Path(__file__).with_name("data") / "python_removals.toml").read_text("utf-8")
    return {
        (kind, name): tuple(map(int, version.split(".")))
        for version, kinds in tomllib.loads(text).items()
        for kind, names in kinds.items()
        for name in names.split()
    }


def removed_in(kind: Kind, name: str) -> tuple[int, ...] | None:
    """The first version without it. It is (3,) for what only Python 2 had."""
    return _table().get((kind, name))
