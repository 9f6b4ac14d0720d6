"""Reads pip's requirements files."""

import argparse
import json
import os
import re
import shlex
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import NoReturn

from packaging.requirements import InvalidRequirement, Requirement

from symscope.errors import InputError
from symscope.files.overwrites import reads
from symscope.index.remote_wheel import algorithms_of, hashes_of_file, wheel_at
from symscope.index.settings import IndexOptions
from symscope.index.urls import as_url, is_url, local_path

_COMMENT = re.compile(r"(?:^|\s)#.*")
_VARIABLE = re.compile(r"\$\{([A-Z0-9_]+)\}")
_FIRST_OPTION = re.compile(r"(?:^|\s)(?=-)")
_HASH = re.compile(r"sha256:[0-9a-f]{64}|sha384:[0-9a-f]{96}|sha512:[0-9a-f]{128}")
_NAMED_URL = re.compile(r"[\w.-]+\s*(?:\[[^\]]*\])?\s*@")
_PATH = re.compile(r"^[.~]|[/\\]|\.(?:whl|zip|tar\.gz)$")
_EXTRAS = re.compile(r"\[[^][]*\]$")
_EGG = re.compile(r"[#&]egg=([\w.-]+)")
_DEEPEST = 50


@dataclass(frozen=True)
class Entry:
    """A requirement, and the hashes (`sha256:<hex>`) that its file may have: any, if none."""

    requirement: Requirement
    hashes: frozenset[str] = frozenset()


@dataclass(frozen=True)
class RequirementsFile:
    """A file together with those that it includes. Markers are left for the caller."""

    requirements: tuple[Entry, ...]
    paths: tuple[Path, ...]
    constraints: tuple[Requirement, ...]
    options: IndexOptions


def read_requirements(path: Path) -> RequirementsFile:
    reader = _Reader()
    try:
        reader.read(path, (), as_constraints=False)
    except _LineError as error:
        raise InputError(str(error)) from None
    return RequirementsFile(
        tuple(dict.fromkeys(reader.requirements)),
        tuple(dict.fromkeys(reader.paths)),
        tuple(dict.fromkeys(reader.constraints)),
        _merged(reader.options),
    )


def _merged(options: list[IndexOptions]) -> IndexOptions:
    """Merge many sets of options by halves, since each merge copies both sides."""
    if len(options) < 2:
        return IndexOptions().merged(options[0]) if options else IndexOptions()
    half = len(options) // 2
    return _merged(options[:half]).merged(_merged(options[half:]))


class _LineError(ValueError):
    """A fault whose file and line are yet to be added."""


class _OptionParser(argparse.ArgumentParser):
    def __init__(self) -> None:
        super().__init__(add_help=False)
        for names in (
            ("--requirement", "-r"),
            ("--constraint", "-c"),
            ("--editable", "-e"),
            ("--find-links", "-f"),
            ("--extra-index-url",),
            ("--trusted-host",),
            ("--hash",),
        ):
            self.add_argument(*names, action="append", default=[])
        self.add_argument("--index-url", "--pypi-url", "-i")
        self.add_argument("--no-index", action="store_true")
        self.add_argument("--pre", action="store_true")
        for flag in ("--all-releases", "--only-final"):
            self.add_argument(
                flag,
                dest="release_types",
                action="append",
                type=lambda value, flag=flag: (flag, value),  # type: ignore[misc]
                default=[],
            )
        # These steer building and installing, and we do neither.
        self.add_argument(
            "--prefer-binary", "--require-hashes", "--no-require-hashes", action="store_true"
        )
        self.add_argument("--no-binary", "--only-binary", "--use-feature")
        self.add_argument("--config-settings", "-C", "--global-option", "--install-option")

    def error(self, message: str) -> NoReturn:
        raise _LineError(message)

    def parse(self, text: str) -> argparse.Namespace:
        words = shlex.shlex(text, posix=True)
        words.whitespace_split = True
        # A backslash belongs to a Windows path, and a # to a URL.
        words.escape = words.commenters = ""
        return self.parse_args(list(words))


