"""What uv's variables, uv.toml files and [tool.uv] say about indexes."""

import os
import re
import sys
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from itertools import islice
from pathlib import Path
from typing import Any, TypeVar
from urllib.parse import quote, urlsplit

from packaging.markers import Marker
from packaging.utils import canonicalize_name

from symscope.errors import InputError
from symscope.files.overwrites import reads
from symscope.files.toml_files import parse_toml
from symscope.index.search_order import Location, Pin
from symscope.index.urls import as_url, is_url

_STRATEGIES = ("first-index", "unsafe-first-match", "unsafe-best-match")
_NAMED = re.compile(r"(?:([\w.-]+)=)?(.*)", re.DOTALL)
# uv makes this one exception: the host answers 403 for a project that it lacks.
_PYTORCH = "download.pytorch.org"
_KINDS = {str: "a string", bool: "true or false", list: "a list", dict: "a table", int: "a number"}
_Value = TypeVar("_Value")


@dataclass(frozen=True)
class UvIndex:
    location: Location
    name: str | None = None
    default: bool = False  # it takes PyPI's place
    explicit: bool = False  # only for the projects that are pinned to it


@dataclass
class UvSettings:
    indexes: list[UvIndex] = field(default_factory=list)  # the highest priority first
    pins: dict[str, tuple[Pin, ...]] = field(default_factory=dict)
    find_links: list[str] = field(default_factory=list)
    no_index: bool = False
    strategy: str = _STRATEGIES[0]
    insecure_hosts: list[str] = field(default_factory=list)
    keyring_provider: str | None = None


@dataclass(frozen=True)
class _Table:
    """A table of settings, whose values are checked as they are taken."""

    values: dict[str, Any]
    origin: str
    folder: Path

    def get(self, key: str, kind: type[_Value]) -> _Value | None:
        value = self.values.get(key)
        if value is not None and not isinstance(value, kind):
            raise self.invalid(f"{key} must be {_KINDS[kind]}")
        return value

    def each(self, key: str, kind: type[_Value]) -> list[_Value]:
        items = self.get(key, list) or []
        if not all(isinstance(item, kind) for item in items):
            raise self.invalid(f"each entry of {key} must be {_KINDS[kind]}")
        return items

    def choice(self, key: str, default: str, *others: str) -> str:
        value = self.values.get(key, default)
        if value not in (default, *others):
            raise self.invalid(f"{key} must be {' or '.join((default, *others))}")
        return str(value)

    def table(self, key: str) -> "_Table":
        return replace(self, values=self.get(key, dict) or {})

    def tables(self, key: str) -> list["_Table"]:
        return [replace(self, values=values) for values in self.each(key, dict)]

    def url(self, place: str) -> str:
        return (place if is_url(place) else as_url(str(self.folder / place))).rstrip("/")

    def invalid(self, problem: str) -> InputError:
        return InputError(f"{self.origin}: uv's settings are invalid: {problem}")


def uv_settings(folder: Path, parts: frozenset[str] | None = None) -> UvSettings:
    """The settings that uv would have in `folder`. A fault in them never falls back to PyPI."""
    projects = [] if _is_set("UV_NO_CONFIG") else _projects(folder)
    files = _files(projects[-1].folder if projects else folder)
    layers = [_variables(files), *(part for file in files for part in (file.table("pip"), file))]

    def first(key: str, kind: type[_Value]) -> _Value | None:
        return next((v for layer in layers if (v := layer.get(key, kind)) is not None), None)

    by_name: dict[object, UvIndex] = {}
    for index in (index for layer in layers for index in _indexes_in(layer)):
        by_name.setdefault(index.name or index, index)
    strategy = first("index-strategy", str) or _STRATEGIES[0]
    if strategy not in _STRATEGIES:
        raise InputError(f"uv's index-strategy is {strategy!r}: use {', '.join(_STRATEGIES)}")
    ignores_sources = _is_set("UV_NO_SOURCES") or first("no-sources", bool)
    return UvSettings(
        indexes=list(by_name.values()),
        pins={} if ignores_sources else _pins(projects, layers[0], parts),
        find_links=[at.url(link) for at in layers for link in at.each("find-links", str)],
        no_index=bool(first("no-index", bool)),
        strategy=strategy,
        insecure_hosts=[
            host.rpartition("://")[2].rstrip("/")
            for layer in layers
            for host in layer.each("allow-insecure-host", str)
        ],
        keyring_provider=first("keyring-provider", str),
    )


