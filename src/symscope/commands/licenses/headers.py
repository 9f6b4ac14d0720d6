"""The source files that went into each object of a build, from the compiler's own lists."""

import os
import re
import struct
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from symscope.errors import InputError
from symscope.linker.build_tree import BuildTree
from symscope.linker.dialects.words import read_text

_NINJA_LOG = b"# ninjadeps\n"
_IS_DEPENDENCIES = 1 << 31
_DEPFILE_WORD = re.compile(r"(?:\\ |\S)+")


def sources_by_object(tree: BuildTree) -> dict[Path, set[Path]]:
    found: dict[Path, set[Path]] = {}
    for folder, output, inputs in (*_ninja_log(tree.folder), *_depfiles(tree)):
        found[absolute(folder / output)] = {absolute(folder / name) for name in inputs}
    return found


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
