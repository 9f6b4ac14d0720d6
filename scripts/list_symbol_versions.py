"""Rewrite platforms/data/symbols/versions-ARCH.txt from real copies of the system's libraries.

    python scripts/list_symbol_versions.py /usr/lib/x86_64-linux-gnu
    python scripts/list_symbol_versions.py /usr/aarch64-linux-gnu/lib

A line has a file, one of its versions or `-` for none, and the names in that version. A `*` marks a
function that the file itself calls through the loader. A released version never changes, so any
release will do. GLIBC_PRIVATE does change, but a tag claims every later glibc, this one among them.
"""

import sys
from pathlib import Path

from symscope.binary.model import Trait, text
from symscope.binary.read import read_images

LISTS = Path(__file__).parent.parent / "src/symscope/platforms/data/symbols"
GLIBC = "libc.so.6 libm.so.6 libdl.so.2 libpthread.so.0 librt.so.1 libutil.so.1 libresolv.so.2"
# Python has glibc from its start, so no package can come before it.
LOADED_LATER = ("libstdc++.so.6", "libgcc_s.so.1", "libz.so.1")


def lines(path: Path) -> list[str]:
    (image,) = read_images(path.read_bytes())
    used = {(name, group.version) for group in image.references for name in group.names}
    by_version: dict[str, list[str]] = {name: [] for name in image.defined_versions[1:]}
    for name in sorted(image.exports):
        is_plain = not image.exports[name] & (Trait.VAGUE | Trait.DATA)
        versions = [one.name for one in image.versions.get(name, ())] or [None]
        for version in () if text(name) in image.defined_versions else versions:
            is_used = path.name in LOADED_LATER and is_plain and (name, version) in used
            by_version.setdefault(version or "-", []).append("*" * is_used + text(name))
    return [" ".join([path.name, version, *names]) for version, names in by_version.items()]


if __name__ == "__main__":
    folder = Path(sys.argv[1])
    paths = [folder / name for name in (*GLIBC.split(), *LOADED_LATER) if (folder / name).exists()]
    paths += folder.glob("ld-linux*")
    arch = read_images(paths[0].read_bytes())[0].arch
    (LISTS / f"versions-{arch}.txt").write_text("".join(f"{x}\n" for p in paths for x in lines(p)))
