"""The source files that went into each object of a build, from the compiler's own lists."""

import os
import re
import struct
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path

from symscope.errors import InputError
from symscope.linker.build_output import Compilation
from symscope.linker.build_tree import BuildTree
from symscope.linker.dialects.words import read_text

_NINJA_LOG = b"# ninjadeps\n"
_IS_DEPENDENCIES = 1 << 31
_INCLUDE = re.compile(r'(?m)^[ \t]*#[ \t]*include[ \t]*["<]([^">\n]+)')
_DEPFILE_WORD = re.compile(r"(?:\\ |\S)+")


def sources_by_object(tree: BuildTree) -> dict[Path, set[Path]]:
    found: dict[Path, set[Path]] = {}
    for folder, output, inputs in (*_ninja_log(tree.folder), *_depfiles(tree)):
        found[absolute(folder / output)] = {absolute(folder / name) for name in inputs}
    top, includes_in = absolute(tree.folder), cache(_includes_in)
    for compiled in tree.compilations:
        found[absolute(top / compiled.object)] = _included(compiled, top, includes_in)
    return found


def _included(
    compiled: Compilation, top: Path, includes_in: Callable[[Path], list[str]]
) -> set[Path]:
    """setuptools keeps no lists, so this follows every `#include` within the project."""
    folders = [absolute(top / folder) for folder in compiled.include_folders]
    pending = [absolute(top / compiled.source)]
    found = set(pending)
    for file in pending:
        for name in includes_in(file):
            choices = (absolute(folder / name) for folder in (file.parent, *folders))
            header = next((path for path in choices if os.path.isfile(path)), None)
            if header and header not in found and header.is_relative_to(top):
                found.add(header)
                pending.append(header)
    return found


def _includes_in(file: Path) -> list[str]:
    with suppress(InputError):
        return _INCLUDE.findall(read_text(file))
    return []


def absolute(path: Path) -> Path:
    return Path(os.path.abspath(path))


def _ninja_log(folder: Path) -> Iterator[tuple[Path, str, list[str]]]:
    """Ninja moves the compiler's lists into one log, of paths and of lists of their numbers."""
    log = folder / ".ninja_deps"
    data = log.read_bytes() if log.is_file() else b""
    paths: list[str] = []
    offset = len(_NINJA_LOG) + 4
    # A build that was stopped leaves a partial last record, which Ninja drops too.
    with suppress(struct.error, IndexError):
        while data.startswith(_NINJA_LOG) and offset < len(data):
            (head,) = struct.unpack_from("<I", data, offset)
            size = head & ~_IS_DEPENDENCIES
            if head & _IS_DEPENDENCIES:
                output, _, _, *inputs = struct.unpack_from(
                    f"<{max(size // 4, 3)}I", data, offset + 4
                )
                yield folder, paths[output], [paths[number] for number in inputs]
            else:
                paths.append(os.fsdecode(data[offset + 4 : offset + size].rstrip(b"\0")))
            offset += 4 + size


def _depfiles(tree: BuildTree) -> Iterator[tuple[Path, str, list[str]]]:
    for path in tree.files:
        if path.name.endswith((".o.d", ".obj.d")):
            with suppress(InputError):
                first_rule = re.sub(r"\\\r?\n", " ", read_text(path)).partition("\n")[0]
                words = _DEPFILE_WORD.findall(first_rule.partition(": ")[2])
                # The compiler ran in the folder that holds CMakeFiles.
                folder = next(
                    (p.parent for p in path.parents if p.name == "CMakeFiles"), tree.folder
                )
                names = [word.replace("\\ ", " ").replace("$$", "$") for word in words]
                yield folder, str(absolute(path.with_suffix(""))), names
