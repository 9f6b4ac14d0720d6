"""The packages of a conda environment. Their licence files stay in the package cache."""

import json
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from symscope.commands.licenses.origins.package import Package, is_wanted, read_database, read_texts


def owners(root: Path, names: frozenset[str]) -> Iterator[tuple[Path, Package]]:
    for path in sorted(root.glob("conda-meta/*.json")):
        # A damaged record traces nothing, and its libraries' texts stay owed.
        with suppress(ValueError, KeyError, TypeError, AttributeError):
            record = json.loads(read_database(path))
            for file in record["files"]:
                if is_wanted(file.replace("\\", "/"), names):
                    yield root / file, _package(record)


def _package(record: dict[str, Any]) -> Package:
    name, version = str(record["name"]), str(record["version"])
    texts = {}
    if unpacked := record.get("extracted_package_dir"):
        info = Path(unpacked, "info")
        texts = read_texts([*sorted(info.glob("licenses/**/*")), info / "LICENSE.txt"], info)
    return Package("conda", name, version, name, version, record.get("license"), texts)
