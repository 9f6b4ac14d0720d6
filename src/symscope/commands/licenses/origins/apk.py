"""Alpine's packages, and so those of the musllinux images."""

import re
from collections.abc import Iterator
from pathlib import Path

from symscope.commands.licenses.origins.package import (
    Package,
    is_wanted,
    license_files,
    read_database,
    read_texts,
)


def owners(root: Path, names: frozenset[str]) -> Iterator[tuple[Path, Package]]:
    for stanza in read_database(root / "lib/apk/db/installed").split("\n\n"):
        lines = re.findall(r"(?m)^(\w):(.*)", stanza)
        fields, folder = dict(lines), ""
        for key, value in lines if {"P", "V"} <= fields.keys() else ():
            folder = value if key == "F" else folder
            if key == "R" and is_wanted(value, names):
                yield root / folder / value, _package(root, fields)


def _package(root: Path, fields: dict[str, str]) -> Package:
    name, version, project = fields["P"], fields["V"], fields.get("o", fields["P"])
    # Alpine puts a text, if it packages one at all, in the project's -doc package.
    folders = (root / "usr/share" / kind for kind in ("licenses", "doc"))
    found = (license_files(folder / own) for folder in folders for own in (name, project))
    texts = read_texts(next(filter(None, found), ()), root)
    release = re.sub(r"-r\d+$", "", version)
    return Package("apk", name, version, project, release, fields.get("L"), texts)
