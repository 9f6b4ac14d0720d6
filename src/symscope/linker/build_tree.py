"""The link commands of a build folder, and the objects that lie in it."""

import os
import re
from collections import defaultdict
from collections.abc import Collection, Iterator
from contextlib import suppress
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from symscope.binary.linkable import STATIC_SUFFIXES, ObjectFile
from symscope.binary.source import MalformedBinary
from symscope.errors import InputError
from symscope.linker import ninja
from symscope.linker.build_output import BuildOutput, Compilation
from symscope.linker.command import Command, Output
from symscope.linker.dialects.parse import parse
from symscope.linker.dialects.words import read_text, split_posix, split_windows
from symscope.linker.files import Files, StaticLibrary

_CMAKE_RULE = re.compile(r"\w+?_LINKER__(.+)_\w*")
# CMake's and Meson's rules for programs and shared libraries.
_LINK_RULE = re.compile(r"\w+?_(EXECUTABLE|SHARED_LIBRARY|MODULE_LIBRARY)_LINKER|[a-z]+_LINKER")
_WINDOWS_LINE = re.compile(r"\.exe\b|\w\\\w[^\s\\]*\.(obj|lib)\b", re.IGNORECASE)
_CMD = re.compile(r'\s*\S*cmd(?:\.exe)? /[Cc] "(.*)"\s*', re.DOTALL)
_SKIPPED_FOLDERS = re.compile(r"\.(git|hg|venv|tox)|node_modules|CMake(Tmp|Scratch)|CompilerId\w+")
# Bounds the search for hints, as a command may be checked from anywhere, even a home folder.
_MOST_FOLDERS = 20_000


class Definer(NamedTuple):
    name: str  # relative to the tree, and as `libx.a(y.o)` for a member
    path: Path
    object: ObjectFile


def commands_in(line: str, folder: Path) -> Iterator[Command]:
    """The links among the steps of a shell line."""
    if wrapped := _CMD.fullmatch(line):
        line = wrapped[1]
    words = split_windows(line) if _WINDOWS_LINE.search(line) else split_posix(line)
    step: list[str] = []
    for word in [*words, "&&"]:
        if word not in ("&&", ";", "||", "|"):
            step.append(word)
            continue
        if step[:1] == ["cd"]:
            moved = folder / step[-1]
            folder = moved if os.path.isdir(moved) else folder
        elif (command := parse(step, folder)) and command.items:
            yield command
        step = []


