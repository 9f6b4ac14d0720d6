"""Tracing a wheel's bundled files to the installed files of which they are copies."""

import hashlib
import os
import re
import sys
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from symscope.binary.names import without_repair_hash
from symscope.binary.read_contents import read_contents
from symscope.binary.source import MalformedBinary
from symscope.commands.licenses.origins import apk, conda, dpkg, homebrew, rpm
from symscope.commands.licenses.origins.package import Package
from symscope.errors import InputError
from symscope.inputs.install.files import READ_ERRORS, DiskFile, File

_MANAGERS = (conda, homebrew, dpkg, rpm, apk)
_HOMEBREW_PREFIXES = ("/opt/homebrew", "/usr/local", "/home/linuxbrew/.linuxbrew")
_AUDITWHEEL_HASH = re.compile(r"-([0-9a-f]{8})[.].*\bso\b|-([0-9a-f]{8})[.]so\b")
_LONG_STRING = re.compile(rb"[ -~]{12,}")


def roots_to_search(given: Sequence[str]) -> list[Path]:
    """The given folders, then this machine's conda environments, Homebrew and system."""
    for folder in given:
        if not os.path.isdir(folder):
            raise InputError(f"--sysroot {folder}: no such folder")
    named = (os.environ.get(name) for name in ("CONDA_PREFIX", "HOMEBREW_PREFIX"))
    # The repair tools find libraries through these, each of which is some prefix's lib folder.
    paths = (os.environ.get(name, "") for name in ("LD_LIBRARY_PATH", "DYLD_LIBRARY_PATH"))
    prefixes = (os.path.dirname(p.rstrip("/")) for path in paths for p in path.split(os.pathsep))
    every = (*given, *named, *prefixes, sys.base_prefix, *_HOMEBREW_PREFIXES, os.sep)
    return list(dict.fromkeys(Path(root) for root in every if root))


def packages_of(files: Mapping[str, File], roots: Sequence[Path]) -> dict[str, Package]:
    """For each bundled file, the installed package that has that very build of it."""
    pending = defaultdict(list)
    for name in files:
        pending[without_repair_hash(name.rpartition("/")[2]).lower()].append(name)
    found: dict[str, Package] = {}
    for path, package in _namesakes(frozenset(pending), roots) if files else ():
        for name in pending[path.name.lower()]:
            with suppress(MalformedBinary, *READ_ERRORS):
                if name not in found and _is_copy(name, files[name], path):
                    found[name] = package
        if len(found) == len(files):
            break
    return found


def _namesakes(names: frozenset[str], roots: Sequence[Path]) -> Iterator[tuple[Path, Package]]:
    for root in roots:
        for manager in _MANAGERS:
            with suppress(OSError):  # a database that this user may not read traces nothing
                yield from manager.owners(root, names)


def _is_copy(name: str, file: File, original: Path) -> bool:
    """auditwheel names a copy after the original's hash. Other tools leave its data as it is."""
    if not original.is_file():
        return False
    if hashed := _AUDITWHEEL_HASH.search(name.rpartition("/")[2]):
        with original.open("rb") as stream:
            digest = hashlib.file_digest(stream, "sha256").hexdigest()
        return digest.startswith(hashed[1] or hashed[2])
    return _data_of(file, name) == _data_of(DiskFile(str(original)), name)


def _data_of(file: File, name: str) -> list[bytes]:
    with file.mapped() as content:
        data = read_contents(content).data
    if not name.lower().endswith(".dll"):
        return data
    # A DLL's data holds the names of the DLLs that it needs, which delvewheel changes.
    strings = (string for part in data for string in _LONG_STRING.findall(part))
    return [string for string in strings if b".dll" not in string.lower()]
