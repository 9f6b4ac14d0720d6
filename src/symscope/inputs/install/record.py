"""A package's RECORD: the files that its installer wrote, with their sizes and hashes."""

import csv
import os
import posixpath
from contextlib import suppress
from io import StringIO
from typing import NamedTuple

from symscope.inputs.install.distribution import Distribution
from symscope.inputs.install.files import READ_ERRORS
from symscope.inputs.install.layout import Layout


class Recorded(NamedTuple):
    digest: str  # such as sha256=…
    size: int | None


UNLISTED = Recorded("", None)


def recorded_in(record: str) -> list[str]:
    """Only the paths, which is quicker. Bytecode, which is half of most lists, is left out."""
    text = record.replace("\\", "/")
    with suppress(csv.Error):
        if '"' in text:
            paths = [row[0] for row in csv.reader(StringIO(text, newline="")) if row]
        else:
            paths = [line.partition(",")[0] for line in text.splitlines() if line]
        return [path for path in paths if "/__pycache__/" not in path]
    return []


def recorded_files(layout: Layout, owner: Distribution) -> dict[str, Recorded]:
    """By path in the tree. Empty if there is no RECORD to read."""
    file = layout.tree.file(f"{owner.info_folder}/RECORD") if owner.info_folder else None
    with suppress(csv.Error, *READ_ERRORS):
        text = os.fsdecode(file.read() if file else b"").replace("\\", "/")
        rows = csv.reader(
            line for line in StringIO(text, newline="") if "/__pycache__/" not in line
        )
        return {
            posixpath.normpath(f"{owner.site}/{path}"): Recorded(digest, _number(size))
            for path, digest, size in (row for row in rows if len(row) == 3)
        }
    return {}


def has_size(layout: Layout, path: str, recorded: Recorded) -> bool:
    """Whether a file is there, and as large as was recorded, if that was."""
    file = layout.tree.file(path)
    return file is not None and recorded.size in (None, file.size)


def _number(text: str) -> int | None:
    return int(text) if text.isdecimal() and len(text) < 20 else None
