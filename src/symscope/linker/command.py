"""A link command, free of any one linker's spelling."""

from dataclasses import dataclass, field
from enum import Enum, StrEnum, auto
from pathlib import Path


class Linker(StrEnum):
    GNU = "GNU ld"
    LLD = "ld.lld"
    APPLE = "Apple's ld"
    LLD_MACHO = "ld64.lld"
    MSVC = "link.exe"
    LLD_COFF = "lld-link"

    @property
    def is_apple(self) -> bool:
        return self in (Linker.APPLE, Linker.LLD_MACHO)

    @property
    def is_microsoft(self) -> bool:
        return self in (Linker.MSVC, Linker.LLD_COFF)


class Output(Enum):
    PROGRAM = auto()
    SHARED = auto()
    OBJECT = auto()


class Named(Enum):
    """How an input is named."""

    PATH = auto()
    LIBRARY = auto()  # -lfoo
    FRAMEWORK = auto()


@dataclass(frozen=True)
class Item:
    """One input on the line, with the options that are in force there."""

    name: str
    named: Named = Named.PATH
    whole: bool = False
    as_needed: bool = False
    static_only: bool = False
    hidden: bool = False
    is_host: bool = False  # the program that will load a bundle
    optional: bool = False  # asked for by an object, and perhaps only the system's
    group: int | None = None


@dataclass
class Command:
    folder: Path
    linker: Linker
    output: str | None = None
    kind: Output = Output.PROGRAM
    arch: str | None = None
    all_arches: list[str] = field(default_factory=list)  # several in a universal link
    items: list[Item] = field(default_factory=list)
    search_folders: list[str] = field(default_factory=list)
    framework_folders: list[str] = field(default_factory=list)
    sysroot: str | None = None
    triplet: str | None = None
    import_library: str | None = None
    # What a compiler driver adds: "c", "c++", "fortran", "openmp", "gpu" or "mpi".
    runtimes: set[str] = field(default_factory=set)
    skipped_libraries: set[str] = field(default_factory=set)  # "*" for every default one
    uncompiled: list[str] = field(default_factory=list)  # source files on the line
    target: str | None = None  # its name in the build system
    os: str | None = None  # for Apple's linkers, such as "macOS" or "iOS"
    is_classic: bool = False  # known to be ld64, and not the linker of Xcode 15 and later
    refused_options: list[str] = field(default_factory=list)
    entry: bytes | None = None  # of an Apple program

    required: list[bytes] = field(default_factory=list)  # as if an object referred to them
    wanted: list[bytes] = field(default_factory=list)  # the same, but they may stay undefined
    provided: set[bytes] = field(default_factory=set)  # defined by an option or a script
    wrapped: set[bytes] = field(default_factory=set)
    may_be_undefined: set[bytes] = field(default_factory=set)
    allows_undefined: bool | None = None  # None for the linker's default
    allows_duplicates: bool = False
    drops_unused_code: bool = False
    allows_dead_duplicates: bool = False
    exports_all: bool = False  # a program, as a shared library does anyway
    loads_all: bool = False
    loads_objc: bool = False
    is_pie: bool = False
    binds_locally: bool = False  # -Bsymbolic
    binds_functions_locally: bool = False

    # Files and patterns that decide what is exported.
    version_scripts: list[str] = field(default_factory=list)
    def_files: list[str] = field(default_factory=list)
    export_lists: list[str] = field(default_factory=list)
    unexport_lists: list[str] = field(default_factory=list)
    exported: list[str] = field(default_factory=list)
    unexported: list[str] = field(default_factory=list)
    hidden_archives: set[str] = field(default_factory=set)  # file names, or "ALL"

    def path_of(self, name: str) -> Path:
        return self.folder / (name.replace("\\", "/") if self.linker.is_microsoft else name)

    def reads(self, file: Path) -> bool:
        named = (self.path_of(item.name) for item in self.items)
        return any(path.name == file.name and path.resolve() == file.resolve() for path in named)
