"""Access to the tables in this folder."""

import tomllib
from functools import cache
from pathlib import Path
from typing import Any

_FOLDER = Path(__file__).parent


@cache
def table(name: str) -> dict[str, Any]:
    return tomllib.loads((_FOLDER / f"{name}.toml").read_text(encoding="utf-8"))


def symbol_lines(name: str) -> list[bytes]:
    return (_FOLDER / "symbols" / f"{name}.txt").read_bytes().splitlines()


@cache
def symbol_list(name: str) -> dict[bytes, bytes]:
    """Each name, with the remark that follows it on its line."""
    return dict(line.partition(b" ")[::2] for line in symbol_lines(name))
