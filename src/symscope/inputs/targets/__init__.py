"""Sorting each TARGET by its kind. A kind is one file, whose `add` takes the paths that are its."""

import glob
import os
import re
from pathlib import Path

from symscope.errors import InputError
from symscope.files.overwrites import reads
from symscope.index.parts import Parts
from symscope.inputs.targets import (
    binary,
    conda,
    environment,
    folder,
    image,
    lock,
    project,
    requirement,
    root,
    script,
    wheel,
)
from symscope.inputs.targets.model import Selection, Targets

__all__ = ["Selection", "Targets", "sort_targets"]

# In the order in which they are asked.
_FOLDER_KINDS = (image.add, root.add, environment.add, folder.add)
_FILE_KINDS = (wheel.add, conda.add, lock.add, project.add, binary.add, script.add, image.add)


def sort_targets(selection: Selection) -> Targets:
    targets = Targets(selection, selection.index)
    for target in selection.targets:
        _add(targets, target, companion=False)
    for file in selection.requirement_files:
        for path in requirement.add_file(targets, Path(file)):
            _add_path(targets, path, companion=False)
    for target in selection.companions:
        _add(targets, target, companion=True)
    if (selection.parts != Parts() or selection.all_platforms) and not targets.locks:
        raise InputError(
            "extras, groups and --all-platforms are for a lock file or a pyproject.toml: "
            "give one as a target"
        )
    return targets


def _add(targets: Targets, target: str, companion: bool) -> None:
    if os.path.lexists(target):
        _add_path(targets, Path(target), companion)
    elif matches := sorted(glob.glob(target)) if re.search(r"[*?]", target) else []:
        for match in matches:  # Windows' shells leave patterns to the program
            _add_path(targets, Path(match), companion)
    else:
        requirement.add(targets, target, companion)


def _add_path(targets: Targets, path: Path, companion: bool) -> None:
    reads(path)
    if not (path.is_dir() or path.is_file()):
        raise InputError(f"{path}: not a regular file or a folder")
    try:
        kinds = _FOLDER_KINDS if path.is_dir() else _FILE_KINDS
        is_taken = any(add(targets, path, companion) for add in kinds)
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from error
    if not is_taken:
        hint = f" If it lists requirements, pass -r {path}" if path.suffix == ".txt" else ""
        raise InputError(f"{path}: not a wheel, a binary, a script, a lock file or an image.{hint}")
