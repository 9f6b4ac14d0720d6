"""A container image: from `docker save`, in an OCI layout, or flat from `docker export`."""

import re
from pathlib import Path

from symscope.inputs.install.wheel import UnreadableWheel
from symscope.inputs.targets.model import Targets

_TAR_NAME = re.compile(r"\.(tar(\.(gz|bz2|xz|zst))?|tgz|oci)$", re.IGNORECASE)


def add(targets: Targets, path: Path, companion: bool) -> bool:
    if path.is_dir() and not _is_layout(path):
        return False
    from symscope.inputs.install import archives, images  # `tarfile` is slow to import

    try:
        with archives.reading(path):
            if not (path.is_dir() or _TAR_NAME.search(path.name) or archives.is_tar(path)):
                return False
            targets.roots += images.roots_in(path, companion)
    except UnreadableWheel as error:
        targets.unreadable.append(error)
    return True


def _is_layout(folder: Path) -> bool:
    is_dockers = (folder / "manifest.json").is_file() and (folder / "repositories").is_file()
    return is_dockers or (folder / "oci-layout").is_file()
