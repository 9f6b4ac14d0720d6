"""What a source's Cargo files ask of Python and of Rust."""

import re
from contextlib import suppress
from typing import Any, NamedTuple

from packaging.version import Version

from symscope.commands.port.sources.limits import limits
from symscope.commands.port.sources.settings import Table, table
from symscope.commands.port.sources.source_line import SourceLine, line_with
from symscope.commands.port.sources.tree import SourceTree
from symscope.files.toml_files import parse_toml

_NOT_ITS_OWN = re.compile(r"(^|/)(vendor|third.party|include/cargo|examples?|tests?|benches|fuzz)/")
_LOCKED = re.compile(r'name = "pyo3(?:-ffi)?"\s+version = "(\d+[.]\d+[.]\d+)')
_NUMBER = re.compile(r"[=^~]?\s*(\d+[.]\d+)([.]\d+)?")


class Cargo(NamedTuple):
    pyo3: tuple[Version, SourceLine] | None
    rust: tuple[Version, SourceLine] | None  # the oldest that builds it, and what says so
    settings: str  # the text of every file in which a feature or a variable may be set

    @property
    def pyo3_limits(self) -> dict[str, Any]:
        rows = limits()["pyo3"].items()
        fitting = [row for since, row in rows if self.pyo3 and Version(since) <= self.pyo3[0]]
        return fitting[-1] if fitting else {}


def read_cargo(tree: SourceTree) -> Cargo | None:
    own = sorted((p for p in tree.paths if not _NOT_ITS_OWN.search(p)), key=lambda p: (len(p), p))
    manifests = {path: _parsed(tree, path) for path in own if path.endswith("Cargo.toml")}
    if not manifests:
        return None
    locks = (path for path in own if path.endswith("Cargo.lock"))
    locked = ((path, _LOCKED.search(tree.read(path) or "")) for path in locks)
    versions = [(Version(m[1]), line_with(tree, path, 'name = "pyo3')) for path, m in locked if m]
    oldest = []
    for path, manifest in manifests.items():
        for root in (manifest, table(manifest, "workspace")):
            versions += [(v, line_with(tree, path, "pyo3")) for v in _pyo3_of(root)]
            package = table(root, "package")
            stated = {
                "rust-version": package.get("rust-version"),
                "edition": limits()["rust-editions"].get(str(package.get("edition"))),
            }
            for key, value in stated.items():
                if isinstance(value, str) and _NUMBER.fullmatch(value) and value[0].isdigit():
                    oldest.append((Version(value), line_with(tree, path, key)))
    others = ("pyproject.toml", "setup.py", "setup.cfg", ".cargo/config.toml")
    settings = "".join(tree.read(path) or "" for path in (*manifests, *others))
    found = Cargo(next(iter(versions), None), None, settings)
    if found.pyo3 and "rust" in found.pyo3_limits:
        oldest.append((Version(found.pyo3_limits["rust"]), found.pyo3[1]))
    return found._replace(rust=max(oldest, key=lambda pair: pair[0], default=None))


def _parsed(tree: SourceTree, path: str) -> Table:
    with suppress(ValueError):  # Cargo would say what is wrong with it
        return parse_toml(tree.read(path) or "")
    return {}


def _pyo3_of(root: Table) -> list[Version]:
    """Without a lock, Cargo takes the newest patch release of the version that is named."""
    entries = (table(root, "dependencies").get(name) for name in ("pyo3", "pyo3-ffi"))
    texts = [str(e.get("version") if isinstance(e, dict) else e) for e in entries]
    found = ((text, _NUMBER.fullmatch(text)) for text in texts)
    return [Version(m[1] + (m[2] or "" if text[0] == "=" else ".99")) for text, m in found if m]
