"""What `rename` returns."""

from collections.abc import Mapping
from dataclasses import dataclass


@dataclass(frozen=True, kw_only=True)
class RenamedArchive:
    input: str
    output: str | None  # None when only the header was asked for
    renamed: int  # how many of the symbols that it defines get a new name


@dataclass(frozen=True, kw_only=True)
class Renaming:
    prefix: str
    header: str
    archives: tuple[RenamedArchive, ...]
    symbols: Mapping[str, str]  # each definition's old raw name, to its new one
    kept: tuple[str, ...]  # definitions that other copies still share
    definitions: tuple[str, ...]  # `old=new` for each C++ namespace, global class and function
    notes: tuple[str, ...]
