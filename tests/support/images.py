"""Tar archives, roots and container images, made from mappings of names to contents."""

import gzip
import hashlib
import io
import json
import tarfile
import zipfile
from pathlib import Path
from typing import NamedTuple

from tests.support.builders import PYTHON

LIBRARY = f"python{PYTHON[0]}.{PYTHON[1:]}"
SITE = f"usr/local/lib/{LIBRARY}/site-packages"
BASE = {"etc/os-release": 'ID=debian\nVERSION_ID="12"\n', f"usr/local/lib/{LIBRARY}/os.py": ""}


class Link(NamedTuple):
    target: str
    kind: bytes = tarfile.SYMTYPE


def tar(files):
    """A value is text, bytes, a Link, or None for a folder."""
    with tarfile.open(fileobj=(packed := io.BytesIO()), mode="w") as archive:
        for name, content in files.items():
            info, data = tarfile.TarInfo(name), b""
            if isinstance(content, Link):
                info.linkname, info.type = content
            elif content is None:
                info.type = tarfile.DIRTYPE
            else:
                data = content.encode() if isinstance(content, str) else content
                info.size = len(data)
            archive.addfile(info, io.BytesIO(data))
    return packed.getvalue()


def installed(*wheels, site=SITE):
    files = {}
    for wheel in wheels:
        with zipfile.ZipFile(wheel) as archive:
            files |= {f"{site}/{name}": archive.read(name) for name in archive.namelist()}
    return files


def folder(path, files):
    for name, content in files.items():
        (file := Path(path, name)).parent.mkdir(parents=True, exist_ok=True)
        if isinstance(content, Link):
            file.symlink_to(content.target)
        else:
            file.write_bytes(content.encode() if isinstance(content, str) else content)
    return Path(path)


def docker_archive(path, *layers, **config):
    files = {f"{number}/layer.tar": tar(layer) for number, layer in enumerate(layers)}
    manifest = json.dumps([{"Config": "config.json", "Layers": list(files)}])
    files |= {"manifest.json": manifest, "config.json": json.dumps({"config": config})}
    Path(path).write_bytes(tar(files))
    return Path(path)


def oci_files(*layers, compress=gzip.compress, **config):
    """As `docker save` writes them today: an index of an absent platform, ours and a signature."""
    files = {"oci-layout": "{}"}

    def blob(content, kind=""):
        content = content if isinstance(content, bytes) else json.dumps(content).encode()
        digest = hashlib.sha256(content).hexdigest()
        files[f"blobs/sha256/{digest}"] = content
        return {"digest": f"sha256:{digest}", "mediaType": kind}

    packed = [blob(compress(tar(x)), "application/vnd.oci.image.layer.v1.tar") for x in layers]
    image = blob({"config": blob({"os": "linux", "config": config}), "layers": packed})
    signature = blob({"config": blob({}), "layers": [blob({}, "application/vnd.in-toto+json")]})
    index = blob({"manifests": [{"digest": "sha256:absent"}, image, signature]})
    return files | {"index.json": json.dumps({"manifests": [index]})}
