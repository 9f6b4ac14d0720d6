"""What a static linker reads: relocatable objects, and archives of them."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Final, NamedTuple

from symscope.binary.model import Format

STATIC_SUFFIXES = (".a", ".lib", ".o", ".obj")


class Linkage:
    """Bits that describe a symbol of an object."""

    WEAK: Final = 1
    COMMON: Final = 2
    SHAREABLE: Final = 4  # in a COMDAT, so a second definition is dropped in silence
    HIDDEN: Final = 8
    PROTECTED: Final = 16
    FUNCTION: Final = 32
    MAY_BE_HIDDEN: Final = 64  # Mach-O's weak definition whose address nobody compares
    VAGUE: Final = WEAK | COMMON | SHAREABLE


class Directives(NamedTuple):
    """Options that an object hands to the linker."""

    exports: tuple[bytes, ...] = ()
    libraries: tuple[str, ...] = ()
    includes: tuple[bytes, ...] = ()
    alternates: tuple[tuple[bytes, bytes], ...] = ()  # a name, and what stands in if it is absent


class Reachability(NamedTuple):
    """The graph that a linker walks to drop unused sections, or on Mach-O the atoms within them."""

    section_of: Mapping[bytes, int]
    sections_used: Mapping[int, set[int]]
    names_used: Mapping[int, set[bytes]]
    always_kept: Sequence[int]
    # Of a Mach-O object that is not divided at its symbols. Apple's linker keeps them all.
    undivided: Sequence[int] = ()


class Naming(NamedTuple):
    """An object's names as it spells them, symbol versions included."""

    defined: Sequence[bytes]
    undefined: Sequence[bytes]
    sections: Sequence[bytes] = ()
    # The signature of each of ELF's COMDAT groups, and the global symbols in it.
    groups: Sequence[tuple[bytes, Sequence[bytes]]] = ()


@dataclass(eq=False, slots=True)
class ObjectFile:
    """Names are in the order of the symbol table, which decides what some linkers take."""

    format: Format | None  # None for LTO bitcode
    arch: str | None
    defined: dict[bytes, int] = field(default_factory=dict)  # to `Linkage` bits
    undefined: dict[bytes, int] = field(default_factory=dict)
    common_sizes: dict[bytes, int] = field(default_factory=dict)
    # Names that code reaches at a fixed distance, so that they must be in the same image.
    direct: dict[bytes, str] = field(default_factory=dict)  # to the relocation's name
    # A relocation that fits no shared library, and what it refers to.
    fixed_address: tuple[str, bytes] | None = None
    directives: Directives = field(default=Directives())
    dll: str | None = None  # of an import library's member
    os: str | None = None  # on Mach-O, such as "macOS" or "iOS"
    has_objc: bool = False
    is_lto: bool = False  # its code is not generated yet, so only an archive's index tells of it
    reachability: Callable[[], Reachability] | None = None  # costly, and seldom needed


class Member(NamedTuple):
    name: str
    offset: int  # of its content; in a thin archive, the content is the file of that name
    size: int


@dataclass(frozen=True, eq=False)
class Archive:
    members: Sequence[Member]
    # Each name with the position in `members` of a member that defines it. None without an index.
    index: Sequence[tuple[bytes, int]] | None
    is_thin: bool = False
    has_gnu_tables: bool = False  # the members `/` and `//`, which BSD's format lacks
