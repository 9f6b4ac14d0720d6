"""The lists of dependencies that Rust and Go toolchains leave in a binary."""

import json
import re
import zlib
from collections.abc import Iterator
from urllib.parse import quote

from symscope.binary.contents import Contents
from symscope.binary.model import text
from symscope.binary.source import MalformedBinary
from symscope.components.crates import unlinked
from symscope.components.entries import Component

_LARGEST_LIST = 8 << 20
_CRATE_PATH = re.compile(
    rb"registry[/\\]src[/\\][\w.-]+[/\\]([\w-]+?)-(\d+\.\d+\.\d+[\w.+-]*)[/\\]"
)
_GO_MODULE = re.compile(rb"\ndep\t(\S+)\t(v\S+)")

# A package, its version, and how we know.
Listed = tuple[Component, str, str]


def dependencies(contents: Contents, strings: bytes) -> Iterator[Listed]:
    in_paths = sorted(set(_CRATE_PATH.findall(strings)))
    if contents.cargo_data:
        yield from _audited_crates(contents.cargo_data, {text(name) for name, _ in in_paths})
    else:
        for name, version in in_paths:
            yield _package("cargo", text(name)), text(version), "a source path of the crate"
    for name, version in sorted(set(_GO_MODULE.findall(strings))):
        yield _package("golang", text(name)), text(version), "Go's build information"


def _audited_crates(data: bytes, seen: set[str]) -> list[Listed]:
    """`seen` are the crates that left a trace in the binary."""
    try:
        packages = json.loads(zlib.decompressobj().decompress(data, _LARGEST_LIST))["packages"]
        names = {number: str(crate["name"]) for number, crate in enumerate(packages)}
        needs = {number: crate.get("dependencies", ()) for number, crate in enumerate(packages)}
        absent = {number for number in unlinked(names, needs) if names[number] not in seen}
        return [
            (_package("cargo", str(crate["name"])), str(crate["version"]), "cargo-auditable's list")
            for number, crate in enumerate(packages)
            # A build dependency is not linked, and a local crate is the project's own.
            if crate.get("kind") != "build"
            and crate.get("source") != "local"
            and not crate.get("root")
            and number not in absent
        ]
    except (zlib.error, ValueError, KeyError, TypeError, AttributeError, RecursionError):
        raise MalformedBinary("cargo-auditable's list of crates is damaged") from None


def _package(kind: str, name: str) -> Component:
    return Component(name, purl=f"pkg:{kind}/{quote(name)}")
