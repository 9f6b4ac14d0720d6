"""Where to look for wheels and how to connect: the user's options on top of pip's settings."""

import configparser
import os
import sys
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

import platformdirs

from symscope.errors import InputError
from symscope.files.overwrites import reads
from symscope.index.urls import as_url, is_url, local_path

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

    def merged(self, other: "IndexOptions") -> "IndexOptions":
        """Both sets of options. Where each names a main index, `other` wins."""
        return IndexOptions(
            other.index_url or self.index_url,
            tuple(dict.fromkeys(self.extra_index_urls + other.extra_index_urls)),
            tuple(dict.fromkeys(self.find_links + other.find_links)),
            self.no_index or other.no_index,
            self.pre or other.pre,
            tuple(dict.fromkeys(self.trusted_hosts + other.trusted_hosts)),
        )


@dataclass(frozen=True, repr=False)
class Settings:
    """The settings in effect. Indexes and links are URLs, which may hold credentials."""

    indexes: tuple[str, ...]
    find_links: tuple[str, ...]
    pre: bool
    trusted_hosts: tuple[str, ...]
    cert: str | None
    client_cert: str | None
    proxy: str | None
    timeout: float
    retries: int
    constraint_files: tuple[str, ...]


def effective_settings(options: IndexOptions) -> Settings:
    """Lay `options` over pip's configuration files and environment variables."""
    for index in filter(None, (options.index_url, *options.extra_index_urls)):
        folder = local_path(as_url(index))
        if folder and not folder.is_dir():
            raise InputError(f"the index {index} is not a URL or a folder")
    pip = _pip_settings()

    def words(key: str) -> tuple[str, ...]:
        return tuple(pip.get(key, "").split())

    def parsed(key: str, parse: Callable[[str], _Value], default: _Value) -> _Value:
        try:
            return parse(pip[key].lower()) if key in pip else default
        except (KeyError, ValueError):
            raise InputError(f"pip's setting {key} has the invalid value {pip[key]!r}") from None

    options = IndexOptions(
        pip.get("index-url"),
        words("extra-index-url"),
        # pip passes over a configured folder that is absent, so such settings linger.
        tuple(link for link in words("find-links") if _may_exist(link)),
        parsed("no-index", _TRUTH.__getitem__, False),
        parsed("pre", _TRUTH.__getitem__, False),
        words("trusted-host"),
    ).merged(options)
    indexes = () if options.no_index else (options.index_url or PYPI, *options.extra_index_urls)
    return Settings(
        indexes=tuple(dict.fromkeys(as_url(index).rstrip("/") for index in indexes)),
        find_links=tuple(dict.fromkeys(map(as_url, options.find_links))),
        pre=options.pre,
        trusted_hosts=options.trusted_hosts,
        cert=pip.get("cert") or os.getenv("REQUESTS_CA_BUNDLE") or os.getenv("CURL_CA_BUNDLE"),
        client_cert=pip.get("client-cert"),
        proxy=pip.get("proxy"),
        timeout=parsed("timeout", float, 15.0),
        retries=max(0, parsed("retries", int, 5)),
        constraint_files=words("constraint"),
    )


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
