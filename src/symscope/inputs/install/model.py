"""Everything that is installed together on one machine, with its binaries read."""

import os
import posixpath
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from functools import cache, cached_property

from symscope.binary.code.facts import CodeFacts, may_open_libraries
from symscope.binary.model import Image, Kind
from symscope.inputs.install.conda import Conda
from symscope.inputs.install.distribution import Distribution
from symscope.inputs.install.facts import FactKind, Reader, T
from symscope.inputs.install.files import DiskFile, File
from symscope.inputs.install.layout import Layout
from symscope.inputs.install.tree import host_path, is_within
from symscope.platforms.machine import Machine, Release
from symscope.platforms.processors import Processor, lacking
from symscope.platforms.suffixes import extension_suffixes

# Not worth opening. Should a loader ask for such a file, it is read all the same.
_SOURCE_SUFFIXES = frozenset(
    """py pyi pyc pyx pxd pxi h hh hpp hxx cuh inl inc c cc cpp cxx cu f f90 rs js mjs ts css html
    txt md rst json yaml yml toml xml csv cmake pc qml qm qmltypes png jpg svg gif ttf mo typed
    npy npz mat gz map""".split()
)
_NATIVE_NAME = re.compile(r"\.(so(\.\d+)*|dylib|dll|pyd)$", re.IGNORECASE)
MODULE_NAME = re.compile(r"\.(pyd|(abi3[\w-]*|cpython-[\w-]+|pypy[\w-]+)\.so)$")
_TEST_FOLDERS = frozenset("test tests testing testdata test_data testsuite fixtures".split())
_TEST_PROGRAM = re.compile(r"(test_\w+|\w+(_tests?|Tests?))(\.exe)?")
# What else goes by a library's name: a linker script, an archive, a link saved as text, or the
# `._` file in which macOS keeps a library's attributes.
_NOT_A_LIBRARY = re.compile(
    rb"\s*(/\*|INPUT|GROUP|OUTPUT_FORMAT)|!<arch>|\x00\x05\x16\x07|[\w./@+-]+\.(so|dylib)[\d.]*\Z"
)


@dataclass(frozen=True, eq=False)
class Binary:
    path: str
    file: File
    owner: Distribution | None  # None for the system's files
    images: tuple[Image, ...]
    error: str | None

    @property
    def leaf(self) -> str:
        return posixpath.basename(self.path)

    @cached_property
    def content_key(self) -> tuple[int, int]:
        """Equal for identical copies."""
        return self.file.size, self.file.checksum()


