"""A pyproject.toml. It stands for its lock, or else for what its requirements resolve to."""

import os
from pathlib import Path

from symscope.inputs.install.installed import read_file
from symscope.inputs.install.tree import tree_path
from symscope.inputs.targets import lock
from symscope.inputs.targets.model import Targets


def add(targets: Targets, path: Path, companion: bool) -> bool:
    if path.name != "pyproject.toml":
        return False
    if not add_locked(targets, path.parent, companion):
        from symscope.index.locks.project import Project  # the HTTP stack is slow to import

        lock.add_list(targets, Project(path, targets.selection.parts), companion)
    return True


def add_folder(targets: Targets, folder: Path, companion: bool) -> bool:
    """False if the project has no lock, and declares nothing that can be read."""
    if add_locked(targets, folder, companion):
        return True
    from symscope.index.locks.project import Project

    project = Project(folder / "pyproject.toml", targets.selection.parts)
    if project.dependencies is None or not project.requirements(project.tool):
        return False
    lock.add_list(targets, project, companion)
    return True


def add_listed(targets: Targets, file: Path, companion: bool) -> None:
    """For a project whose only word on what it needs is its requirements.txt."""
    from symscope.index.locks.project import ListedProject

    lock.add_list(targets, ListedProject(file, targets.selection.parts), companion)


def lock_in(folder: Path) -> Path | None:
    return next(filter(Path.is_file, (folder / name for name in lock.NAMES)), None)


def add_locked(targets: Targets, folder: Path, companion: bool) -> bool:
    if own := lock_in(folder):
        return lock.add(targets, own, companion)
    # The members of a uv workspace share the lock at its top.
    folder = Path(os.path.abspath(folder))
    top = next((above for above in folder.parents if (above / "uv.lock").is_file()), None)
    if top is None or b"[tool.uv.workspace]" not in read_file(tree_path(top / "pyproject.toml")):
        return False
    from symscope.index.locks.uv import UvLock

    shared = UvLock(top / "uv.lock", targets.selection.parts, folder.relative_to(top).as_posix())
    if shared.has_member:
        lock.add_list(targets, shared, companion)
    return shared.has_member
