"""Reads lock files: a pylock.toml (PEP 751) as wheels, and any tool's lock as requirements."""

import json
import logging
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple, TypeVar, cast

from packaging import pylock
from packaging.markers import Environment, UndefinedComparison, UndefinedEnvironmentName
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name
from packaging.version import Version

from symscope.errors import InputError
from symscope.files.toml_files import parse_toml
from symscope.index.remote_wheel import RemoteWheel, preferred_hash, wheel_at
from symscope.index.selection import fits_tags
from symscope.platforms.machine import Machine

# Without a handler, logging would print packaging's remark on a newer minor version.
logging.getLogger(pylock.__name__).addHandler(logging.NullHandler())

_Table = dict[str, Any]
_Result = TypeVar("_Result")
_NOT_FROM_AN_INDEX = ("vcs", "directory", "archive", "git", "path", "editable", "virtual")


@dataclass(frozen=True)
class Locked:
    """The wheels that a lock installs, and the reason for each package that has none."""

    wheels: list[RemoteWheel]
    unavailable: dict[str, str]


class LockedRequirements(NamedTuple):
    """What a lock asks for, whichever platforms it was locked on."""

    roots: list[Requirement]
    versions: dict[str, set[Version]]  # several where the lock forks by Python or platform
    elsewhere: list[str]  # locked to a repository, a folder or a URL


def is_lock(path: Path) -> bool:
    return path.suffix == ".lock" or (path.name.startswith("pylock.") and path.suffix == ".toml")


def read_locked_requirements(path: Path) -> LockedRequirements:
    return _load(path, lambda document: _requirements_of(_packages_in(document)))


def read_lock(
    path: Path,
    machine: Machine,
    extras: Collection[str] = (),
    groups: Collection[str] | None = None,
) -> Locked:
    lock = _load(path, pylock.Pylock.from_dict)
    # Given neither a fitting wheel nor a source, `select` would give up on the whole lock.
    stand_in = pylock.PackageSdist(hashes={})
    lock = replace(lock, packages=[replace(p, sdist=p.sdist or stand_in) for p in lock.packages])
    environment = cast("Environment", machine.markers)
    try:
        selected = list(
            lock.select(
                environment=environment,
                tags=machine.wheel_tags,
                extras=extras,
                dependency_groups=groups,
            )
        )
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


def _load(path: Path, interpret: Callable[[_Table], _Result]) -> _Result:
    try:
        text = path.read_text(encoding="utf-8-sig")
        return interpret(json.loads(text) if path.name == "Pipfile.lock" else parse_toml(text))
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from None
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8 text, as a lock file must be") from None
    except (ValueError, pylock.PylockValidationError) as error:
        raise InputError(f"{path} is not a valid lock file: {error}") from None
    except (KeyError, TypeError, AttributeError, RecursionError) as error:
        raise InputError(
            f"{path} is not a lock file of pip, uv, Poetry, PDM or Pipenv: {error!r}"
        ) from None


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


def _packages_in(document: _Table) -> list[_Table]:
    if "default" not in document:
        packages: list[_Table] = document["packages" if "lock-version" in document else "package"]
        return packages
    return [  # Pipenv's
        {"name": name, "marker": entry.get("markers")}
        | ({"version": entry["version"].lstrip("=")} if "version" in entry else {})
        for name, entry in document["default"].items()
    ]


def _requirements_of(packages: list[_Table]) -> LockedRequirements:
    versions = defaultdict(set)
    indexed, own, elsewhere = [], [], []
    for package in packages:
        source = {**package, **package.get("source", {})}
        if "." in (source.get("editable"), source.get("virtual")):
            own.append(package)
        elif (
            "version" not in package
            or source.keys() & _NOT_FROM_AN_INDEX
            or source.get("type") in (*_NOT_FROM_AN_INDEX, "url", "file")  # Poetry's
            or ("url" in source and "type" not in source)  # uv's and PDM's
        ):
            elsewhere.append(package["name"])
        else:
            indexed.append(package)
            versions[str(canonicalize_name(package["name"]))].add(Version(package["version"]))
    # uv and older Poetry mark the edges and not the packages, so those are left to the walk.
    wanted = [need for package in own for need in package.get("dependencies", ())]
    wanted = wanted if own else _top_packages(indexed)
    roots = [_requirement(entry) for entry in wanted if entry["name"] not in elsewhere]
    return LockedRequirements(roots, dict(versions), elsewhere)


def _top_packages(packages: list[_Table]) -> list[_Table]:
    """The packages from which all the others are reached, and those with a marker of their own."""
    needs: dict[str, set[str]] = defaultdict(set)
    for package in packages:
        needs[canonicalize_name(package["name"])].update(map(canonicalize_name, _needs_of(package)))
    needed = set().union(*needs.values())
    tops: set[str] = set()
    reached: set[str] = set()
    # Packages that need each other, and that nothing else needs, have no top: one stands for all.
    for name in sorted(needs, key=needed.__contains__):
        pending = [] if name in reached else [name]
        tops.update(pending)
        for each in pending:
            pending += needs.get(each, set()) - reached
            reached.update([each], needs.get(each, ()))
    return [p for p in packages if _marker(p) or canonicalize_name(p["name"]) in tops]


def _needs_of(package: _Table) -> Iterator[str]:
    for need in package.get("dependencies", ()):
        yield Requirement(need).name if isinstance(need, str) else need.get("name", "")


def _marker(entry: _Table) -> str | None:
    marker = entry.get("marker") or entry.get("markers")
    return marker.get("main") if isinstance(marker, dict) else marker


def _requirement(entry: _Table) -> Requirement:
    extras, marker = ",".join(entry.get("extra", ())), _marker(entry)
    pin = f"=={entry['version']}" if "version" in entry else ""
    return Requirement(f"{entry['name']}[{extras}]{pin}" + (f"; {marker}" if marker else ""))