def uv_location(url: str) -> Location:
    """An index as uv treats one about which nothing more is said."""
    is_pytorch = url.lower().startswith(f"https://{_PYTORCH}/")
    return Location(url, absent_statuses=frozenset([403] * is_pytorch), may_be_plain=True)


def _variables(files: list[_Table]) -> _Table:
    """uv's environment variables, spelled as its files spell them."""
    named = {t.get("name", str): t for file in reversed(files) for t in file.tables("index")}

    def index(text: str, default: bool) -> dict[str, Any]:
        if known := named.get(text):
            url = known.url(known.get("url", str) or "")
            return known.values | {"url": url, "default": default, "explicit": False}
        name, url = _NAMED.findall(text)[0]
        return {"name": name or None, "url": url, "default": default}

    def words(variable: str) -> list[str]:
        return os.getenv(variable, "").split()

    values = {
        "index": [index(text, True) for text in words("UV_DEFAULT_INDEX")]
        + [index(text, False) for text in words("UV_INDEX")],
        "index-url": os.getenv("UV_INDEX_URL") or None,
        "extra-index-url": words("UV_EXTRA_INDEX_URL"),
        "find-links": list(filter(None, os.getenv("UV_FIND_LINKS", "").split(","))),
        "index-strategy": os.getenv("UV_INDEX_STRATEGY") or None,
        "allow-insecure-host": words("UV_INSECURE_HOST"),
        "keyring-provider": os.getenv("UV_KEYRING_PROVIDER") or None,
    }
    return _Table(values, "the environment", Path())


def _indexes_in(table: _Table) -> Iterator[UvIndex]:
    yield from map(_index, table.tables("index"))
    for url in table.each("extra-index-url", str):
        yield UvIndex(uv_location(table.url(url)))
    if main := table.get("index-url", str):
        yield UvIndex(uv_location(table.url(main)), default=True)


def _index(table: _Table) -> UvIndex:
    name, url = table.get("name", str), table.get("url", str)
    if not url:
        raise table.invalid("an index has no url")
    try:
        location = uv_location(_with_login(table.url(url), name))
    except ValueError:
        raise table.invalid("an index's url is not a valid URL") from None
    location = replace(
        location,
        flat=table.choice("format", "simple", "flat") == "flat",
        absent_statuses=location.absent_statuses | set(table.each("ignore-error-codes", int)),
        authenticate=table.choice("authenticate", "auto", "always", "never"),
    )
    default, explicit = (bool(table.get(key, bool)) for key in ("default", "explicit"))
    return UvIndex(location, name, default, explicit)


def _with_login(url: str, name: str | None) -> str:
    prefix = f"UV_INDEX_{re.sub('[^A-Z0-9]', '_', (name or '').upper())}_"
    user, password = (quote(os.getenv(prefix + key, ""), "") for key in ("USERNAME", "PASSWORD"))
    parts = urlsplit(url)
    if not (name and parts.hostname and (user or password)):
        return url
    login = f"{user}:{password}" if password else user
    return parts._replace(netloc=f"{login}@{parts.netloc.rpartition('@')[2]}").geturl()


def _pins(
    projects: list[_Table], variables: _Table, parts: frozenset[str] | None
) -> dict[str, tuple[Pin, ...]]:
    """[tool.uv.sources]. A workspace's member overrides its root."""
    tables = [table for source in (variables, *projects) for table in source.tables("index")]
    indexes = {index.name: index.location for index in map(_index, reversed(tables))}
    pins = {}
    for project in reversed(projects):
        sources = project.table("sources")
        for name, value in sources.values.items():
            entries = sources.tables(name) if isinstance(value, list) else [sources.table(name)]
            if parts is not None:
                named = [e.get("extra", str) or e.get("group", str) for e in entries]
                pairs = zip(entries, named, strict=True)
                entries = [e for e, part in pairs if not part or canonicalize_name(part) in parts]
            # Where it is not known which extras and groups are installed, their entries come last.
            entries.sort(key=lambda entry: bool(entry.values.keys() & {"extra", "group"}))
            pins[str(canonicalize_name(name))] = tuple(
                _pin(entry, indexes) for entry in entries if "index" in entry.values
            )
    return pins


