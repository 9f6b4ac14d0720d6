"""Writing files whole or not at all."""

import os
import re
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

DRAFT_PREFIX = ".symscope-"
_DESCRIPTORS = re.compile(r"/dev/fd|/proc/.+/fd")
_MOST_LINKS = 40


@contextmanager
def drafts_for(folder: Path) -> Iterator[Path]:
    """A scratch folder. If all goes well, the files written there move into `folder`."""
    with tempfile.TemporaryDirectory(
        prefix=DRAFT_PREFIX, dir=folder, ignore_cleanup_errors=True
    ) as scratch:
        yield Path(scratch)
        for name in os.listdir(scratch):
            os.replace(Path(scratch, name), folder / name)


def is_stream(path: Path) -> bool:
    """Whether it is a device, a pipe or an open descriptor, none of which may be replaced."""
    if path.exists() and not path.is_file():
        return True
    # /dev/stdout is a link to a regular file when the shell has redirected it.
    for _ in range(_MOST_LINKS):
        if _DESCRIPTORS.fullmatch(os.path.realpath(path.parent)):
            return True
        if not path.is_symlink():
            break
        path = path.parent / path.readlink()
    return False


def write_output(path: Path, content: bytes) -> None:
    """Write where the user said: a link stays a link, and a file keeps its mode."""
    if is_stream(path):
        with path.open("ab") as stream:
            stream.write(content)
        return
    real = Path(os.path.realpath(path))
    if real.exists() and not (os.access(real.parent, os.W_OK) and os.access(real, os.W_OK)):
        real.write_bytes(content)  # the only way in a locked folder; refused for a locked file
        return
    with drafts_for(real.parent) as scratch:
        (scratch / real.name).write_bytes(content)
        with suppress(OSError):
            shutil.copymode(real, scratch / real.name)
