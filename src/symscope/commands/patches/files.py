"""The patch files that paths stand for, in order."""

import os
import stat
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from symscope.files.overwrites import reads

_SUFFIXES = (".patch", ".diff")


@dataclass(frozen=True)
class PatchFile:
    name: str
    path: Path
    text: str = ""
    error: str = ""  # why it cannot be read


def patch_files(path: Path, is_alone: bool) -> Iterator[PatchFile]:
    """The patches at a path. Their names are relative to it if it is the only path given."""
    if not os.path.isdir(path):
        yield _read(path.as_posix(), path)
        return
    errors: list[OSError] = []
    found: dict[Path, str] = {}
    walked = {os.path.realpath(path)}
    for folder, folders, names in os.walk(path, onerror=errors.append, followlinks=True):
        for name in sorted(folders):
            inner = os.path.join(folder, name)
            # A link is followed unless it leads into, or above, a folder that is walked anyway.
            real = Path(os.path.realpath(inner))
            is_repeat = any(real.is_relative_to(w) or Path(w).is_relative_to(real) for w in walked)
            if name == ".git" or (os.path.islink(inner) and is_repeat):
                folders.remove(name)
            elif os.path.islink(inner):
                walked.add(str(real))
        found |= {Path(folder, name): "" for name in names if name.lower().endswith(_SUFFIXES)}
    found |= {Path(error.filename): _cause(error) for error in errors}
    for file in sorted(found, key=lambda file: file.parts):
        name = (file.relative_to(path) if is_alone and file != path else file).as_posix()
        yield PatchFile(name, file, error=found[file]) if found[file] else _read(name, file)


def _read(name: str, path: Path) -> PatchFile:
    reads(path)
    try:
        if not stat.S_ISREG(path.stat().st_mode):
            return PatchFile(name, path, error="it is not a regular file")
        # A patch carries its source's bytes, whatever their encoding.
        text = path.read_bytes().decode("utf-8", "surrogateescape")
    except OSError as error:
        return PatchFile(name, path, error=_cause(error))
    error_in_form = _unusable(text)
    return PatchFile(name, path, "" if error_in_form else text, error_in_form)


def _unusable(text: str) -> str:
    """Why a text cannot be a patch, or nothing. It would otherwise be blamed for a missing tag."""
    if not text.strip():
        return "it is empty"
    if "\0" in text.partition("\n")[0]:
        return "it is binary or UTF-16, which git cannot apply"
    if "\r" in text and "\n" not in text:
        return "its lines end in CR alone, which git cannot apply"
    return ""


def _cause(error: OSError) -> str:
    return (error.strerror or str(error)).lower()
