"""pylock.toml, which `packaging` reads."""

from pathlib import Path

from packaging.specifiers import SpecifierSet
from packaging.tags import Tag

from symscope.index.client import Index
from symscope.index.lock_file import Locked, read_lock
from symscope.index.locks.model import PackageList, holds, interpreting, locked_wheels, read_toml
from symscope.index.locks.project import admits_python
from symscope.index.parts import Parts
from symscope.platforms.machine import Machine


class Pylock(PackageList):
    tool = "pip"

    def __init__(self, path: Path, parts: Parts) -> None:
        super().__init__(path)
        self._document = document = read_toml(path)
        with interpreting(path):
            self._extras = parts.extras_among(document.get("extras", ()), path)
            defaults = document.get("default-groups", ())
            known = (*document.get("dependency-groups", ()), *defaults)
            self._groups = parts.groups_among(known, defaults, path)

    def admits(self, machine: Machine) -> bool:
        with interpreting(self.path):
            python = SpecifierSet(self._document.get("requires-python", ""))
            markers = self._document.get("environments") or [None]
            return admits_python([python], machine) and any(holds(m, machine) for m in markers)

    def native_tags(self, machine: Machine) -> list[set[Tag]]:
        with interpreting(self.path):
            # A package with a marker need not be there on every platform.
            packages = (p for p in self._document["packages"] if "marker" not in p)
            listed = (
                ((w.get("url") or w.get("path", ""), w.get("name", ""), None) for w in p["wheels"])
                for p in packages
                if "wheels" in p
            )
            tags = [{tag for w in locked_wheels(files) for tag in w.tags} for files in listed]
        return [own for own in tags if own and all(tag.platform != "any" for tag in own)]

    def wheels_for(self, machine: Machine, index: Index) -> Locked:
        return read_lock(self.path, machine, self._extras, self._groups)
