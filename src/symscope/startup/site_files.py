"""The code that `site` runs for `.pth` files, and for the `.start` files of PEP 829."""

import re
from collections.abc import Callable, Iterator

from symscope.inputs.install.layout import Layout

_FIRST_WITH_START_FILES = (3, 15)
_NAME = r"(?!\d)\w+(?:\.(?!\d)\w+)*"
_ENTRY_POINT = re.compile(rf"({_NAME}):({_NAME})")


def site_code(layout: Layout, read: Callable[[str], bytes]) -> Iterator[tuple[str, int, bytes]]:
    """Each line that runs, in order: its file, its index there, and what it does as Python."""
    paths = [
        f"{folder}/{name}"
        for folder in layout.site_dirs
        for name in layout.tree.list_dir(folder)
        if name.endswith((".pth", ".start")) and not name.startswith(".")
    ]
    has_start_files = layout.machine.python.version >= _FIRST_WITH_START_FILES
    starts = dict.fromkeys(path for path in paths if path.endswith(".start") and has_start_files)
    for path in paths:
        # A .start file replaces the import lines that its namesake keeps for older Pythons.
        if path.endswith(".pth") and path.removesuffix("pth") + "start" not in starts:
            for index, line in enumerate(read(path).splitlines()):
                if line.startswith((b"import ", b"import\t")):
                    yield path, index, line
    for path in starts:
        for index, text in enumerate(read(path).decode("utf-8-sig", "replace").splitlines()):
            if entry := _ENTRY_POINT.fullmatch(text.strip()):
                first = entry[2].partition(".")[0]
                yield path, index, f"from {entry[1]} import {first}; {entry[2]}()".encode()
