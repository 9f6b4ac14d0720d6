"""The commands that a verbose setuptools build printed. It leaves no other record of them."""

import re
from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

from symscope.errors import InputError
from symscope.linker.dialects.words import read_text, split_posix, split_windows

# What pip, uv and CI systems put before a line, and colours.
_DECORATION = re.compile(r"^(\d{4}-\S+Z )?\s*(DEBUG |INFO:\w*:)?\s*|\x1b\[[\d;]*m")
_HAS_OUTPUT = re.compile(r" -o | /(OUT:|Fo)", re.IGNORECASE)
_SOURCE = re.compile(r"[^-].*[.](c|cc|cpp|cxx|C|m|mm|cu|f|f90|S|s)")
_HOW = "save the output of `pip wheel -v --no-deps .` or `python -m build --wheel`, with 2>&1"


class Compilation(NamedTuple):
    """Its paths are as the line has them, relative to the project's folder."""

    object: str
    source: str
    include_folders: tuple[str, ...]


class BuildOutput:
    def __init__(self, log: Path, source: Path | None = None) -> None:
        lines = (_DECORATION.sub("", line) for line in read_text(log).splitlines())
        self.lines = list(dict.fromkeys(filter(_HAS_OUTPUT.search, lines)))
        self.compilations = [each for line in self.lines for each in _compilation(line)]
        if not self.compilations:
            raise InputError(f"{log}: it shows no compiler's command. Remove build/, and {_HOW}")
        places = [*filter(None, [source]), log.parent, Path()]
        built = (p for p in places if any((p / c.object).is_file() for c in self.compilations))
        if (folder := next(built, None)) is None:
            raise InputError(
                f"{log}: its objects, such as {self.compilations[0].object}, are not here. Run "
                f"this in the project's folder, after a build in place: {_HOW}"
            )
        self.folder = folder


def _compilation(line: str) -> Iterator[Compilation]:
    if " /Fo" in line:
        words = [word.replace("\\", "/") for word in split_windows(line)]
        objects = [word[3:] for word in words if word.startswith("/Fo")]
        sources = [word[3:] for word in words if word.startswith(("/Tc", "/Tp"))]
        folders = [word[2:] for word in words if word.startswith(("-I", "/I"))]
    else:
        words = split_posix(line)
        objects = [word for flag, word in pairwise(words) if flag == "-o" and "-c" in words]
        sources = list(filter(_SOURCE.fullmatch, words))
        folders = [word[2:] for word in words if word.startswith("-I") and word != "-I"]
        folders += [word for flag, word in pairwise(words) if flag in ("-I", "-isystem", "-iquote")]
    if objects and sources:
        yield Compilation(objects[0], sources[0], tuple(folders))
