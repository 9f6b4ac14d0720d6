"""The crates that Cargo unpacked for a build."""

import os
from contextlib import suppress
from pathlib import Path

from symscope.commands.licenses.origins.package import (
    Package,
    license_files,
    read_database,
    read_texts,
)
from symscope.files.toml_files import parse_toml


def crate(name: str, version: str) -> Package | None:
    home = Path(os.environ.get("CARGO_HOME") or Path.home() / ".cargo")
    wanted = f"{name}-{version}"
    # The name comes from the wheel, and must not lead out of the registry's folder.
    registries = sorted(home.glob("registry/src/*")) if Path(wanted).name == wanted else []
    for folder in (registry / wanted for registry in registries):
        with suppress(OSError, ValueError, KeyError, TypeError, AttributeError):
            about = parse_toml(read_database(folder / "Cargo.toml"))["package"]
            named = [folder / about["license-file"]] if "license-file" in about else []
            files = dict.fromkeys([*license_files(folder), *named, *folder.glob("LICENSES/*")])
            # Old crates write MIT/Apache-2.0 for a choice.
            license = about.get("license", "").replace("/", " OR ") or None
            texts = read_texts(files, folder)
            return Package("Cargo", name, version, name, version, license, texts)
    return None