class _Reader:
    def __init__(self) -> None:
        self.requirements: list[Entry] = []
        self.paths: list[Path] = []
        self.constraints: list[Requirement] = []
        self.options: list[IndexOptions] = []
        # Most lines have no options, and argparse is slow even then.
        self._parse = lru_cache(16)(_OptionParser().parse)
        self._done: set[tuple[str, bool]] = set()

    def read(self, path: Path, parents: tuple[str, ...], *, as_constraints: bool) -> None:
        real = os.path.realpath(path)
        if real in parents:
            raise _LineError(f"{path} includes itself")
        if len(parents) > _DEEPEST:
            raise _LineError(f"files include one another more than {_DEEPEST} deep")
        # The user may name a pipe, but a file may not.
        if parents and os.path.exists(path) and not os.path.isfile(path):
            raise _LineError(f"cannot read {path}: it is not a regular file")
        if (real, as_constraints) in self._done:
            return
        self._done.add((real, as_constraints))
        for number, line in _logical_lines(_text_of(path)):
            try:
                self._take_line(line, path, (*parents, real), as_constraints)
            # RuntimeError is for an unknown `~user`, and for a marker that is nested too deeply.
            except (ValueError, RuntimeError) as error:
                raise InputError(f"{path}, line {number}: {error}") from None

    def _take_line(
        self, line: str, path: Path, parents: tuple[str, ...], as_constraints: bool
    ) -> None:
        subject, *rest = _FIRST_OPTION.split(line, maxsplit=1)
        options = self._parse("".join(rest))
        hashes = frozenset(map(_checked_hash, options.hash))
        subjects = list(filter(None, (subject.strip(), *options.editable)))
        if hashes and not subjects:
            raise _LineError("--hash has no requirement: end the line before with a backslash")
        for text in subjects:
            item = _parse_subject(text, hashed=bool(hashes))
            if hashes and (file := _local_file(item)):
                _verify(file, hashes)
            if isinstance(item, Path):
                if as_constraints:
                    raise _LineError(f"a constraint needs a project's name, not the path {text}")
                self.paths.append(item)
            elif as_constraints:
                self.constraints.append(item)
            else:
                self.requirements.append(Entry(item, hashes))
        if not rest:
            return
        self.options.append(
            IndexOptions(
                options.index_url,
                tuple(options.extra_index_url),
                tuple(_beside(path, link) for link in options.find_links),
                options.no_index,
                options.pre,
                tuple(options.trusted_host),
                tuple(options.release_types),
            )
        )
        for name in options.requirement:
            self.read(_included(path, name), parents, as_constraints=False)
        for name in options.constraint:
            self.read(_included(path, name), parents, as_constraints=True)


def _text_of(path: Path) -> str:
    reads(path)
    try:
        content = path.read_bytes()
        # Like pip, this goes by the byte order mark, which PowerShell's `>` writes.
        return content.decode(json.detect_encoding(content))
    except OSError as error:
        raise _LineError(f"cannot read {path}: {error.strerror}") from None
    except UnicodeDecodeError:
        raise _LineError(f"{path} is not UTF-8 or UTF-16 text: save it as UTF-8") from None


def _logical_lines(text: str) -> Iterator[tuple[int, str]]:
    """Join continued lines and drop comments. Each comes with the number of its first line."""
    pieces: list[str] = []
    for number, line in enumerate([*text.splitlines(), ""], 1):
        is_comment = line.lstrip().startswith("#")
        pieces.append("" if is_comment else line.removesuffix("\\"))
        if is_comment or not line.endswith("\\"):
            if joined := _COMMENT.sub("", "".join(pieces)).strip():
                expanded = _VARIABLE.sub(lambda name: os.getenv(name[1]) or name[0], joined)
                yield number - len(pieces) + 1, expanded
            pieces = []


def _checked_hash(text: str) -> str:
    if not _HASH.fullmatch(text.lower()):
        raise _LineError(f"--hash {text} is not a whole sha256:, sha384: or sha512: digest")
    return text.lower()


def _local_file(item: Requirement | Path) -> Path | None:
    """A line with a marker may name a file that only other machines have. It is verified later."""
    if isinstance(item, Path):
        return item
    return local_path(item.url) if item.url and not item.marker else None


def _verify(path: Path, allowed: frozenset[str]) -> None:
    if path.exists() and not path.is_file():
        raise _LineError(f"--hash cannot be verified for {path}, which is not a file")
    try:
        actual = hashes_of_file(path, algorithms_of(allowed))
    except OSError as error:
        raise _LineError(f"cannot read {path}: {error.strerror}") from None
    if allowed.isdisjoint(actual):
        raise _LineError(f"{path} has the wrong hash: expected {min(allowed)}, got {min(actual)}")


def _parse_subject(text: str, *, hashed: bool) -> Requirement | Path:
    # A URL may hold a semicolon, so there a marker needs a space beside its own.
    location, *marker = re.split(r"\s;|;\s" if is_url(text) else ";", text, maxsplit=1)
    location = location.strip()
    bare = _EXTRAS.sub("", location)
    if _NAMED_URL.match(text) or not (is_url(bare) or _PATH.search(bare)):
        return _requirement(text)
    extras = location.removeprefix(bare)
    url = as_url(bare)
    wheel = wheel_at(url)
    path = local_path(url) if is_url(bare) else Path(bare).expanduser()
    # Only a requirement can carry what else the line says of a wheel.
    if path and not (wheel and (marker or extras or hashed or wheel.hashes)):
        if not os.path.exists(path):
            raise _LineError(f"{path} does not exist")
        return path
    egg = _EGG.search(url)
    name = wheel.name if wheel else egg and egg[1]
    if not name:
        raise _LineError(f"{bare} is not a wheel: build one, and give its path")
    return _requirement(" ; ".join([f"{name}{extras} @ {url}", *marker]))


def _requirement(text: str) -> Requirement:
    try:
        return Requirement(text)
    except InvalidRequirement as error:
        cause = str(error).splitlines()[0]
        raise _LineError(f"{text!r} is not a requirement: {cause}") from None


def _beside(file: Path, link: str) -> str:
    """As in pip, a --find-links folder is looked for beside the file first."""
    beside = file.parent / link
    return str(beside) if not is_url(link) and os.path.exists(beside) else link


def _included(file: Path, name: str) -> Path:
    path = local_path(name) if is_url(name) else file.parent / name
    if path is None:
        raise _LineError(f"cannot include {name} from a server: save it, and give its path")
    return path
