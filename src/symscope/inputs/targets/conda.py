"""A conda package: a `.conda` file, or a `.tar.bz2` that is named NAME-VERSION-BUILD."""

import re
from pathlib import Path

from symscope.inputs.install.wheel import UnreadableWheel
from symscope.inputs.targets.model import Targets

PACKAGE_NAME = re.compile(r"(\.conda|[^/]-[^/-]*\d[^/-]*-[^/-]+\.tar\.bz2)$", re.IGNORECASE)


def add(targets: Targets, path: Path, companion: bool) -> bool:
    if not PACKAGE_NAME.search(path.name):
        return False
    from symscope.inputs.install.archives import reading  # `tarfile` is slow to import
    from symscope.inputs.install.conda_package import CondaPackage

    try:
        with reading(path):
            if not any(path.samefile(known.path) for known in targets.wheels):
                targets.wheels.append(CondaPackage.read(path, companion))
    except UnreadableWheel as error:
        targets.unreadable.append(error)
    return True
