"""What the user asked for, before and after the targets are sorted by their kind."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from symscope.errors import InputError
from symscope.index.parts import Parts
from symscope.index.settings import IndexOptions
from symscope.inputs.install.environment import Environment
from symscope.inputs.install.root import Root
from symscope.inputs.install.wheel import UnreadableWheel, Wheel

if TYPE_CHECKING:  # slow to import, and a wheel needs none
    from packaging.requirements import Requirement

    from symscope.index.locks.model import PackageList


@dataclass(frozen=True)
class Selection:
    """The targets and the options that say how to read them."""

    targets: tuple[str, ...] = ()
    companions: tuple[str, ...] = ()
    requirement_files: tuple[str, ...] = ()
    imports: tuple[str, ...] = ()
    deps: bool = False
    platform: str | None = None
    python: str | None = None
    sysroot: str | None = None
    cpu: str | None = None
    # From the settings, which also serve the runs for other architectures.
    default_cpu: str | None = None
    index: IndexOptions = field(default_factory=IndexOptions)
    cache: bool = True
    parts: Parts = field(default_factory=Parts)
    all_platforms: bool = False
    # Whether a folder stands only for its own files, not for the wheels and environments in it.
    plain_folders: bool = False


class Wanted(NamedTuple):
    requirement: "Requirement"
    companion: bool
    hashes: frozenset[str] = frozenset()


class GivenPath(NamedTuple):
    path: Path
    companion: bool


class GivenList(NamedTuple):
    packages: "PackageList"
    companion: bool


@dataclass
class Targets:
    selection: Selection
    index: IndexOptions  # with the options of the requirements files
    wheels: list[Wheel] = field(default_factory=list)
    requirements: list[Wanted] = field(default_factory=list)
    met_requirements: list[Wanted] = field(default_factory=list)  # by installed packages
    constraints: list["Requirement"] = field(default_factory=list)
    locks: list[GivenList] = field(default_factory=list)  # and projects that have none
    folders: list[GivenPath] = field(default_factory=list)
    binaries: list[GivenPath] = field(default_factory=list)
    roots: list[Root] = field(default_factory=list)
    scripts: list[Path] = field(default_factory=list)
    environment: Environment | None = None
    # Whether all of the environment is asked about, or it is only the setting for the rest.
    whole_environment: bool = False
    packages_in_environment: list[Path] = field(default_factory=list)
    unreadable: list[UnreadableWheel] = field(default_factory=list)
    # What a folder holds that cannot be installed together with the rest.
    apart: list[Selection] = field(default_factory=list)

    @property
    def is_on_disk(self) -> bool:
        """Whether there is more than wheels."""
        return bool(self.environment or self.folders or self.binaries)

    @property
    def names_an_index(self) -> bool:
        """Whether the command line or a requirements file has an index option."""
        return self.index != IndexOptions()

    @property
    def downloads_by_name(self) -> bool:
        """Whether each download is what the configured index gives for its name and version."""
        is_exact = any(want.requirement.url or want.hashes for want in self.requirements)
        return not (is_exact or self.locks or self.names_an_index)

    def use(self, environment: Environment, whole: bool = False) -> None:
        if self.environment and not self.environment.prefix.samefile(environment.prefix):
            raise InputError(
                f"{self.environment.prefix} and {environment.prefix} are two environments: "
                "give one at a time"
            )
        self.environment = environment
        self.whole_environment |= whole
