"""Finding and reading the inputs of a command."""

import os
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache, cached_property
from pathlib import Path
from typing import NamedTuple

from symscope.binary.linkable import ObjectFile
from symscope.binary.model import Format
from symscope.binary.source import MalformedBinary
from symscope.linker import system
from symscope.linker.command import Command, Item, Linker, Named
from symscope.linker.dialects.microsoft import library_key
from symscope.linker.export_lists import ExportLists
from symscope.linker.files import Files, Script, SharedLibrary, StaticLibrary
from symscope.linker.scripts import read_script

_DEEPEST_SCRIPT = 8
_MOST_INDIRECT = 1000  # inputs of the scripts within one, which may name each other many times
_MOST_REPEATED = 20_000  # inputs of scripts that are named again, as libm.so's two are by each -lm
_SAMPLED = 9


@dataclass(frozen=True, eq=False)
class Input:
    name: str  # as on the command line, or where `-l` found it
    path: Path
    item: Item
    content: ObjectFile | StaticLibrary | SharedLibrary
    is_system: bool = False

    @property
    def machine(self) -> tuple[Format | None, str | None]:
        content = self.content
        if isinstance(content, SharedLibrary):
            return content.image.format, content.image.arch
        sample = content.sample if isinstance(content, StaticLibrary) else content
        return (sample.format, sample.arch) if sample else (None, None)


class Absent(NamedTuple):
    """An input that could not be read, and so may define anything."""

    name: str
    is_system: bool
    error: str | None = None


