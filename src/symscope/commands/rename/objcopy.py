"""Finding objcopy, and running it on copies of objects."""

import os
import re
import shutil
import subprocess
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path

from symscope.binary.archive import read_archive
from symscope.binary.model import text
from symscope.commands.rename.packing import Entry, gnu_archive
from symscope.errors import Error, InputError

# Its list of names has no quoting: white space ends a name, and # starts a comment.
_UNLISTABLE = re.compile(rb"[\0- #]")


def find_objcopy(given: str | None) -> str:
    """The objcopy to run. LLVM's comes first, since it reads every format and architecture."""
    for name in [given] if given else ["llvm-objcopy", *_versioned_names(), "objcopy"]:
        if found := shutil.which(name):
            return os.path.abspath(found)
    if given:
        raise InputError(f"{given}: no such program")
    raise Error(
        "rename needs llvm-objcopy or objcopy, and neither is on PATH: install LLVM or binutils, "
        "name one with --objcopy, or rebuild with the header of --header-only"
    )


def _versioned_names() -> list[str]:
    """The `llvm-objcopy-N` programs on PATH, as Debian names them, newest first."""
    names = {p.name for folder in os.get_exec_path() for p in Path(folder).glob("llvm-objcopy-*")}
    versions = [version for name in names if (version := name.rpartition("-")[2]).isdecimal()]
    return [f"llvm-objcopy-{version}" for version in sorted(versions, key=int, reverse=True)]


def redefine(program: str, objects: Sequence[bytes], changes: Mapping[bytes, bytes]) -> list[bytes]:
    """The objects with their symbols renamed. No name from an input becomes an argument."""
    if odd := next(filter(_UNLISTABLE.search, changes), None):
        raise Error(f"objcopy can't be told to rename the symbol {text(odd)!r}")
    with tempfile.TemporaryDirectory(prefix="symscope-") as scratch:
        folder = Path(scratch)
        (folder / "names").write_bytes(b"".join(b"%s %s\n" % pair for pair in changes.items()))
        entries = [Entry(f"{number}.o", data) for number, data in enumerate(objects)]
        (folder / "in.a").write_bytes(gnu_archive(entries))
        done = subprocess.run(
            [program, "--enable-deterministic-archives", "--redefine-syms=names", "in.a", "out.a"],
            cwd=folder,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            check=False,
        )
        if done.returncode or not (folder / "out.a").is_file():
            said = text(done.stderr).strip().partition("\n")[0] or f"status {done.returncode}"
            raise Error(f"{Path(program).name} failed ({said})")
        content = (folder / "out.a").read_bytes()
    members = read_archive(content).members
    if len(members) != len(objects):
        raise Error(f"{Path(program).name} returned {len(members)} of {len(objects)} objects")
    return [content[offset : offset + size] for _, offset, size in members]
