"""Reads a pylock.toml (PEP 751) for one machine."""

import logging
from dataclasses import dataclass, replace
from pathlib import Path
from typing import cast

from packaging import pylock
from packaging.markers import Environment, UndefinedComparison, UndefinedEnvironmentName

from symscope.errors import InputError
from symscope.index.remote_wheel import RemoteWheel, preferred_hash, wheel_at
from symscope.index.selection import fits_tags
from symscope.platforms.machine import Machine
from symscope.toml_files import parse_toml

# Without a handler, logging would print packaging's remark on a newer minor version.
logging.getLogger(pylock.__name__).addHandler(logging.NullHandler())


@dataclass(frozen=True)
class Locked:
    """The wheels that a lock installs, and the reason for each package that has none."""

    wheels: list[RemoteWheel]
    unavailable: dict[str, str]


def read_lock(path: Path, machine: Machine) -> Locked:
    lock = _load(path)
    # Given neither a fitting wheel nor a source, `select` would give up on the whole lock.
    stand_in = pylock.PackageSdist(hashes={})
    lock = replace(lock, packages=[replace(p, sdist=p.sdist or stand_in) for p in lock.packages])
    environment = cast("Environment", machine.markers)
    try:
        selected = list(lock.select(environment=environment, tags=machine.wheel_tags))
    except pylock.PylockSelectError as error:
        raise InputError(
            f"{path} does not fit {machine}: {error}. Pass --platform or --python"
        ) from None
    except (UndefinedComparison, UndefinedEnvironmentName) as error:
        raise InputError(f"{path} has a marker that cannot be evaluated: {error}") from None
    wheels, unavailable = [], {}
    for package, source in selected:
        wheel = _wheel_of(source, path)
        if wheel and fits_tags(wheel, machine):
            wheels.append(wheel)
        else:
            unavailable[str(package.name)] = _reason(package, machine, bool(wheel))
    return Locked(sorted(wheels, key=lambda wheel: wheel.name), dict(sorted(unavailable.items())))


def _load(path: Path) -> pylock.Pylock:
    try:
        return pylock.Pylock.from_dict(parse_toml(path.read_text(encoding="utf-8-sig")))
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from None
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8 text, as TOML must be") from None
    except (ValueError, pylock.PylockValidationError) as error:
        raise InputError(f"{path} is not a valid lock file: {error}") from None


def _wheel_of(source: object, lock_path: Path) -> RemoteWheel | None:
    if not isinstance(source, pylock.PackageWheel | pylock.PackageArchive):
        return None
    file = lock_path.absolute().parent / (source.path or "")
    url = file.as_uri() if not source.url or file.is_file() else source.url
    try:
        wheel = wheel_at(url, source.filename if isinstance(source, pylock.PackageWheel) else None)
    except ValueError:
        raise InputError(f"{lock_path}: {url} is not a valid URL") from None
    if wheel is None:
        return None
    hashes = preferred_hash({name.lower(): digest for name, digest in source.hashes.items()})
    if not hashes:
        raise InputError(
            f"{lock_path}: {wheel.filename} has no hash of a known kind, such as sha256"
        )
    return replace(wheel, hashes=hashes, size=source.size)


def _reason(package: pylock.Package, machine: Machine, is_wheel: bool) -> str:
    if package.wheels or is_wheel:
        return f"the lock has no wheel of it for {machine}"
    if package.vcs:
        return f"it is locked to a {package.vcs.type} repository"
    if package.directory:
        return f"it is locked to the source folder {package.directory.path}"
    return "it is locked as source only"