class Line:
    """A command's inputs. More join it when objects ask for libraries."""

    def __init__(self, command: Command, files: Files) -> None:
        self.command = command
        self.export_lists = ExportLists(command)
        self._files = files
        self.absent: list[Absent] = []
        self.foreign: list[Input] = []  # for another machine
        self.ignored: list[Input] = []  # archives in a format that Apple's linker doesn't read
        self.runtimes = set(command.runtimes)
        self.provided = set(command.provided)
        self._groups = -1
        self._indirect = 0
        self._read_script = cache(read_script)
        self._scripts_met: set[str] = set()
        self._repeated = 0
        self._nowhere: set[Item] = set()  # a search in vain tries dozens of paths
        self._asked_for: set[str] = set()
        self.format, self.arch = self._machine()
        self.inputs = [found for item in command.items for found in self._resolve(item)]

    def ask_for(self, option: str) -> list[Input]:
        """A library that an object names: `/DEFAULTLIB:x`, `-lx` or `-framework x`."""
        key, skipped = library_key(option), self.command.skipped_libraries
        if key in self._asked_for or key in skipped or "*" in skipped:
            return []
        self._asked_for.add(key)
        item = Item(option, optional=True)
        if option.startswith("-"):
            named = Named.FRAMEWORK if " " in option else Named.LIBRARY
            item = Item(option.partition(" ")[2] or option[2:], named, optional=True)
        known = {found.path for found in self.inputs}
        return [found for found in self._resolve(item) if found.path not in known]

    def _machine(self) -> tuple[Format | None, str | None]:
        """The link's format and architecture: the command's, else its first objects' commonest."""
        command = self.command
        names = [item.name for item in command.items if item.named is Named.PATH]
        names.sort(key=lambda name: not name.endswith((".o", ".obj")))
        seen: Counter[tuple[bool, Format | None, str | None]] = Counter()
        for name in names[:_SAMPLED]:
            with suppress(MalformedBinary, OSError):
                content = self._files.read(command.path_of(name), command.arch)
                if not isinstance(content, Script):
                    found, arch = Input(name, Path(), Item(name), content).machine
                    seen[isinstance(content, ObjectFile), found, arch] += bool(arch)
        _, found, arch = max(+seen, key=lambda key: (key[0], seen[key]), default=(0, None, None))
        if command.linker.is_apple or command.linker.is_microsoft:
            found = Format.MACHO if command.linker.is_apple else Format.PE
        return found, command.arch or arch

    def _resolve(self, item: Item, depth: int = 0) -> Iterator[Input]:
        wrong = None
        for name, path, is_system in () if item in self._nowhere else self._candidates(item):
            try:
                content = self._files.read(path, self.arch)
                if isinstance(content, Script):
                    yield from self._from_script(item, name, content, is_system, depth)
                    return
                found = Input(name, path, item, content, is_system)
                fits = self._fits(found)
            except (MalformedBinary, OSError) as error:
                self.absent.append(Absent(name, False, str(error)))
                return
            if fits and self._is_ignored(content):
                self.ignored.append(found)
                return
            if fits:
                if isinstance(content, SharedLibrary) and content.is_open_ended:
                    self.absent.append(Absent(f"what {name} re-exports", is_system))
                yield found
                return
            wrong = wrong or (None if is_system else found)  # a search passes over such a file
        if wrong:
            self.foreign.append(wrong)
        else:
            self._nowhere.add(item)
            self._note_absent(item)

    def _fits(self, found: Input) -> bool:
        binary_format, arch = found.machine
        is_format = binary_format is None or self.format in (None, binary_format)
        return is_format and (arch is None or self.arch in (None, arch))

    def _is_ignored(self, content: object) -> bool:
        is_gnu = isinstance(content, StaticLibrary) and (content.is_thin or content.has_gnu_tables)
        return is_gnu and self.command.linker is Linker.APPLE

    def _note_absent(self, item: Item) -> None:
        runtime = system.runtime_of(item.name) if item.named is Named.LIBRARY else None
        if runtime and self.format is not Format.PE:
            self.runtimes |= {"c", runtime}
            return
        is_windows = self.format is Format.PE and system.is_windows_library(library_key(item.name))
        is_apple = item.named is Named.FRAMEWORK or (item.optional and self.format is Format.MACHO)
        flag = {Named.LIBRARY: "-l", Named.FRAMEWORK: "-framework "}.get(item.named, "")
        self.absent.append(Absent(flag + item.name, is_windows or is_apple or bool(runtime)))

    def _from_script(
        self, item: Item, name: str, script: Script, is_system: bool, depth: int
    ) -> Iterator[Input]:
        read = self._read_script(script.text)
        if read is None:
            raise MalformedBinary("it is no object, archive, library or linker script")
        if script.text in self._scripts_met:
            self._repeated += len(read.inputs)
            if self._repeated > _MOST_REPEATED:
                raise MalformedBinary("linker scripts are named absurdly often")
        self._scripts_met.add(script.text)
        self._indirect = self._indirect + 1 + len(read.inputs) if depth else 0
        if depth >= _DEEPEST_SCRIPT or self._indirect > _MOST_INDIRECT:
            raise MalformedBinary("linker scripts include one another without end")
        self.provided |= read.provided
        self._groups -= 1
        for entry, is_grouped, as_needed in read.inputs:
            inner = replace(
                item,
                name=entry.removeprefix("-l"),
                named=Named.LIBRARY if entry.startswith("-l") else Named.PATH,
                as_needed=item.as_needed or as_needed,
                group=item.group or (self._groups if is_grouped else None),
            )
            if inner.named is Named.PATH:
                root = self.command.sysroot or ""
                places = (
                    root + entry if entry.startswith("/") else entry,
                    f"{os.path.dirname(name)}/{entry}",
                )
                near = next((p for p in places if os.path.isfile(self.command.path_of(p))), None)
                inner = (
                    replace(inner, name=near)
                    if near
                    else replace(inner, name=f":{entry}", named=Named.LIBRARY)
                )
            for found in self._resolve(inner, depth + 1):
                yield replace(found, is_system=found.is_system or is_system)
            if self._indirect > _MOST_INDIRECT:
                break

    @cached_property
    def _folders(self) -> list[tuple[str, bool]]:
        """Each folder that is searched, and whether it is the system's."""
        root = self.command.sysroot or ""
        own = [
            root + folder[1:] if folder[:1] == "=" else folder
            for folder in self.command.search_folders
        ]
        defaults = system.default_folders(self.command, self.format, self.arch)
        return [*((folder, False) for folder in own), *((str(folder), True) for folder in defaults)]

    def _candidates(self, item: Item) -> Iterator[tuple[str, Path, bool]]:
        command = self.command
        if item.named is Named.PATH and not command.linker.is_microsoft:
            places = [(item.name, False)]
        elif item.named is Named.PATH:
            name = item.name if os.path.splitext(item.name)[1] else f"{item.name}.lib"
            places = [(name, False), *((f"{f}/{name}", own) for f, own in self._folders)]
        elif item.named is Named.FRAMEWORK:
            sdk = (
                [(f"{command.sysroot}/System/Library/Frameworks", True)] if command.sysroot else []
            )
            folders = [*((folder, False) for folder in command.framework_folders), *sdk]
            inner = f"{item.name}.framework/{item.name}"
            places = [(f"{f}/{inner}{end}", own) for f, own in folders for end in (".tbd", "")]
        else:
            leaves = self._file_names(item)
            places = [
                (f"{f.rstrip('/')}/{leaf}", own) for f, own in self._folders for leaf in leaves
            ]
        for name, is_system in places:
            path = command.path_of(name)
            if os.path.isfile(path) or (
                command.linker.is_microsoft and os.path.isfile(path := _in_any_case(path))
            ):
                yield name, path, is_system

    def _file_names(self, item: Item) -> list[str]:
        if item.name.startswith(":"):
            return [item.name[1:]]
        if self.command.linker.is_apple:
            forms = ["lib{}.tbd", "lib{}.dylib", "lib{}.so", "lib{}.a"]
        elif self.format is Format.PE:
            forms = ["lib{}.dll.a", "{}.dll.a", "lib{}.a", "{}.lib", "lib{}.dll", "{}.dll"]
        else:
            forms = ["lib{}.so", "lib{}.a"]
        return [form.format(item.name) for form in (["lib{}.a"] if item.static_only else forms)]


def _in_any_case(path: Path) -> Path:
    with suppress(OSError, ValueError):
        return next((p for p in path.parent.iterdir() if p.name.lower() == path.name.lower()), path)
    return path
