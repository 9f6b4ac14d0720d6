"""One library or program."""

import re
from pathlib import Path

from symscope.binary.read import SNIFF_LENGTH, looks_native
from symscope.inputs.install.environment import environment_around
from symscope.inputs.install.files import DiskFile
from symscope.inputs.targets.model import GivenPath, Targets

BINARY_NAME = re.compile(r"\.(so(\.\d+)*|dylib|dll|pyd|exe)$", re.IGNORECASE)


def add(targets: Targets, path: Path, companion: bool) -> bool:
    if not (looks_native(DiskFile(str(path)).read(SNIFF_LENGTH)) or BINARY_NAME.search(path.name)):
        return False
    targets.binaries.append(GivenPath(path, companion))
    if around := environment_around(path):
        targets.use(around)
    return True
