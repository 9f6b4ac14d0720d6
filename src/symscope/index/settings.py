"""Where to look for wheels and how to connect: the user's options on top of pip's and uv's."""

import configparser
import os
import sys
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

import platformdirs

from symscope.errors import InputError
from symscope.files.overwrites import reads
from symscope.index.search_order import Location, Pin, SearchOrder
from symscope.index.urls import as_url, is_url, local_path

if TYPE_CHECKING:
    from symscope.index.uv_settings import UvSettings

PYPI = "https://pypi.org/simple"
# A later section overrides an earlier one, whichever files they are in.
_SECTIONS = ("global", "download", "install")
_ALIASES = {"default-timeout": "timeout", "pypi-url": "index-url"}
_TRUTH = {**configparser.RawConfigParser.BOOLEAN_STATES, "y": True, "t": True}
_TRUTH |= {"n": False, "f": False}
_Value = TypeVar("_Value")


@dataclass(frozen=True)
class IndexOptions:
    """Index options from the command line or a requirements file."""

    index_url: str | None = None
    extra_index_urls: tuple[str, ...] = ()
    find_links: tuple[str, ...] = ()
    no_index: bool = False
    pre: bool = False
    trusted_hosts: tuple[str, ...] = ()
    # Each `--all-releases` or `--only-final`, with its value, in the order given.
    release_types: tuple[tuple[str, str], ...] = ()
    # Of a project that is a target: its folder, whose uv settings apply in place of the current
    # folder's; the extras and groups that are installed; and the packages with their own index.
    project: Path | None = None
    project_parts: frozenset[str] | None = None
    pins: tuple[tuple[str, Pin], ...] = ()

    def merged(self, other: "IndexOptions") -> "IndexOptions":
        """Both sets of options. Where each names a main index, `other` wins."""
        return IndexOptions(
            other.index_url or self.index_url,
            tuple(dict.fromkeys(self.extra_index_urls + other.extra_index_urls)),
            tuple(dict.fromkeys(self.find_links + other.find_links)),
            self.no_index or other.no_index,
            self.pre or other.pre,
            tuple(dict.fromkeys(self.trusted_hosts + other.trusted_hosts)),
            self.release_types + other.release_types,
            other.project or self.project,
            other.project_parts if other.project else self.project_parts,
            self.pins + other.pins,
        )


@dataclass(frozen=True, repr=False)
class Settings:
    """The settings in effect. Indexes and links are URLs, which may hold credentials."""

    order: SearchOrder
    find_links: tuple[str, ...]
    # By project, or for ":all:": whether pre-releases are taken always, or never.
    prereleases: dict[str, bool]
    keyring_provider: str
    trusted_hosts: tuple[str, ...]
    cert: str | None
    client_cert: str | None
    proxy: str | None
    timeout: float
    retries: int
    constraint_files: tuple[str, ...]

    @property
    def indexes(self) -> tuple[str, ...]:
        return tuple(location.url for tier in self.order.tiers for location in tier)


def effective_settings(options: IndexOptions) -> Settings:
    """Lay `options` over pip's and uv's configuration files and environment variables."""
    from symscope.index.uv_settings import uv_settings  # slow to import, and a wheel needs none

    for index in filter(None, (options.index_url, *options.extra_index_urls)):
        folder = local_path(as_url(index))
        if folder and not folder.is_dir():
            raise InputError(f"the index {index} is not a URL or a folder")
    pip = _pip_settings()
    chosen = os.getenv("UV_PROJECT", "")
    folder = Path(os.path.abspath(options.project or chosen))
    uv = uv_settings(folder, options.project_parts)
    for name, pin in options.pins:
        uv.pins[name] = (*uv.pins.get(name, ()), pin)

    def words(key: str) -> tuple[str, ...]:
        return tuple(pip.get(key, "").split())

    def parsed(key: str, parse: Callable[[str], _Value], default: _Value) -> _Value:
        try:
            return parse(pip[key].lower()) if key in pip else default
        except (KeyError, ValueError):
            raise InputError(f"pip's setting {key} has the invalid value {pip[key]!r}") from None

    configured = IndexOptions(
        pip.get("index-url"),
        words("extra-index-url"),
        # pip passes over a configured folder that is absent, so such settings linger.
        (*filter(_may_exist, words("find-links")), *uv.find_links),
        parsed("no-index", _TRUTH.__getitem__, False) or uv.no_index,
        parsed("pre", _TRUTH.__getitem__, False),
        (*words("trusted-host"), *uv.insecure_hosts),
        tuple((f"--{key}", v) for key in ("all-releases", "only-final") for v in words(key)),
    )
    given, options = options, configured.merged(options)
    return Settings(
        order=SearchOrder(()) if options.no_index else _search_order(given, configured, uv),
        find_links=tuple(dict.fromkeys(map(as_url, options.find_links))),
        prereleases=_prereleases(options),
        keyring_provider=uv.keyring_provider or pip.get("keyring-provider", "auto"),
        trusted_hosts=options.trusted_hosts,
        cert=pip.get("cert") or os.getenv("REQUESTS_CA_BUNDLE") or os.getenv("CURL_CA_BUNDLE"),
        client_cert=pip.get("client-cert"),
        proxy=pip.get("proxy"),
        timeout=parsed("timeout", float, 15.0),
        retries=max(0, parsed("retries", int, 5)),
        constraint_files=words("constraint"),
    )


