"""A copy of a wheel with the licence texts that it lacked, and an SBOM."""

import re
from collections.abc import Mapping
from pathlib import Path
from zipfile import ZipFile, ZipInfo

from symscope.commands.licenses.shipped_sboms import OWN_NAME
from symscope.inputs.install.rewrite import destination, drafting, metadata_of, rewrite

_FIRST_WITH_LICENSE_FILE = (2, 4)


def write_repaired(wheel: Path, texts: Mapping[str, bytes], sbom: str, folder: Path) -> Path:
    """`texts` go by their paths in the sources. The result appears whole or not at all."""
    result = destination(wheel, folder)
    with drafting(result) as draft, ZipFile(wheel) as old:
        metadata = metadata_of(old)
        info_folder = metadata.filename.removesuffix("METADATA")
        added = {f"sboms/{OWN_NAME}": sbom.encode(), **_with_texts(old, metadata, texts)}
        rewrite(old, draft, {info_folder + name: content for name, content in added.items()})
    return result


def _with_texts(old: ZipFile, metadata: ZipInfo, texts: Mapping[str, bytes]) -> dict[str, bytes]:
    """The texts, and METADATA that declares them. Names are relative to the .dist-info folder."""
    if not texts:
        return {}
    folder, present = metadata.filename.removesuffix("METADATA"), set(old.namelist())
    content = old.read(metadata)
    newline = b"\r\n" if content.partition(b"\n")[0].endswith(b"\r") else b"\n"
    head, gap, body = content.partition(newline * 2)
    added = {f"licenses/{name}": text for name, text in texts.items()}
    lines, declared = [], []
    for line in head.rstrip(b"\r\n").split(newline):
        key, _, value = line.decode("utf-8", "surrogateescape").partition(":")
        if key.lower() == "metadata-version":
            version = max(tuple(map(int, re.findall(r"\d+", value))), _FIRST_WITH_LICENSE_FILE)
            line = b"Metadata-Version: %d.%d" % version[:2]
        elif key.lower() == "license-file":
            # From 2.4 on, each must be under licenses/. Older tools kept them beside METADATA.
            name = value.strip()
            places = (f"licenses/{name}", f"license_files/{name}", name, name.rpartition("/")[2])
            found = next((place for place in places if folder + place in present), None)
            if found is None or name.startswith("/") or ".." in name:
                continue
            if found != places[0]:
                added.setdefault(places[0], old.read(folder + found))
            declared.append(name)
        lines.append(line)
    lines += [b"License-File: " + name.encode() for name in sorted(texts) if name not in declared]
    return added | {"METADATA": newline.join(lines) + (gap or newline) + body}
