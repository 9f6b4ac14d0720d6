"""A requirement such as `torch==2.8.0`, a wheel's URL, or a file of requirements."""

import re
from collections.abc import Sequence
from pathlib import Path

from symscope.errors import InputError
from symscope.inputs.targets.model import Targets, Wanted

_SUFFIXES = r"whl|so|dylib|dll|pyd|exe|toml|txt|zip|lock|conda|tgz|tar(\.(gz|bz2|xz|zst))?"
_FILE_LIKE = re.compile(rf"[/\\]|\.({_SUFFIXES})$|\.so\.\d")


def add(targets: Targets, target: str, companion: bool) -> None:
    """For a target that is no file or folder."""
    from packaging.requirements import InvalidRequirement, Requirement  # slow to import

    is_url = bool(re.match(r"(https?|file)://.*\.whl", target))
    if is_url:
        target = f"{target.rpartition('/')[2].partition('-')[0]} @ {target}"
    name = re.split(r"[@;]", target)[0].strip()
    # `ruamel.yaml` and `web.py` are projects, but a missing script is the likelier meaning of .py.
    if _FILE_LIKE.search(name) or name.endswith(".py"):
        raise InputError(f"{target}: no such file or folder")
    try:
        targets.requirements.append(Wanted(Requirement(target), companion))
    except InvalidRequirement:
        raise InputError(
            f"{target}: no such file or folder, and not a requirement such as torch==2.8.0"
        ) from None


def add_file(targets: Targets, path: Path) -> Sequence[Path]:
    """Returns the local files and folders that it lists, which are targets of other kinds."""
    from symscope.index.requirements_file import read_requirements  # it brings `argparse`

    file = read_requirements(path)
    targets.requirements += [Wanted(e.requirement, False, e.hashes) for e in file.requirements]
    targets.constraints += file.constraints
    targets.index = file.options.merged(targets.index)
    return file.paths
