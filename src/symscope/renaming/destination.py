"""Where the results go, and putting them there whole."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path

from symscope.atomic import drafts_for
from symscope.errors import Error, InputError


def check_destinations(outputs: Sequence[Path], inputs: Sequence[Path]) -> None:
    identities = {_identity(path): path for path in inputs}
    seen = set()
    for output in outputs:
        # macOS and Windows take names that differ only in case for one file.
        if output.name.casefold() in seen:
            raise InputError(f"{output}: two outputs would have this name; rename one input file")
        seen.add(output.name.casefold())
        if os.path.isdir(output):
            raise InputError(f"{output}: a folder is in the way")
        if os.path.exists(output) and (same := identities.get(_identity(output))):
            raise InputError(f"{same}: the output would overwrite it; choose another place")


def _identity(path: Path) -> tuple[int, int]:
    status = path.stat()
    return status.st_dev, status.st_ino


def write_all(folder: Path, files: Mapping[str, bytes]) -> None:
    """No file appears until all of them are on the disk."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with drafts_for(folder) as scratch:
            for name, content in files.items():
                (scratch / name).write_bytes(content)
    except OSError as error:
        raise Error(f"{folder}: can't write there: {error.strerror}") from None
