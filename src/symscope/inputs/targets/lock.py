"""A lock file: pylock.toml, uv.lock, poetry.lock or pdm.lock."""

import re
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from symscope.inputs.targets.model import GivenList, Targets

if TYPE_CHECKING:
    from symscope.index.locks.model import PackageList

# In the order in which a project's folder is searched for one.
NAMES = ("uv.lock", "poetry.lock", "pdm.lock", "pylock.toml")
_NAME = re.compile(r"(uv|poetry|pdm)(\..+)?\.lock|(pylock)(\..+)?\.toml")


def add(targets: Targets, path: Path, companion: bool) -> bool:
    if not (name := _NAME.fullmatch(path.name)):
        return False
    from symscope.index.locks import pdm, poetry, pylock, uv  # the HTTP stack is slow to import

    kinds = {"uv": uv.UvLock, "poetry": poetry.PoetryLock, "pdm": pdm.PdmLock, None: pylock.Pylock}
    add_list(targets, kinds[name[1]](path, targets.selection.parts), companion)
    return True


def add_list(targets: Targets, packages: "PackageList", companion: bool) -> None:
    selection, others = targets.selection, [one for one in targets.locks if not one.companion]
    # Each is a whole environment, as in a repository of several projects. But pylock files add up.
    adds_up = packages.project is None and not selection.all_platforms
    if others and not (companion or adds_up):
        path = packages.project.path if packages.project else packages.path
        alone = path if path.parent != packages.path.parent else packages.path
        alone = alone.parent if alone.suffix == ".txt" else alone
        targets.apart.append(replace(selection, targets=(str(alone),), requirement_files=()))
        return
    targets.locks.append(GivenList(packages, companion))
    targets.index = packages.options.merged(targets.index)
