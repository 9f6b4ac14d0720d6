"""What the user asked for, and sorting each TARGET by its kind."""

import glob
import os
import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from symscope.binary.read import SNIFF_LENGTH, looks_native
from symscope.errors import InputError
from symscope.index.settings import IndexOptions
from symscope.inputs.environment import (
    Environment,
    environment_around,
    environment_at,
    is_environment,
)
from symscope.inputs.installed import walk
from symscope.inputs.tree import tree_path
from symscope.inputs.wheel import UnreadableWheel, Wheel
from symscope.overwrites import reads

if TYPE_CHECKING:  # slow to import, and a wheel needs none
    from packaging.requirements import Requirement

_FILE_LIKE = re.compile(r"[/\\]|\.(whl|so|dylib|dll|pyd|exe|toml|txt|zip|tar\.gz)$|\.so\.\d")
_BINARY_NAME = re.compile(r"\.(so(\.\d+)*|dylib|dll|pyd|exe)$", re.IGNORECASE)


@dataclass(frozen=True)
class Selection:
    """The targets and the options that say how to read them."""

    targets: tuple[str, ...] = ()
    companions: tuple[str, ...] = ()
    requirement_files: tuple[str, ...] = ()
    deps: bool = False
    platform: str | None = None
    python: str | None = None
    sysroot: str | None = None
    index: IndexOptions = field(default_factory=IndexOptions)
    cache: bool = True


class Wanted(NamedTuple):
    requirement: "Requirement"
    companion: bool
    hashes: frozenset[str] = frozenset()


class Place(NamedTuple):
    path: Path
    companion: bool


@dataclass
class Targets:
    index: IndexOptions
    wheels: list[Wheel] = field(default_factory=list)
    requirements: list[Wanted] = field(default_factory=list)
    constraints: list["Requirement"] = field(default_factory=list)
    locks: list[Place] = field(default_factory=list)
    folders: list[Place] = field(default_factory=list)
    binaries: list[Place] = field(default_factory=list)
    scripts: list[Path] = field(default_factory=list)
    environment: Environment | None = None
    # Whether all of the environment is asked about, or it is only the setting for the rest.
    whole_environment: bool = False
    packages_in_environment: list[Path] = field(default_factory=list)
    unreadable: list[UnreadableWheel] = field(default_factory=list)

    @property
    def is_on_disk(self) -> bool:
        """Whether there is more than wheels."""
        return bool(self.environment or self.folders or self.binaries)

    def add(self, target: str, companion: bool = False) -> None:
        if os.path.lexists(target):
            self._add_path(Path(target), companion)
        elif matches := sorted(glob.glob(target)) if re.search(r"[*?]", target) else []:
            for match in matches:  # Windows' shells leave patterns to the program
                self._add_path(Path(match), companion)
        else:
            self.requirements.append(Wanted(_as_requirement(target), companion))

    def add_requirements_file(self, path: Path) -> None:
        from symscope.index.requirements_file import read_requirements  # it brings `argparse`

        file = read_requirements(path)
        self.requirements += [Wanted(e.requirement, False, e.hashes) for e in file.requirements]
        self.constraints += file.constraints
        self.index = file.options.merged(self.index)
        for local in file.paths:
            self._add_path(local, companion=False)

    def _add_path(self, path: Path, companion: bool) -> None:
        reads(path)
        if path.is_dir():
            self._add_folder(path, companion)
        elif not path.is_file():
            raise InputError(f"{path}: not a regular file or a folder")
        elif path.suffix == ".whl":
            self._add_wheel(path, companion)
        elif re.fullmatch(r"pylock(\..+)?\.toml", path.name):
            self.locks.append(Place(path, companion))
        elif looks_native(head := _head(path)) or _BINARY_NAME.search(path.name):
            self.binaries.append(Place(path, companion))
            if around := environment_around(path):
                self._use(around)
        elif path.suffix.lower() in (".py", ".pyw") or re.match(rb"#!.*(python|uv run)", head):
            self.scripts.append(path)
        else:
            hint = f" If it lists requirements, pass -r {path}" if path.suffix == ".txt" else ""
            raise InputError(f"{path}: not a wheel, a binary, a script or a pylock.toml.{hint}")

    def _add_wheel(self, path: Path, companion: bool) -> None:
        if any(path.samefile(wheel.path) for wheel in self.wheels if wheel.path.name == path.name):
            return
        try:
            wheel = Wheel.at(path, companion)
            wheel.verify()
            self.wheels.append(wheel)
        except UnreadableWheel as error:
            self.unreadable.append(error)

    def _add_folder(self, path: Path, companion: bool) -> None:
        if is_environment(path):
            self._use(environment_at(path), whole=not companion)
        elif around := environment_around(path):
            is_site = any(path.samefile(site) for site in around.site_dirs)
            self._use(around, whole=is_site and not companion)
            if not is_site and not companion:
                self.packages_in_environment.append(path)
        elif (wheels := sorted(path.glob("*.whl"))) and not any(path.glob("*.dist-info")):
            for wheel in wheels:
                self._add_wheel(wheel, companion)
            if any(map(_BINARY_NAME.search, walk(tree_path(path), {}))):
                self.folders.append(Place(path, companion))
        else:
            self.folders.append(Place(path, companion))

    def _use(self, environment: Environment, whole: bool = False) -> None:
        if self.environment and not self.environment.prefix.samefile(environment.prefix):
            raise InputError(
                f"{self.environment.prefix} and {environment.prefix} are two environments: "
                "give one at a time"
            )
        self.environment = environment
        self.whole_environment |= whole


def sort_targets(selection: Selection) -> Targets:
    targets = Targets(selection.index)
    for target in selection.targets:
        targets.add(target)
    for file in selection.requirement_files:
        targets.add_requirements_file(Path(file))
    for target in selection.companions:
        targets.add(target, companion=True)
    return targets


def _head(path: Path) -> bytes:
    try:
        with path.open("rb") as stream:
            return stream.read(max(SNIFF_LENGTH, 128))
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from error


def _as_requirement(target: str) -> "Requirement":
    from packaging.requirements import InvalidRequirement, Requirement

    is_url = bool(re.match(r"(https?|file)://.*\.whl", target))
    if is_url:
        target = f"{target.rpartition('/')[2].partition('-')[0]} @ {target}"
    name = re.split(r"[@;]", target)[0].strip()
    # `ruamel.yaml` and `web.py` are projects, but a missing script is the likelier meaning of .py.
    if _FILE_LIKE.search(name) or name.endswith(".py"):
        raise InputError(f"{target}: no such file or folder")
    try:
        return Requirement(target)
    except InvalidRequirement:
        raise InputError(
            f"{target}: no such file or folder, and not a requirement such as torch==2.8.0"
        ) from None
