"""A lock file."""

import re
from pathlib import Path

from symscope.inputs.targets.model import GivenPath, Targets


def add(targets: Targets, path: Path, companion: bool) -> bool:
    if not re.fullmatch(r"pylock(\..+)?\.toml", path.name):
        return False
    targets.locks.append(GivenPath(path, companion))
    return True
