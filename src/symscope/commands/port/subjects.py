"""What the user asked to port, sorted by kind."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from packaging.requirements import InvalidRequirement, Requirement
from packaging.version import Version

from symscope.commands.port.sources.project import Project, read_project
from symscope.commands.port.sources.tree import SourceTree, open_source
from symscope.errors import InputError
from symscope.files.overwrites import reads
from symscope.index.lock_file import is_lock, read_locked_requirements
from symscope.index.remote_wheel import wheel_at
from symscope.index.requirements_file import read_requirements
from symscope.index.settings import IndexOptions
from symscope.index.urls import as_url

_ARCHIVES = (".tar.gz", ".tgz", ".tar.bz2", ".tar.xz", ".zip")
_PROJECT_FILES = ("pyproject.toml", "setup.py", "setup.cfg")
_EXTRAS = re.compile(r"(.+)\[([^]]*)\]")


class Source(NamedTuple):
    tree: SourceTree
    project: Project
    extras: frozenset[str]


@dataclass
class Subjects:
    named: list[Requirement] = field(default_factory=list)
    sources: list[Source] = field(default_factory=list)
    # Of requirements files and locks. These are needed, and are not themselves being ported.
    listed: dict[str, list[Requirement]] = field(default_factory=dict)
    constraints: list[Requirement] = field(default_factory=list)
    locked: dict[str, set[Version]] = field(default_factory=dict)
    elsewhere: list[str] = field(default_factory=list)
    index: IndexOptions = field(default_factory=IndexOptions)

    def add(self, target: str) -> None:
        with_extras = _EXTRAS.fullmatch(target)
        path = Path(with_extras[1] if with_extras else target)
        extras = frozenset(re.findall(r"[\w.-]+", with_extras[2] if with_extras else ""))
        is_bare_name = re.fullmatch(r"\w[\w-]*", str(path)) and not re.search(r"[/\\]", target)
        if is_bare_name and path.is_dir() and not any((path / n).exists() for n in _PROJECT_FILES):
            self.named.append(parse_requirement(target))
        elif path.exists():
            self._add_path(path, extras)
        elif re.search(r"[/\\]|^\.|\.(txt|in|toml|lock|gz|zip|whl)$", target) and "@" not in target:
            raise InputError(f"{target}: no such file or folder")
        else:
            self.named.append(parse_requirement(target))

    def _add_path(self, path: Path, extras: frozenset[str]) -> None:
        reads(path)
        if path.is_dir() or path.name.endswith(_ARCHIVES) or path.name in _PROJECT_FILES:
            tree = open_source(path.parent if path.name in _PROJECT_FILES else path)
            if tree.paths.isdisjoint(
                (*_PROJECT_FILES, "PKG-INFO", "CMakeLists.txt", "meson.build")
            ):
                raise InputError(f"{path}: it has no pyproject.toml, setup.py or other build file")
            self.sources.append(Source(tree, read_project(tree), extras))
        elif wheel := wheel_at(as_url(str(path))):
            self.named.append(Requirement(f"{wheel.name}[{','.join(extras)}] @ {wheel.url}"))
        elif is_lock(path):
            lock = read_locked_requirements(path)
            self.listed.setdefault(path.name, []).extend(lock.roots)
            for name, versions in lock.versions.items():
                self.locked.setdefault(name, set()).update(versions)
            self.elsewhere += lock.elsewhere
        else:
            self.add_requirements_file(path)

    def add_requirements_file(self, path: Path) -> None:
        file = read_requirements(path)
        self.listed.setdefault(path.name, []).extend(e.requirement for e in file.requirements)
        self.constraints += file.constraints
        self.index = self.index.merged(file.options)
        for inner in file.paths:
            if not inner.is_dir() and not inner.name.endswith((*_ARCHIVES, ".whl")):
                raise InputError(f"{path}: {inner} is not a project")
            self._add_path(inner, frozenset())


def subjects_of(targets: Iterable[str], requirement_files: Iterable[str]) -> Subjects:
    subjects = Subjects()
    for target in targets:
        subjects.add(target)
    for file in requirement_files:
        subjects.add_requirements_file(Path(file))
    if not (subjects.named or subjects.sources or any(subjects.listed.values())):
        raise InputError("nothing to port: give a requirement, a source, or a file that lists some")
    return subjects


def parse_requirement(text: str) -> Requirement:
    try:
        return Requirement(text)
    except InvalidRequirement as error:
        cause = str(error).splitlines()[0]
        raise InputError(f"{text!r} is not a requirement or a path: {cause}") from None
