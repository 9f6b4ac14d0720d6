"""What the sources add: the vendored folders that were compiled in, and their licence files."""

import os
import re
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from functools import cache, cached_property
from pathlib import Path

from symscope.binary.names import library_stem
from symscope.commands.licenses import spdx
from symscope.commands.licenses.headers import absolute, sources_by_object
from symscope.commands.licenses.inventory import Inventory
from symscope.commands.licenses.notices import Notice, covering, is_about, library_of_folder
from symscope.commands.licenses.origins.package import LICENSE_FILE, license_files
from symscope.commands.licenses.texts import Text
from symscope.components.entries import Component, name_key
from symscope.errors import InputError
from symscope.linker.build_tree import BuildTree
from symscope.linker.command import Output
from symscope.linker.files import Files, StaticLibrary
from symscope.linker.link import Link

_CREDIT = re.compile(r"copyright|©|\(c\)|developed (at|by)")


class Sources:
    """`machine_roots` are where packages are installed. Without any, only the wheel is read."""

    def __init__(
        self, source: Path | None, build: Path | None, machine_roots: Sequence[Path] = ()
    ) -> None:
        self.machine_roots = machine_roots
        if source and not source.is_dir():
            raise InputError(f"--source {source}: no such folder")
        if build and not build.exists():
            raise InputError(f"--build-dir {build}: no such folder")
        self._files = Files()
        self._tree = BuildTree(absolute(build), self._files) if build else None
        if self._tree:
            self._tree.read_commands(source)
        # The build folder holds sources too: those that the build downloads.
        built = [source or self._tree.source_folder, self._tree.folder] if self._tree else [source]
        self.roots = list(dict.fromkeys(absolute(folder) for folder in built if folder))
        self._texts_in = cache(license_files)
        self.text_of = cache(_text_of)

    def relative(self, path: Path) -> str:
        root = next(root for root in self.roots if path.is_relative_to(root))
        return path.relative_to(root).as_posix()

    def add_to(self, inventory: Inventory, binaries: Collection[str]) -> None:
        """Adds each folder with a licence file whose code the build linked into the binaries."""
        for folder, (output, example) in self._compiled_in(inventory, binaries).items():
            texts = self._texts_in(folder)
            name = library_of_folder(folder.name)
            guesses = (spdx.guess(self.text_of(path).plain) for path in texts)
            component = (
                inventory.known(name)
                or self._recognised_already(inventory, output, texts[0])
                or Component(name, license=next(filter(None, guesses), None))
            )
            reason = f"built from {self.relative(example)}"
            inventory.add(component, None, output, [reason]).source_texts = texts

    def _recognised_already(
        self, inventory: Inventory, binary: str, text: Path
    ) -> Component | None:
        """A project may call a library's folder what it likes, but the licence names its holder."""
        notice = Notice("/", self.text_of(text))
        within = (found.component for found in inventory.embedded if binary in found.files)
        named = [component for component in within if is_about(component, notice)]
        return named[0] if len(named) == 1 and named[0].holders else None

    def find_texts(self, inventory: Inventory, shipped: Sequence[Notice]) -> None:
        """Gives each component the licence files of the first folder that really holds its text.

        That is the folder it was built from, or else the shallowest one of its name.
        """
        embedded = inventory.embedded
        folders = self._licensed_folders if embedded else {}
        for found in embedded:
            named = (f for key in sorted(found.component.spellings) for f in folders.get(key, ()))
            choices = [found.source_texts] if found.source_texts else []
            choices = choices or [*map(self._texts_in, sorted(named, key=lambda f: len(f.parts)))]
            usable = (self._usable(found.component, files, shipped) for files in choices)
            found.source_texts = next(filter(None, usable), [])

    def _usable(
        self, component: Component, files: Sequence[Path], shipped: Sequence[Notice]
    ) -> list[Path]:
        """Those of a folder's files that are worth shipping, with the licence's text first.

        There are none unless they would settle what the package owes.
        """
        own = {Notice(f"/{self.relative(path)}", self.text_of(path)): path for path in files}
        notices = [*own, *shipped]
        best = covering(component, notices, self.text_of(files[0]).plain)
        if best not in own:
            return []
        worthy = (p for n, p in own.items() if n.content.has_terms or _CREDIT.search(n.text))
        return list(dict.fromkeys([own[best], *worthy]))

    @cached_property
    def _licensed_folders(self) -> dict[str, list[Path]]:
        found = defaultdict(list)
        for root in self.roots:
            for folder, inner, names in os.walk(root):
                inner[:] = sorted(name for name in inner if not name.startswith("."))
                if Path(folder) != root and any(map(LICENSE_FILE.match, names)):
                    key = name_key(library_of_folder(Path(folder).name))
                    found[key].append(Path(folder))
        return found

    def _compiled_in(
        self, inventory: Inventory, binaries: Collection[str]
    ) -> dict[Path, tuple[str, Path]]:
        """Each folder with a licence of its own, a binary that has its code, and one such file."""
        found: dict[Path, tuple[str, Path]] = {}
        home_of = cache(self._licensed_home)
        for output, source in self._linked_sources(inventory, binaries):
            if home := home_of(source.parent):
                found.setdefault(home, (output, source))
        return found

    def _licensed_home(self, folder: Path) -> Path | None:
        for place in (folder, *folder.parents):
            if place in self.roots or not any(map(place.is_relative_to, self.roots)):
                return None
            if self._texts_in(place):
                return place
        return None

    def _linked_sources(
        self, inventory: Inventory, binaries: Collection[str]
    ) -> Iterator[tuple[str, Path]]:
        if self._tree is None:
            return
        sources = sources_by_object(self._tree)
        if not sources:
            raise InputError(
                f"--build-dir {self._tree.folder}: it has no header lists; build it first"
            )
        by_name = defaultdict(list)
        for path in sources:
            by_name[path.name].append(path)
        shipped = {library_stem(name): name for name in binaries}
        commands = self._tree.commands
        # Tests and tools are linked too. If packaging renamed every output, the libraries count.
        own = [c for c in commands if library_stem(c.path_of(c.output or "").name) in shipped]
        for command in own or [c for c in commands if c.kind is Output.SHARED]:
            output = shipped.get(library_stem(command.path_of(command.output or "").name), "")
            for unit in Link(command, self._files).table.units:
                content = unit.input.content
                objects = [absolute(unit.input.path)]
                if isinstance(content, StaticLibrary) and unit.member is not None:
                    name, _, size = content.members[unit.member]
                    named = by_name[re.split(r"[/\\]", name)[-1]]
                    objects = [p for p in named if p.is_file() and 0 <= size - p.stat().st_size < 8]
                    # An archive that was built elsewhere is itself the only source that we see.
                    if not objects:
                        yield output, absolute(unit.input.path)
                for path in objects:
                    yield from ((output, source) for source in sorted(sources.get(path, ())))
                    if path not in sources and path.is_relative_to(self._tree.folder):
                        inventory.unread[self.relative(path)] = "an object with no list of sources"


def _text_of(path: Path) -> Text:
    try:
        return Text(path.read_bytes())
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from error