class BuildTree:
    """A build folder and its links. For a single command, it is only a folder to look through."""

    def __init__(self, folder: Path, files: Files) -> None:
        self.folder = folder
        self._files = files
        # The build system's name for each file that it makes.
        self.targets: dict[Path, str] = {}
        self.commands: list[Command] = []
        self._makers: dict[Path, Command] = {}
        self.unreadable: list[str] = []
        self.compilations: list[Compilation] = []  # only where they were printed
        # What the build system links with a program that `parse` does not know.
        self.unrecognised: list[str] = []

    def read_commands(self, source: Path | None = None) -> None:
        """In place of a folder there may be a build's output. `source` is then where it ran."""
        if self.folder.is_file():
            output = BuildOutput(self.folder, source)
            self.folder, self.compilations = output.folder.absolute(), output.compilations
            for line in output.lines:
                self._add([line], self.folder, None, [])
        elif (self.folder / "build.ninja").is_file():
            for edge in ninja.edges(self.folder):
                named = _CMAKE_RULE.fullmatch(edge.rule)
                # CMake writes a character that Ninja forbids in a name as a dot and hex digits.
                target = named and re.sub(
                    r"\.([0-9a-f]{2})", lambda m: chr(int(m[1], 16)), named[1]
                )
                is_known = self._add([edge.command], self.folder, target, edge.outputs)
                if not is_known and _LINK_RULE.match(edge.rule):
                    self.unrecognised += edge.outputs[:1]
        elif (self.folder / "CMakeCache.txt").is_file() and (scripts := self._link_scripts()):
            for script in scripts:
                lines = read_text(script).splitlines()
                outputs = [
                    found[1] for line in lines if (found := re.search(r' qc "?([^"\s]+)', line))
                ]
                is_known = self._add(lines, script.parents[2], script.parent.stem, outputs)
                if not is_known and not outputs and any(" -o " in line for line in lines):
                    self.unrecognised.append(script.parent.stem)
        else:
            raise InputError(
                f"{self.folder}: no build.ninja here, and no link.txt of CMake's Makefiles. Give "
                "the top of a configured build folder, the saved output of a verbose setuptools "
                "build, or a link command after --"
            )

    def _link_scripts(self) -> list[Path]:
        return [path for path in self._walk(most=None) if path.match("CMakeFiles/*.dir/link.txt")]

    def _add(self, lines: list[str], folder: Path, target: str | None, outputs: list[str]) -> bool:
        """Record the links among a step's lines. False if there seems to be none."""
        try:
            commands = [command for line in lines for command in commands_in(line, folder)]
        except InputError as error:
            self.unreadable.append(str(error))
            return True
        made = [folder / output.replace("\\", "/") for output in outputs]
        for command in commands:
            command.target = target
            own = [
                command.path_of(name) for name in (command.output, command.import_library) if name
            ]
            self._makers |= dict.fromkeys(map(Path.resolve, own), command)
            made += own
        self.commands += commands
        if target:
            self.targets |= dict.fromkeys(map(Path.resolve, made), target)
        return bool(commands)

    def maker_of(self, library: Path) -> Command | None:
        return self._makers.get(library.resolve())

    def user_of(self, file: Path) -> Command | None:
        """The link of a library that has this object or archive on its line."""
        libraries = (command for command in self.commands if command.kind is Output.SHARED)
        return next((command for command in libraries if command.reads(file)), None)

    def relative(self, path: Path) -> str:
        path, top = Path(os.path.abspath(path)), os.path.abspath(self.folder)
        return (path.relative_to(top) if path.is_relative_to(top) else path).as_posix()

    @cached_property
    def source_folder(self) -> Path:
        with suppress(InputError):
            cache = read_text(self.folder / "CMakeCache.txt")
            if home := re.search(r"^CMAKE_HOME_DIRECTORY:\w+=(.*?)\r?$", cache, re.MULTILINE):
                return Path(home[1])
        return self.folder

    def _walk(self, top: Path | None = None, most: int | None = _MOST_FOLDERS) -> Iterator[Path]:
        for folder, inner, names in islice(os.walk(top or self.folder), most):
            inner[:] = sorted(name for name in inner if not _SKIPPED_FOLDERS.fullmatch(name))
            yield from (Path(folder, name) for name in sorted(names))

    @cached_property
    def sources(self) -> list[Path]:
        """The C and C++ files of the tree.

        Headers come first, as declarations are sought in them.
        """
        found = dict.fromkeys([*self._walk(self.source_folder), *self.files])
        ends = (".h", ".hpp", ".hh", ".hxx", ".cuh", ".c", ".cc", ".cpp", ".cxx", ".cu")
        return sorted(
            (p for p in found if p.suffix in ends), key=lambda p: ends.index(p.suffix) > 4
        )

    @cached_property
    def files(self) -> list[Path]:
        return list(self._walk())

    def definers(self, names: Collection[bytes], arch: str | None) -> dict[bytes, list[Definer]]:
        """The objects and archive members in the tree that define these names."""
        found = defaultdict(list)
        for path in [p for p in self.files if p.suffix in STATIC_SUFFIXES] if names else ():
            # This only adds a hint, so a damaged file that no link reads is passed over.
            with suppress(MalformedBinary, OSError):
                content = self._files.read(path, arch)
                if isinstance(content, ObjectFile) and arch in (content.arch, None):
                    for name in content.defined.keys() & names:
                        found[name].append(Definer(self.relative(path), path, content))
                elif isinstance(content, StaticLibrary):
                    for name in content.definers.keys() & names:
                        position = content.definers[name]
                        title = f"{self.relative(path)}({content.members[position].name})"
                        if not arch or content.object(position).arch in (arch, None):
                            found[name].append(Definer(title, path, content.object(position)))
        return dict(found)
