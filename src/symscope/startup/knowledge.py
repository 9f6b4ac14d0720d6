"""The functions of known packages that stand for a load."""

import tomllib
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any


@dataclass(frozen=True)
class KnownLoad:
    """An entry of `packages.toml`, which explains the fields."""

    path: int = 0
    folder: int | None = None
    opaque: bool = False


@cache
def _table() -> dict[str, Any]:
    return tomllib.loads(Path(__file__).with_name("packages.toml").read_text("utf-8"))


@cache
def known_loads() -> dict[str, KnownLoad]:
    return {name: KnownLoad(**entry) for name, entry in _table()["loads"].items()}


def is_search(name: str) -> bool:
    return name in _table()["searches"]


def is_inert(name: str) -> bool:
    return name in _table()["inert"]