def _pin(entry: _Table, indexes: dict[str | None, Location]) -> Pin:
    name, text = entry.get("index", str), entry.get("marker", str)
    if name not in indexes:
        raise entry.invalid(f"a source names the index {name}, which is not declared")
    try:
        marker = Marker(text) if text else None
        if marker:
            marker.evaluate()
    except (ValueError, KeyError, RecursionError):
        raise entry.invalid(f"{text!r} is not a valid marker") from None
    return Pin(indexes[name], marker)


def _projects(folder: Path) -> list[_Table]:
    """[tool.uv] of the nearest project, then that of the workspace whose member it is."""
    above = (at / "pyproject.toml" for at in (folder, *folder.parents))
    nearest = list(map(_tool_table, islice(filter(os.path.isfile, above), 2)))
    if len(nearest) < 2 or "workspace" in nearest[0].values:
        return nearest[:1]
    project, root = nearest
    place = project.folder.relative_to(root.folder)

    def listed(key: str) -> bool:
        patterns = filter(None, root.table("workspace").each(key, str))
        return any(Path("/", place).match(str(Path("/", pattern))) for pattern in patterns)

    return nearest if listed("members") and not listed("exclude") else [project]


def _files(folder: Path) -> list[_Table]:
    """The project's, the user's and the system's settings, as far as they exist."""
    if chosen := os.getenv("UV_CONFIG_FILE"):
        return [_read(Path(chosen).absolute())]
    if _is_set("UV_NO_CONFIG"):
        return []
    personal, shared = _config_folders()
    levels = [[personal], [] if _is_set("UV_NO_SYSTEM_CONFIG") else shared]
    found = (next((f for f in level if os.path.isfile(f / "uv.toml")), None) for level in levels)
    return [*_project_file(folder), *(_read(at / "uv.toml") for at in found if at)]


def _project_file(folder: Path) -> list[_Table]:
    for at in (folder, *folder.parents):
        if os.path.isfile(at / "uv.toml"):
            return [_read(at / "uv.toml")]
        if os.path.isfile(path := at / "pyproject.toml") and (table := _tool_table(path)).values:
            return [table]
    return []


def _config_folders() -> tuple[Path, list[Path]]:
    """uv's folder for this user, and those for all users. macOS has Linux's."""
    home = Path(os.path.expanduser("~"))
    if sys.platform == "win32":
        personal = os.getenv("APPDATA") or home / "AppData/Roaming"
        shared = [os.getenv("SYSTEMDRIVE", "C:") + "/ProgramData"]
    else:
        personal = os.getenv("XDG_CONFIG_HOME") or home / ".config"
        shared = [*(os.getenv("XDG_CONFIG_DIRS") or "/etc/xdg").split(":"), "/etc"]
    return Path(personal, "uv"), [Path(folder, "uv") for folder in shared]


def _tool_table(path: Path) -> _Table:
    # A damaged file that says nothing to uv is none of our business.
    if not re.search(rb"\buv\b", _content(path).replace(b"\0", b"")):
        return _Table({}, str(path), path.parent)
    return _read(path).table("tool").table("uv")


def _read(path: Path) -> _Table:
    try:
        return _Table(parse_toml(_content(path).decode("utf-8-sig")), str(path), path.parent)
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8 text, as TOML must be") from None
    except ValueError as error:
        raise InputError(f"{path}: cannot read uv's settings: {error}") from None


def _content(path: Path) -> bytes:
    reads(path)
    try:
        return path.read_bytes()
    except OSError as error:
        raise InputError(f"{path}: cannot read uv's settings: {error.strerror}") from None


def _is_set(variable: str) -> bool:
    return os.getenv(variable, "").lower() in ("1", "y", "yes", "t", "true", "on")
