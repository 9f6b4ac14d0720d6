"""Homebrew's formulae. Each version has a folder of its own, with the licence files at its top."""

import re
from collections.abc import Iterator
from pathlib import Path

from symscope.commands.licenses.origins.package import Package, license_files, read_texts


def owners(root: Path, names: frozenset[str]) -> Iterator[tuple[Path, Package]]:
    for keg in sorted(root.glob("Cellar/*/*")):
        # GCC's libraries lie in lib/gcc/current.
        for depth in ("*", "*/*", "*/*/*"):
            for file in (keg / "lib").glob(depth):
                if file.name.lower() in names:
                    yield file, _package(keg)


def _package(keg: Path) -> Package:
    name, release = keg.parent.name, re.sub(r"_\d+$", "", keg.name)
    texts = read_texts(license_files(keg), keg)
    return Package("Homebrew", name, keg.name, name.partition("@")[0], release, None, texts)
