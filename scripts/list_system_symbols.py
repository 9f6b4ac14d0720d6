"""Rewrite one list in platforms/data/symbols from real copies of a system library.

    python scripts/list_system_symbols.py libstdc++ /usr/*/lib/libstdc++.so.6
    python scripts/list_system_symbols.py libSystem libSystem.tbd
    python scripts/list_system_symbols.py python 3.15=.../bin/python3.15

A list is the union over the copies: give the newest release, and every architecture at hand.
Python's list keeps the versions that are not given.
"""

import re
import sys
from collections import defaultdict
from pathlib import Path

from symscope.binary.macho.stub import read_stub
from symscope.binary.model import Trait, text
from symscope.binary.read import read_images
from symscope.platforms import data

LISTS = Path(__file__).parent.parent / "src/symscope/platforms/data/symbols"


def exports(path: str) -> dict[str, int]:
    (image,) = read_images(Path(path).read_bytes())
    return {
        text(name): traits
        for name, traits in image.exports.items()
        if text(name) not in image.defined_versions
    }


def library_lines(paths: list[str]) -> list[str]:
    merged = {name: traits for path in paths for name, traits in exports(path).items()}
    return [name + (" unique" if traits & Trait.UNIQUE else "") for name, traits in merged.items()]


def darwin_lines(paths: list[str]) -> list[str]:
    source = Path(paths[0]).read_text()
    names = {name for arch in ("arm64", "x86_64") for name in read_stub(source, arch)[0].exports}
    return [text(name) for name in names if not name.startswith(b"$ld$")]


def python_lines(arguments: list[str]) -> list[str]:
    """The C API, with the versions that have each name unless all do."""
    known = data.symbol_list("python")
    builds = {
        text(version): [text(n) for n, own in known.items() if not own or version in own.split()]
        for version in known[b"*"].split()
    }
    builds |= {version: [*exports(path)] for version, path in (a.split("=") for a in arguments)}
    having = defaultdict(list)
    for version, names in builds.items():
        for name in names:
            if re.match(r"_?Py(?!Init_)", name):
                having[name].append(version)
    lines = [
        " ".join([name, *versions]) if len(versions) < len(builds) else name
        for name, versions in having.items()
    ]
    return [" ".join(["*", *builds]), *lines]


if __name__ == "__main__":
    library, *sources = sys.argv[1:]
    make = {"libSystem": darwin_lines, "python": python_lines}.get(library, library_lines)
    (LISTS / f"{library}.txt").write_text("".join(f"{line}\n" for line in sorted(make(sources))))