@dataclass(eq=False)
class Install:
    layout: Layout
    reader: Reader
    # The real interpreter, where there is one to read.
    interpreter: str | None = None
    # Why the environment's interpreter cannot start it, if that is so.
    interpreter_fault: str | None = None
    # Whether system libraries are read from the tree, instead of taken from the tags' promise.
    has_real_system: bool = False
    # An environment is all there is: what it lacks is missing, not merely left out.
    is_environment: bool = False
    # `--platform` named a release, which replaces every tag's own.
    has_fixed_floor: bool = False
    library_path: tuple[str, ...] = ()  # LD_LIBRARY_PATH or DYLD_LIBRARY_PATH
    # Binaries and package folders that were given as targets themselves.
    named_paths: tuple[str, ...] = ()
    # The installed packages that answered a requirement, in place of a download.
    stand_ins: tuple[str, ...] = ()
    # Whether each download is what the configured index gives for its name and version.
    downloads_by_name: bool = True
    # The image or root folder that it is in, as the user typed it.
    root: str | None = None
    # None on the architectures whose instructions are not read.
    processor: Processor | None = None
    # Whether to read a wheel's code along with its tables, which saves inflating it again.
    reads_code_ahead: bool = True
    _by_real_path: dict[str, Binary] = field(default_factory=dict)

    @property
    def machine(self) -> Machine:
        return self.layout.machine

    @cached_property
    def conda(self) -> Conda:
        return Conda(self.layout)

    @cached_property
    def _candidates(self) -> dict[str, File | None]:
        """The installed files that may be native code."""
        libraries = self.named_as_libraries
        paths = {p for p in self._not_source if p in libraries or not self._is_in_tests(p)}
        return {path: self.layout.tree.file(path) for path in sorted({*paths, *self.named_paths})}

    @cached_property
    def _not_source(self) -> list[str]:
        return [*filter(may_be_native, self.layout.owners)]

    @cached_property
    def named_as_libraries(self) -> frozenset[str]:
        return frozenset(filter(_NATIVE_NAME.search, self._not_source))

    @cached_property
    def binaries(self) -> dict[str, Binary]:
        """The installed files that are native code, or should be. A link shares its target's."""
        files = {path: file for path, file in self._candidates.items() if file}
        owners = {file: self.layout.owners.get(path) for path, file in files.items()}

        def ahead(file: File, images: tuple[Image, ...]) -> list[FactKind[CodeFacts]]:
            owner, image = owners[file], self._fitting(images)
            is_wanted = owner and image and (not owner.companion or may_open_libraries(image))
            return self._code_kinds if is_wanted and self.reads_code_ahead else []

        self.reader.read_all(files.values(), ahead)
        native = [p for p, f in files.items() if any(self.reader.read(f)) or _is_bad_copy(p, f)]
        found = {path: binary for path in native if (binary := self.binary_at(path))}
        return found | dict(self._dangling_modules(p for p in self._candidates if p not in files))

    @cached_property
    def with_test_programs(self) -> dict[str, Binary]:
        """`binaries`, and the programs among test data, which nothing loads."""
        rest = {p: self.layout.tree.file(p) for p in self._not_source if p not in self._candidates}
        native = (p for p, file in sorted(rest.items()) if file and any(self.reader.read(file)))
        return self.binaries | {path: found for path in native if (found := self.binary_at(path))}

    def _dangling_modules(self, paths: Iterable[str]) -> Iterator[tuple[str, Binary]]:
        """A library's dangling link matters only if it is needed, which the loaders report."""
        for path in filter(MODULE_NAME.search, paths):
            link = host_path(path)
            if os.path.islink(link) and not os.path.exists(link):
                error = f"it is a link to {os.readlink(link)}, which does not exist"
                yield path, Binary(path, DiskFile(link), self.layout.owners.get(path), (), error)

    def binary_at(self, path: str) -> Binary | None:
        """The file at a path, installed or not, read as a binary."""
        tree = self.layout.tree
        real_path = tree.real_path(path)
        if real_path not in self._by_real_path:
            file = tree.file(path)
            if file is None:
                return None
            images, error = self.reader.read(file)
            if not images and not error:
                error = "it is not an ELF, Mach-O or PE file" if file.size else "it is empty"
            owners = self.layout.owners
            spelt = tree.locate(path) or path
            # A link gives way to its target's own name, unless only the link is installed.
            name = real_path if real_path in owners else spelt
            self._by_real_path[real_path] = Binary(name, file, owners.get(name), images, error)
        return self._by_real_path[real_path]

    def ask(self, binary: Binary, kind: FactKind[T]) -> T | None:
        """A fact that the loader has no use for, such as what a binary's strings say."""
        return self.reader.ask(binary.file, kind)

    @cached_property
    def _code_kinds(self) -> list[FactKind[CodeFacts]]:
        from symscope.binary.code.read import code_without  # slow to import

        cpu = self.processor
        return [code_without(cpu.arch, lacking(cpu))] if cpu else []

    def code_of(self, binary: Binary) -> CodeFacts:
        """What a binary's instructions do on this machine's processor."""
        facts = (self.ask(binary, kind) for kind in self._code_kinds)
        return next(facts, CodeFacts()) or CodeFacts(unread="one of its tables is damaged")

    def image_of(self, binary: Binary) -> Image | None:
        """The slice that this machine would load."""
        return self._fitting(binary.images)

    def _fitting(self, images: Iterable[Image]) -> Image | None:
        platform = self.machine.platform
        for image in images:
            fits = image.format is platform.binary_format and image.arch == platform.arch
            if fits and image.kind is not Kind.INERT:
                return image
        return None

    @cached_property
    def by_owner(self) -> dict[Distribution, list[Binary]]:
        found = defaultdict(list)
        for binary in dict.fromkeys(self.binaries.values()):
            if binary.owner:
                found[binary.owner].append(binary)
        return dict(sorted(found.items(), key=lambda item: item[0].name))

    @cached_property
    def _by_leaf(self) -> dict[str, list[Binary]]:
        found = defaultdict(list)
        for path, binary in self.binaries.items():
            found[posixpath.basename(path).lower()].append(binary)
        return found

    def binaries_named(self, name: str) -> list[Binary]:
        """The installed binaries that a request for this library could have meant."""
        return self._by_leaf.get(name.rpartition("/")[2].lower(), [])

    @cached_property
    def _by_need(self) -> dict[str, list[Binary]]:
        found = defaultdict(list)
        for binary in dict.fromkeys(self.binaries.values()):
            for name in {need.name for image in binary.images for need in image.needs}:
                found[name].append(binary)
        return found

    def binaries_needing(self, name: str) -> list[Binary]:
        return self._by_need.get(name, [])

    def is_subject(self, binary: Binary) -> bool:
        """Whether the user asked about this file, as opposed to supplying it for context."""
        is_wanted = bool(binary.owner and not binary.owner.companion)
        return is_wanted or any(is_within(binary.path, path) for path in self.named_paths)

    @cached_property
    def asked_for(self) -> frozenset[Distribution]:
        """The targets, with each package whose folder was named."""
        layout = self.layout
        folders = tuple(f"{path}/" for path in self.named_paths if layout.tree.is_dir(path))
        named = (
            {o for path, o in layout.owners.items() if path.startswith(folders)} if folders else ()
        )
        return frozenset(d for d in layout.distributions.values() if d in named or not d.companion)

    def is_test_data(self, binary: Binary) -> bool:
        """Whether a file is a sample or a test program. An importable module is neither."""
        is_aside = binary.path not in self.named_paths and self._is_in_tests(binary.path)
        return is_aside and not self._is_importable(binary)

    def _is_importable(self, binary: Binary) -> bool:
        *folders, leaf = self.layout.display(binary.path).split("/")
        is_module = MODULE_NAME.search(leaf) or any(image.entry_points for image in binary.images)
        if not (is_module and all(map(str.isidentifier, folders))):
            return False
        # Outside a regular package, a module for another machine or Python is some test's input.
        is_in_package = f"{posixpath.dirname(binary.path)}/__init__.py" in self.layout.owners
        is_ours = "." + leaf.partition(".")[2] in extension_suffixes(self.machine)
        return is_in_package or (is_ours and self.image_of(binary) is not None)

    @cached_property
    def _is_in_tests(self) -> Callable[[str], bool]:
        return cache(self._has_a_tests_path)

    def _has_a_tests_path(self, path: str) -> bool:
        *folders, leaf = self.layout.display(path).split("/")
        if not _TEST_FOLDERS.isdisjoint(map(str.lower, folders)):
            return True
        # In a build tree or among the installed commands, such a program is meant to work.
        owner = self.layout.owners.get(path)
        is_packaged_test = owner and owner.metadata and _TEST_PROGRAM.fullmatch(leaf)
        return bool(is_packaged_test and not is_within(path, self.layout.scripts_dir))

    def floor_for(self, owner: Distribution | None) -> Release | None:
        """The oldest system release on which a distribution's files must work."""
        platform = self.machine.platform
        claim = None if self.has_fixed_floor or owner is None else owner.claim_on(platform)
        return claim.release if claim else platform.release


def may_be_native(path: str) -> bool:
    return path.rpartition(".")[2] not in _SOURCE_SUFFIXES


def _is_bad_copy(path: str, file: File) -> bool:
    """Whether a file that is no binary is named like one, with no innocent explanation."""
    return bool(_NATIVE_NAME.search(path)) and not _NOT_A_LIBRARY.match(file.read(256))
