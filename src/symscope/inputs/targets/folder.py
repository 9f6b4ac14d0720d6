"""Any other folder: wheels at any depth, a project, a build tree, or installed packages."""

import posixpath
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from symscope.binary.model import Kind
from symscope.errors import NothingToCheck
from symscope.index.parts import Parts
from symscope.inputs.install.environment import environment_at, users_environment
from symscope.inputs.install.facts import Reader
from symscope.inputs.install.files import DiskFile
from symscope.inputs.install.installed import metadata_folders, walk
from symscope.inputs.install.model import may_be_native
from symscope.inputs.install.tree import host_path, tree_path
from symscope.inputs.targets import conda, project, wheel
from symscope.inputs.targets.binary import BINARY_NAME
from symscope.inputs.targets.model import GivenPath, Targets

_PROJECT_FILES = ("pyproject.toml", "setup.py", "setup.cfg", "Pipfile", "requirements.txt")


class _Contents(NamedTuple):
    wheels: list[Path]
    environments: list[Path]  # the likeliest to be the project's own first
    has_binaries: bool
    has_python: bool


def add(targets: Targets, path: Path, companion: bool) -> bool:
    is_installed = any(name.endswith(".dist-info") for name in metadata_folders(tree_path(path)))
    is_project = any((path / name).is_file() for name in _PROJECT_FILES)
    # Among installed packages, a wheel or an environment is some package's data.
    if targets.selection.plain_folders or (is_installed and not (path / "pyproject.toml").exists()):
        targets.folders.append(GivenPath(path, companion))
        return True
    # These options ask about what the project declares, whatever is installed in it.
    is_declared = targets.selection.parts != Parts() or targets.selection.all_platforms
    if is_declared and project.add_folder(targets, path, companion):
        return True
    found = _contents(path)
    is_project = is_project or bool(project.lock_in(path))
    has_package = is_installed or (found.has_python and not is_project)
    if found.environments and not (companion and found.wheels):
        _add_project(targets, path, found, companion)
    elif found.wheels or found.has_binaries or has_package:
        for file in found.wheels:
            _ = wheel.add(targets, file, companion) or conda.add(targets, file, companion)
        if found.has_binaries or not found.wheels:
            targets.folders.append(GivenPath(path, companion))
        if (lock := project.lock_in(path)) and not (companion or _is_one_process(targets)):
            targets.apart.append(
                replace(targets.selection, targets=(str(lock),), requirement_files=())
            )
    elif is_project and project.add_folder(targets, path, companion):
        pass
    elif is_project and (activated := users_environment()):
        targets.use(activated, whole=not companion)
    elif (path / "requirements.txt").is_file():
        project.add_listed(targets, path / "requirements.txt", companion)
    elif is_project:
        raise NothingToCheck(
            f"{path}: this project has no environment, lock, dependency, wheel or binary to "
            f"check, and no environment is activated. Install or build it first"
        )
    else:
        raise NothingToCheck(f"{path}: this folder holds no wheel, package or binary")
    return True


def _add_project(targets: Targets, path: Path, found: _Contents, companion: bool) -> None:
    """Its environment is checked as it is. Its builds would replace what is installed there."""
    own, *others = found.environments
    targets.use(environment_at(own), whole=not companion)
    selection = replace(targets.selection, requirement_files=())
    if companion or _is_one_process(targets):
        if found.has_binaries:
            targets.folders.append(GivenPath(path, companion))
        return
    if found.has_binaries:
        beside = (*selection.companions, str(own))
        in_place = replace(selection, targets=(str(path),), companions=beside, plain_folders=True)
        targets.apart.append(in_place)
    for group in filter(None, [found.wheels, *([other] for other in others)]):
        targets.apart.append(replace(selection, targets=tuple(map(str, group))))


def _is_one_process(targets: Targets) -> bool:
    """Whether the question is about one process, as Python would start it in the folder."""
    selection = targets.selection
    return bool(selection.imports) or any(t.endswith(".py") for t in selection.targets)


def _contents(folder: Path) -> _Contents:
    unreadable: dict[str, str] = {}
    environments: list[str] = []
    top = tree_path(folder)
    files = list(walk(top, unreadable, environments))

    def as_given(path: str) -> Path:
        return folder / posixpath.relpath(path, top)

    environments.sort(key=lambda path: (path.count("/"), not path.endswith("/.venv"), path))
    return _Contents(
        wheels=sorted(as_given(file) for file in files if _is_package(file)),
        environments=[*map(as_given, environments)],
        # A folder that cannot be listed may hold some, and is reported when the rest is analysed.
        has_binaries=bool(unreadable) or any(map(_is_loadable, filter(may_be_native, files))),
        has_python=any(file.endswith(".py") for file in files),
    )


def _is_package(path: str) -> bool:
    return path.lower().endswith(".whl") or bool(conda.PACKAGE_NAME.search(path))


def _is_loadable(path: str) -> bool:
    """A damaged binary counts. An object file or a core dump does not."""
    if BINARY_NAME.search(path):
        return True
    if not Path(host_path(path)).is_file():
        return False
    images, error = Reader(None).read(DiskFile(host_path(path)))
    return bool(error) or any(image.kind is not Kind.INERT for image in images)
