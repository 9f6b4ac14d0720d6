"""Packing wheels, and fetching published ones into the user's cache."""

import csv
import io
import zipfile
from functools import cache
from pathlib import Path

import platformdirs
import pytest
from packaging.requirements import Requirement

from symscope.index.client import Index
from symscope.index.progress import Progress
from symscope.index.settings import IndexOptions
from symscope.platforms.machine import Machine, parse_platform, parse_python


def pack(folder, name, files, tag="py3-none-any", version="1.0", requires=()):
    """`files` maps each member's name to its text or bytes."""
    info = f"{name.replace('-', '_')}-{version}.dist-info"
    headers = [f"Name: {name}", f"Version: {version}", *(f"Requires-Dist: {r}" for r in requires)]
    members = {
        **files,
        f"{info}/METADATA": "\n".join(["Metadata-Version: 2.1", *headers, ""]),
        f"{info}/WHEEL": f"Wheel-Version: 1.0\nRoot-Is-Purelib: false\nTag: {tag}\n",
    }
    rows = [(member, "", "") for member in [*members, f"{info}/RECORD"]]
    csv.writer(record := io.StringIO(), lineterminator="\n").writerows(rows)
    members[f"{info}/RECORD"] = record.getvalue()
    path = Path(folder, f"{name.replace('-', '_')}-{version}-{tag}.whl")
    path.parent.mkdir(parents=True, exist_ok=True)
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for member, content in members.items():
            archive.writestr(member, content)
    return path


def unpack(folder, *wheels):
    """A site-packages with the wheels in it."""
    for wheel in wheels:
        with zipfile.ZipFile(wheel) as archive:
            archive.extractall(folder)
    return Path(folder)


@cache
def published(requirement, platform, python="3.11"):
    machine = Machine(parse_platform(platform)[0], parse_python(python))
    with pytest.MonkeyPatch.context() as patch, Index(IndexOptions(), Progress()) as index:
        # Each test has a cache of its own, but downloads are worth keeping between runs.
        patch.setenv("SYMSCOPE_CACHE_DIR", platformdirs.user_cache_dir("symscope", appauthor=False))
        return index.download([index.find(Requirement(requirement), machine)])[0]
