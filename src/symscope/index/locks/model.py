"""What every tool's lock has in common."""

import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from packaging.markers import Marker, UndefinedEnvironmentName
from packaging.requirements import Requirement
from packaging.specifiers import SpecifierSet
from packaging.tags import Tag
from packaging.utils import canonicalize_name

from symscope.errors import DownloadError, InputError
from symscope.files.overwrites import reads
from symscope.files.toml_files import parse_toml
from symscope.index.client import Index
from symscope.index.lock_file import Locked
from symscope.index.remote_wheel import RemoteWheel, preferred_hash, wheel_at
from symscope.index.selection import best_wheels
from symscope.index.settings import IndexOptions
from symscope.platforms.machine import Machine

if TYPE_CHECKING:
    from symscope.index.locks.project import Project

Table = dict[str, Any]

_EXTRA_TEST = re.compile(r"""\bextra *([=!])= *['"]([^'"]*)['"]""")


class LockedPackage(NamedTuple):
    name: str
    wheels: Sequence[RemoteWheel]  # one without a URL is sought on the index
    place: str | None = None  # the repository or the folder that it is built from


class PackageList(ABC):
    """A file that says which packages to install."""

    tool: str
    project: "Project | None" = None  # what it was locked from
    options = IndexOptions()  # the project's own indexes

    def __init__(self, path: Path) -> None:
        self.path = path

    @abstractmethod
    def admits(self, machine: Machine) -> bool:
        """Whether it is meant for this platform and Python."""

    @abstractmethod
    def wheels_for(self, machine: Machine, index: Index) -> Locked: ...

    def native_tags(self, machine: Machine) -> list[set[Tag]]:
        """For each package that the machine gets and that has no pure wheel, its wheels' tags."""
        return []


class Lock(PackageList):
    project: "Project"

    def __init__(self, path: Path, project: "Project") -> None:
        super().__init__(path)
        self.project, self.options = project, project.options

    @abstractmethod
    def packages(self, machine: Machine) -> Iterable[LockedPackage]:
        """Those that the tool would install, without the project itself."""

    def _selected(self, machine: Machine) -> list[LockedPackage]:
        with interpreting(self.path):
            return list({package.name: package for package in self.packages(machine)}.values())

    def native_tags(self, machine: Machine) -> list[set[Tag]]:
        tags = ({tag for w in p.wheels for tag in w.tags} for p in self._selected(machine))
        return [own for own in tags if own and all(tag.platform != "any" for tag in own)]

    def wheels_for(self, machine: Machine, index: Index) -> Locked:
        if not self.admits(machine):
            raise InputError(f"{self.path} does not fit {machine}. Pass --platform or --python")
        chosen, unavailable = [], {}
        for package in self._selected(machine):
            if best := best_wheels(package.wheels, SpecifierSet(), machine, pre=True):
                chosen.append(best[0])
            elif package.place:
                unavailable[package.name] = f"it is locked to {package.place}"
            elif package.wheels:
                unavailable[package.name] = f"the lock has no wheel of it for {machine}"
            else:
                unavailable[package.name] = "it is locked as source only"
        index.prefetch(wheel.name for wheel in chosen if not wheel.url)
        located = (wheel if wheel.url else self._located(wheel, index) for wheel in chosen)
        return Locked(sorted(located, key=lambda wheel: wheel.name), unavailable)

    def _located(self, wheel: RemoteWheel, index: Index) -> RemoteWheel:
        """The file of that name, which must have the lock's hash when it is fetched."""
        namesakes = [w for w in index.wheels(wheel.name) if w.filename == wheel.filename]
        if not namesakes:
            raise DownloadError(f"{self.path} locks {wheel.filename}, which its index lacks")
        found = max(namesakes, key=lambda offered: offered.hashes == wheel.hashes)
        return replace(found, hashes=wheel.hashes or found.hashes)


@contextmanager
def interpreting(path: Path) -> Iterator[None]:
    """Turn the errors that a table of the wrong shape causes into one that names the file."""
    try:
        yield
    except (ValueError, UndefinedEnvironmentName) as error:
        raise InputError(f"{path} is not valid: {str(error).partition(chr(10))[0]}") from None
    except KeyError as error:
        raise InputError(f"{path} is not as its tool writes it: {error} is missing") from None
    except (LookupError, TypeError, AttributeError, RecursionError) as error:
        raise InputError(f"{path} is not as its tool writes it: {error!r}") from None


def read_toml(path: Path) -> Table:
    reads(path)
    try:
        text = path.read_text(encoding="utf-8-sig")
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from None
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8 text, as TOML must be") from None
    with interpreting(path):
        return parse_toml(text)


def holds(marker: object, machine: Machine, extras: Collection[str] = ()) -> bool:
    """Evaluate a lock's marker, in which several extras may be on at once."""

    def settled(test: re.Match[str]) -> str:
        is_true = (canonicalize_name(test[2]) in extras) == (test[1] == "=")
        return f"os_name {'!=' if is_true else '=='} ''"

    return not marker or Marker(_EXTRA_TEST.sub(settled, str(marker))).evaluate(machine.markers)


def locked_wheels(files: Iterable[tuple[str, str, str | None]]) -> list[RemoteWheel]:
    """From each file's URL or "", its name or "", and its `sha256:…`. Only wheels count."""
    found = []
    for url, filename, digest in files:
        if wheel := wheel_at(url, filename):
            algorithm, _, value = (digest or "").partition(":")
            found.append(replace(wheel, hashes=preferred_hash({algorithm: value}) or wheel.hashes))
    return found


def reached(
    roots: Iterable[Requirement],
    packages: Sequence[Table],
    needs_of: Callable[[Table, Collection[str]], Iterable[Requirement]],
    machine: Machine,
) -> list[Table]:
    """What requirements lead to, in a lock that doesn't say which packages each group has."""
    by_name: dict[str, list[Table]] = {}
    for package in packages:
        by_name.setdefault(canonicalize_name(package["name"]), []).append(package)
    found: dict[tuple[int, frozenset[str]], Table] = {}
    pending = [root for root in roots if holds(root.marker, machine)]
    for requirement in pending:
        extras = frozenset(map(canonicalize_name, requirement.extras))
        namesakes = by_name.get(canonicalize_name(requirement.name), [])
        fitting = [p for p in namesakes if requirement.specifier.contains(p["version"], True)]
        for package in fitting or namesakes:
            if (id(package), extras) not in found:
                found[id(package), extras] = package
                pending += (
                    r for r in needs_of(package, extras) if holds(r.marker, machine, extras)
                )
    return list(found.values())
