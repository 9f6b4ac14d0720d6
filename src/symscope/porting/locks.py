"""What a lock file asks for, whichever platforms it was locked on."""

import json
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name
from packaging.version import Version

from symscope.errors import InputError
from symscope.toml_files import parse_toml

_Package = dict[str, Any]
_NOT_FROM_AN_INDEX = ("vcs", "directory", "git", "path", "editable", "virtual")


class Lock(NamedTuple):
    roots: list[Requirement]
    versions: dict[str, set[Version]]  # several where the lock forks by Python or platform
    elsewhere: list[str]  # locked to a repository or a folder


def is_lock(path: Path) -> bool:
    return path.suffix == ".lock" or (path.name.startswith("pylock.") and path.suffix == ".toml")


def read_lock(path: Path) -> Lock:
    try:
        text = path.read_text("utf-8-sig")
        if path.name == "Pipfile.lock":
            return _lock_of([*_pipenv_packages(json.loads(text)["default"])])
        document = parse_toml(text)
        return _lock_of(document["packages"] if "lock-version" in document else document["package"])
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from None
    except (ValueError, KeyError, TypeError, AttributeError, RecursionError) as error:
        cause = f"{type(error).__name__}: {error}"
        raise InputError(
            f"{path} is not a lock file of pip, uv, Poetry, PDM or Pipenv: {cause}"
        ) from None


def _pipenv_packages(section: dict[str, _Package]) -> Iterator[_Package]:
    for name, entry in section.items():
        version = {"version": entry["version"].lstrip("=")} if "version" in entry else {}
        yield {"name": name, "marker": entry.get("markers"), **version}


def _lock_of(packages: list[_Package]) -> Lock:
    versions = defaultdict(set)
    indexed, own, elsewhere = [], [], []
    for package in packages:
        source = {**package, **package.get("source", {})}
        if "." in (source.get("editable"), source.get("virtual")):
            own.append(package)
        elif (
            "version" not in package
            or source.keys() & _NOT_FROM_AN_INDEX
            or source.get("type") in _NOT_FROM_AN_INDEX
        ):
            elsewhere.append(package["name"])
        else:
            indexed.append(package)
            versions[str(canonicalize_name(package["name"]))].add(Version(package["version"]))
    # uv and older Poetry mark the edges and not the packages, so those are left to the walk.
    needed = {canonicalize_name(name) for package in indexed for name in _needs_of(package)}
    tops = [p for p in indexed if _marker(p) or canonicalize_name(p["name"]) not in needed]
    wanted = [need for package in own for need in package.get("dependencies", ())] if own else tops
    roots = [_requirement(entry) for entry in wanted if entry["name"] not in elsewhere]
    return Lock(roots, dict(versions), elsewhere)


def _needs_of(package: _Package) -> Iterator[str]:
    for need in package.get("dependencies", ()):
        yield Requirement(need).name if isinstance(need, str) else need.get("name", "")


def _marker(entry: _Package) -> str | None:
    marker = entry.get("marker") or entry.get("markers")
    return marker.get("main") if isinstance(marker, dict) else marker


def _requirement(entry: _Package) -> Requirement:
    extras, marker = ",".join(entry.get("extra", ())), _marker(entry)
    pin = f"=={entry['version']}" if "version" in entry else ""
    return Requirement(f"{entry['name']}[{extras}]{pin}" + (f"; {marker}" if marker else ""))
