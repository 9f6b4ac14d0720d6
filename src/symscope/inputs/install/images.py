"""The images in an archive or a folder, by Docker's `manifest.json` or OCI's `index.json`."""

import json
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from symscope.errors import InputError
from symscope.inputs.install import limits
from symscope.inputs.install.archives import DamagedArchive, Member, Span, Unpacker
from symscope.inputs.install.files import DiskFile
from symscope.inputs.install.layers import Layers
from symscope.inputs.install.root import Root
from symscope.inputs.install.tree import Tree

_MOST_MANIFESTS = 100


class _Image(NamedTuple):
    config: str
    layers: list[str]


def roots_in(path: Path, companion: bool) -> list[Root]:
    store = _Store(path)
    if not store.has("index.json") and not store.has("manifest.json"):
        if store.tree.is_dir("/usr") and store.tree.is_dir("/etc") and store.flat:
            return [Root(str(path), store.flat.tree, companion)]
        raise InputError(
            f"{path}: this archive is not an image, a root or a conda package. "
            "If it is a source distribution, build a wheel of it"
        )
    try:
        images = list(_oci_images(store) if store.has("oci-layout") else _docker_images(store))
        roots = [_root(store, image, str(path), companion) for image in images]
    except (KeyError, TypeError, AttributeError, ValueError, RecursionError) as error:
        raise DamagedArchive(f"its manifest or settings are malformed ({error!r})") from None
    if not any(roots):
        raise DamagedArchive("it holds no whole image for Linux")
    return list(filter(None, roots))


class _Store:
    """The files of the archive or the folder. No name or link leads out of it."""

    def __init__(self, path: Path) -> None:
        self._unpacker = unpacker = Unpacker()
        self._layers: dict[str, list[Member]] = {}
        self.flat = None if path.is_dir() else Layers([unpacker.members(unpacker.open(path), "it")])
        self.tree = self.flat.tree() if self.flat else Tree(os.path.abspath(path))
        self._applied = 0

    def has(self, name: str) -> bool:
        return self.tree.is_file(f"/{name}")

    def _span(self, name: str) -> Span:
        file = self.tree.file(f"/{name}")
        if isinstance(file, DiskFile):
            return self._unpacker.open(Path(file.path))
        if not isinstance(file, Span):
            raise DamagedArchive(f"it lacks {name}")
        return file

    def document(self, name: str) -> Any:
        span = self._span(name)
        limits.hold(f"{name} takes", span.size, limits.LARGEST_METADATA)
        return json.loads(span.read())

    def layer(self, name: str) -> list[Member]:
        name = self.tree.real_path(f"/{name}")[1:]
        if name not in self._layers:
            self._layers[name] = self._unpacker.members(self._span(name), f"layer {name}")
        self._applied += len(self._layers[name])
        limits.hold("its layers have", self._applied, limits.MOST_IN_LAYERS, "members")
        return self._layers[name]


def _docker_images(store: _Store) -> Iterator[_Image]:
    entries = store.document("manifest.json")
    limits.hold("it has", len(entries), _MOST_MANIFESTS, "manifests")
    return (_Image(entry["Config"], entry["Layers"]) for entry in entries)


def _oci_images(store: _Store) -> Iterator[_Image]:
    names = ["index.json"]
    for name in names:
        document = store.document(name)
        # An index lists every platform, though only one may have been pulled.
        listed = filter(store.has, map(_blob, document.get("manifests", ())))
        for each in listed:
            names += [each] * (each not in names)
            limits.hold("it has", len(names), _MOST_MANIFESTS, "manifests")
        # The others are signatures and attestations.
        layers = [one for one in document.get("layers", ()) if ".tar" in one["mediaType"]]
        if layers and store.has(_blob(document["config"])):
            yield _Image(_blob(document["config"]), list(map(_blob, layers)))


def _blob(descriptor: Any) -> str:
    return "blobs/" + str(descriptor["digest"]).replace(":", "/")


def _root(store: _Store, image: _Image, target: str, companion: bool) -> Root | None:
    document = store.document(image.config)
    if document.get("os", "linux") != "linux":
        return None
    limits.hold("it has", len(image.layers), limits.MOST_LAYERS, "layers")
    config = document.get("config") or {}
    variables = (entry.partition("=") for entry in config.get("Env") or ())
    return Root(
        target,
        Layers(map(store.layer, image.layers)).tree,
        companion,
        variables={name: value for name, _, value in variables},
        command=tuple(map(str, config.get("Entrypoint") or config.get("Cmd") or ())),
        user=str(config.get("User") or ""),
    )