def _search_order(given: IndexOptions, pip: IndexOptions, uv: "UvSettings") -> SearchOrder:
    """pip's way, unless uv's settings name an index. Then pip's indexes only stand in for PyPI."""
    from symscope.index.uv_settings import uv_location

    def urls(*places: str) -> list[str]:
        return list(dict.fromkeys(as_url(place).rstrip("/") for place in places))

    def as_pip(options: IndexOptions) -> tuple[Location, ...]:
        places = urls(options.index_url or PYPI, *options.extra_index_urls)
        # PyTorch's index, like any in an S3 bucket, answers 403 for a project that it lacks.
        return tuple(Location(url, absent_statuses=frozenset([403])) for url in places)

    default = next((index for index in uv.indexes if index.default), None)
    first = [index.location for index in uv.indexes if not (index.default or index.explicit)]
    if not (default or first):
        return SearchOrder((as_pip(pip.merged(given)),), uv.pins)
    last: tuple[Location, ...]
    if default and not given.index_url:
        last = () if default.explicit else (default.location,)
    else:
        last = as_pip(pip.merged(replace(given, extra_index_urls=())))
    first = [*map(uv_location, urls(*given.extra_index_urls)), *first]
    if uv.strategy == "unsafe-best-match":
        return SearchOrder(((*first, *last),), uv.pins)
    tiers = (*((location,) for location in first), last)
    return SearchOrder(tiers, uv.pins, falls_through=uv.strategy == "unsafe-first-match")


def _prereleases(options: IndexOptions) -> dict[str, bool]:
    from packaging.utils import canonicalize_name

    allowed = {":all:": True} if options.pre else {}
    for flag, value in options.release_types:
        allows = flag == "--all-releases"
        for name in value.split(","):
            if name == ":none:":
                allowed = {key: other for key, other in allowed.items() if other != allows}
            else:
                allowed = {} if name == ":all:" else allowed
                allowed[canonicalize_name(name)] = allows
    return allowed


def _may_exist(location: str) -> bool:
    return is_url(location) or os.path.exists(os.path.expanduser(location))


def _pip_settings() -> dict[str, str]:
    sections: dict[str, dict[str, str]] = {name: {} for name in _SECTIONS}
    for path in _config_files():
        reads(path)
        parser = configparser.RawConfigParser()
        try:
            parser.read(path, encoding="locale")
        except UnicodeDecodeError:
            raise InputError(
                f"{path}: pip's configuration is not in the locale's encoding"
            ) from None
        except configparser.Error as error:
            # The parser's own message quotes the line, which may hold a password.
            raise InputError(
                f"{path}: pip's configuration is malformed ({type(error).__name__})"
            ) from None
        for name in filter(parser.has_section, _SECTIONS):
            sections[name] |= {_key(key): value for key, value in parser.items(name)}
    variables = {_key(key[4:]): value for key, value in os.environ.items() if key[:4] == "PIP_"}
    layers = (*sections.values(), variables)
    return {key: value for layer in layers for key, value in layer.items() if value}


def _key(spelling: str) -> str:
    key = spelling.lower().replace("_", "-").removeprefix("--")
    return _ALIASES.get(key, key)


def _config_files() -> list[Path]:
    """pip's configuration files, each overriding those before it."""
    chosen = os.environ.get("PIP_CONFIG_FILE")
    if chosen == os.devnull:
        return []
    shared, personal = _config_folders()
    if chosen and os.path.exists(chosen):
        personal = []
    # symscope is often a tool in an environment of its own: the user's pip is in the active one.
    site = Path(os.environ.get("VIRTUAL_ENV") or sys.prefix)
    name = "pip.ini" if sys.platform == "win32" else "pip.conf"
    files = [folder / name for folder in (*shared, *personal, site)]
    return [*files, Path(chosen)] if chosen else files


def _config_folders() -> tuple[list[Path], list[Path]]:
    """pip's folders for all users, and those for this one."""
    home = Path(os.path.expanduser("~"))
    dirs = platformdirs.PlatformDirs("pip", appauthor=False, roaming=True, multipath=True)
    if sys.platform == "win32":
        return [dirs.site_config_path], [home / "pip", dirs.user_config_path]
    if sys.platform == "darwin":
        shared = dirs.site_data_dir.split(os.pathsep)
        personal = dirs.user_data_path if dirs.user_data_path.is_dir() else home / ".config/pip"
    else:
        shared = [*dirs.site_config_dir.split(os.pathsep), "/etc"]
        personal = dirs.user_config_path
    return [Path(folder) for folder in shared], [home / ".pip", personal]
