"""The catalogue's entries: those in libraries/, and those that users add."""

import re
import tomllib
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, fields
from fnmatch import fnmatchcase
from functools import cache
from pathlib import Path
from typing import Any

from symscope.binary.names import library_stem
from symscope.errors import InputError
from symscope.files.toml_files import settings_in
from symscope.findings.records import with_tuples

_SYMBOL_KEY = re.compile(r"\n(role|prefixes|names|namespaces) = (\[[^]]*|.*)")
_TEXTS = ("name", "license", "purl", "home", "role")


@dataclass(frozen=True)
class Component:
    """docs/licenses.md explains the fields. One with only a name stands for an unknown library."""

    name: str
    role: str | None = None
    license: str | None = None
    purl: str | None = None
    home: str | None = None
    aliases: tuple[str, ...] = ()
    holders: tuple[str, ...] = ()
    prefixes: tuple[str, ...] = ()
    names: tuple[str, ...] = ()
    namespaces: tuple[str, ...] = ()
    least_symbols: int = 3
    files: tuple[str, ...] = ()
    strings: tuple[str, ...] = ()
    constants: tuple[str, ...] = ()
    least_strings: int = 2
    versions: tuple[str, ...] = ()
    implies: tuple[str, ...] = ()
    supersedes: tuple[str, ...] = ()
    ports: tuple[str, ...] = ()

    def __hash__(self) -> int:
        return hash(self.name)

    @property
    def is_listed(self) -> bool:
        return bool(self.prefixes or self.names or self.namespaces)

    def owns_file(self, file_name: str) -> bool:
        stem = library_stem(file_name).lower()
        return any(fnmatchcase(stem, own) for own in self.files)

    @property
    def spellings(self) -> set[str]:
        return {name_key(name) for name in (self.name, *self.aliases)}


def name_key(name: str) -> str:
    """Equal for libFoo, foo and FOO."""
    key = re.sub(r"[^a-z0-9+]", "", name.lower())
    return key.removeprefix("lib") if len(key) > 5 else key


def entries_in(file: Path) -> list[Component]:
    return [_entry(entry) for entry in tomllib.loads(file.read_text("utf-8"))["component"]]


@cache
def _texts() -> dict[str, str]:
    """Of the catalogue's entries, by name. Parsing them all takes longer than most checks."""
    files = sorted(Path(__file__).with_name("libraries").glob("*.toml"))
    texts = (text for file in files for text in file.read_text("utf-8").split("[[component]]")[1:])
    return {text.split('"')[1]: text for text in texts}


@cache
def library_named(name: str) -> Component | None:
    return _entry(tomllib.loads(_texts()[name])) if name in _texts() else None


def known_libraries() -> tuple[Component, ...]:
    return tuple(filter(None, map(library_named, _texts())))


def libraries_with(key: str) -> Iterator[Component]:
    names = (name for name, text in _texts().items() if f"\n{key} = " in text)
    return filter(None, map(library_named, names))


def library_symbols() -> Iterator[Component]:
    """The catalogue's entries, with no more than their roles and their symbols."""
    for name, text in _texts().items():
        found: dict[str, Any] = {
            key: tuple(value.split('"')[1::2]) for key, value in _SYMBOL_KEY.findall(text)
        }
        role = found.pop("role", [None])[0]
        yield Component(name, role, **found)


def _entry(entry: Mapping[str, Any]) -> Component:
    return Component(**with_tuples(entry))


def users_libraries(config: Path) -> tuple[Component, ...]:
    """The `[[tool.symscope.components]]` of a pyproject.toml."""
    settings = settings_in(config)
    table = settings.get("components", []) if isinstance(settings, dict) else []
    if not isinstance(table, list) or not all(isinstance(entry, dict) for entry in table):
        raise InputError(f"{config}: write each component under [[tool.symscope.components]]")
    for number, entry in enumerate(table, 1):
        if fault := _fault_in(entry):
            raise InputError(f"{config}: component {entry.get('name', number)}: {fault}")
    return tuple(map(_entry, table))


def _fault_in(entry: Mapping[str, Any]) -> str | None:
    known = [field.name for field in fields(Component)]
    for key, value in entry.items():
        if key not in known:
            return f"unknown key {key!r}; there are {', '.join(known)}"
        if key in ("least_symbols", "least_strings"):
            is_valid, kind = isinstance(value, int) and value > 0, "a positive number"
        elif key in _TEXTS:
            is_valid, kind = isinstance(value, str) and bool(value), "a string"
        else:
            is_valid = isinstance(value, list) and all(v and isinstance(v, str) for v in value)
            kind = "a list of strings"
        if not is_valid:
            return f"{key} must be {kind}"
    if "name" not in entry:
        return "it has no name"
    from packaging.licenses import canonicalize_license_expression  # a large table

    try:
        canonicalize_license_expression(entry.get("license", "MIT"))
        for constant in entry.get("constants", ()):
            bytes.fromhex(constant)
        if any(re.compile(pattern.encode()).groups != 1 for pattern in entry.get("versions", ())):
            return "each pattern of versions must have one group"
    except (ValueError, re.error) as error:
        return str(error)
    return None
