"""What `exports` returns. The fields are the keys of the JSON."""

from collections.abc import Mapping
from dataclasses import dataclass

from symscope.findings.records import Unchecked


@dataclass(frozen=True, kw_only=True)
class Package:
    name: str
    version: str
    platform: str | None  # the oldest that its tags claim


@dataclass(frozen=True, kw_only=True)
class Library:
    """One binary. `weak` and the fields after it say more about some of its `exports`."""

    file: str
    package: str | None
    kind: str  # library, bundle or executable
    name: str | None  # its SONAME or install name
    needs: tuple[str, ...]
    reexports: tuple[str, ...]
    floor: Mapping[str, str]  # the newest that it needs of macOS, GLIBC, GLIBCXX and their kin
    exports: tuple[str, ...]
    weak: tuple[str, ...]
    unique: tuple[str, ...]
    protected: tuple[str, ...]
    thread_local: tuple[str, ...]
    data: Mapping[str, int | None]  # to the size, which only ELF records
    versions: Mapping[str, tuple[str, ...]]  # `@@V2` is the default, `@V1` an older one
    forwards: Mapping[str, str]  # to `library!name`
    release: str | None = None  # of a bundled library that states it


@dataclass(frozen=True, kw_only=True)
class Inventory:
    """What a target installs on one machine."""

    platform: str
    python: str
    packages: tuple[Package, ...]
    libraries: tuple[Library, ...]


@dataclass(frozen=True, kw_only=True)
class Snapshot:
    snapshot_version: int
    inventories: tuple[Inventory, ...]
    unchecked: tuple[Unchecked, ...]
    unreadable: tuple[str, ...] | None = None  # the ids of those that are damaged files
