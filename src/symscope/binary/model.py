"""What a loadable file says about itself, in terms common to ELF, Mach-O and PE.

Symbol names stay bytes and come in sets, so that binding is set arithmetic.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from functools import cached_property
from typing import Final, NamedTuple

SMALLEST_PAGE: Final = 4096
# The architecture of an ELF library whose header names none, as a broken `strip` leaves it.
NO_MACHINE: Final = "no machine"
MODULE_ENTRY_PREFIXES: Final = (
    b"PyInit_",
    b"PyInitU_",
    b"PyModExport_",
    b"PyModExportU_",
    b"HPyInit_",
)


class Format(StrEnum):
    ELF = "ELF"
    MACHO = "Mach-O"
    PE = "PE"


class Kind(StrEnum):
    LIBRARY = "library"
    BUNDLE = "bundle"  # can be opened, but not depended on
    EXECUTABLE = "executable"
    INERT = "inert"  # never loaded as host code: GPU kernels, debug companions, objects, .NET


class HeaderFault(StrEnum):
    """Why dyld refuses a Mach-O header."""

    COMMANDS = "commands"
    NO_UUID = "uuid"
    NO_LIBRARY = "no-library"
    PERMISSIONS = "permissions"
    SEGMENTS = "segments"


class Trait:
    """Bits that describe a definition. Plain integers, because there is one value a symbol."""

    WEAK: Final = 1
    UNIQUE: Final = 2
    PROTECTED: Final = 4
    DATA: Final = 8
    MUTABLE: Final = 16
    TLS: Final = 32
    IFUNC: Final = 64
    # An executable's undefined function whose PLT slot stands for its address.
    ADDRESS_ONLY: Final = 128
    ZEROED: Final = 256  # data with no initial value in the file
    VAGUE: Final = WEAK | UNIQUE


class Lookup(StrEnum):
    """Where the loader looks for a reference."""

    SCOPE = "scope"  # in every visible image, in order
    LIBRARY = "library"  # in one named dependency
    SELF = "self"
    EXECUTABLE = "executable"
    COALESCE = "coalesce"  # among the weak definitions of all images


class Use(StrEnum):
    """What a reference is for, where loaders care."""

    ADDRESS = "address"
    CALL = "call"  # may be bound lazily
    COPY = "copy"
    STATIC_TLS = "static-tls"
    # Overwrites a slot that is already bound, so finding nothing is no failure.
    OVERRIDE = "override"


class Need(NamedTuple):
    """A library that an image asks for."""

    name: str
    optional: bool = False
    delayed: bool = False
    reexported: bool = False
    upward: bool = False


class References(NamedTuple):
    """Names that are all looked up in the same way."""

    names: frozenset[bytes]
    lookup: Lookup
    use: Use = Use.ADDRESS
    weak: bool = False
    need: int | None = None  # index into `Image.needs`; on ELF, the file that defines `version`
    version: str | None = None


class SymbolVersion(NamedTuple):
    """One of the versions under which an image defines a name."""

    name: str | None
    hidden: bool
    oldest: bool
    unique: bool = False


class VersionNeed(NamedTuple):
    library: str
    version: str
    optional: bool
    names: frozenset[bytes] = frozenset()  # also those that no relocation refers to


class Forward(NamedTuple):
    """An export that another library really defines."""

    library: str
    name: bytes


@dataclass(frozen=True, eq=False)
class Image:
    """One loadable file, or one slice of a universal one. Compared by identity."""

    format: Format
    arch: str
    kind: Kind
    name: str | None = None
    needs: tuple[Need, ...] = ()
    rpaths: tuple[str, ...] = ()
    runpaths: tuple[str, ...] | None = None
    exports: Mapping[bytes, int] = field(default_factory=dict, repr=False)  # to `Trait` bits
    data_sizes: Mapping[bytes, int] = field(default_factory=dict, repr=False)
    forwards: Mapping[bytes, Forward] = field(default_factory=dict, repr=False)
    ordinals: Mapping[bytes, bytes] = field(default_factory=dict, repr=False)  # b"#7" to its name
    references: tuple[References, ...] = field(default=(), repr=False)

    # ELF. `versions` leaves out names that have only the base version.
    versions: Mapping[bytes, tuple[SymbolVersion, ...]] = field(default_factory=dict, repr=False)
    symbol_names: Sequence[bytes] = field(default=(), repr=False)
    relocated: bytes = field(default=b"", repr=False)  # packed indexes into `symbol_names`
    defined_versions: tuple[str, ...] = ()
    version_needs: tuple[VersionNeed, ...] = ()
    interpreter: str | None = None
    symbolic: bool = False
    binds_now: bool = False
    skips_default_paths: bool = False
    refuses_dlopen: bool = False
    executable_stack: bool = False
    # The least alignment that a segment asks for and its place in the file breaks; 0 if none.
    broken_alignment: int = 0
    tls_size: int = 0
    tls_alignment: int = 0
    uses_own_static_tls: bool = False
    float_abi: str | None = None
    instruction_set: str | None = None

    # Mach-O
    coalesces: bool = False
    chained_fixups: bool = False
    os: str | None = None
    minimum_os: tuple[int, int] | None = None
    sdk: tuple[int, int] | None = None
    header_faults: tuple[tuple[HeaderFault, str], ...] = ()  # each with its details
    signature_fault: str | None = None
    objc_classes: tuple[str, ...] = ()

    # PE
    file_version: tuple[int, ...] | None = None
    linker_version: tuple[int, int] | None = None  # Mach-O has one too

    @cached_property
    def referenced(self) -> frozenset[bytes]:
        """Every name for which the loader fills a slot."""
        return frozenset().union(*(group.names for group in self.references))

    @cached_property
    def entry_points(self) -> frozenset[str]:
        """The names under which Python can import this image."""
        lead = b"_" if self.format is Format.MACHO else b""
        prefixes = tuple(lead + prefix for prefix in MODULE_ENTRY_PREFIXES)
        beyond = lead + b"Q"  # comparing is quick, and rules out mangled and lower-case names
        found = [name for name in self.exports if name < beyond and name.startswith(prefixes)]
        return frozenset(text(name[len(lead) :].split(b"_", 1)[1]) for name in found)

    def relocation_order(self) -> Iterator[bytes]:
        """The name of each relocation that has one. Only a failed load asks."""
        return (self.symbol_names[i] for i in memoryview(self.relocated).cast("I") if i)

    def plain_name(self, symbol: bytes) -> bytes:
        """The symbol without the underscore that Mach-O puts before every name."""
        return symbol.removeprefix(b"_") if self.format is Format.MACHO else symbol

    def raw_name(self, plain: bytes) -> bytes:
        return b"_" + plain if self.format is Format.MACHO else plain


def text(raw: bytes) -> str:
    """A name from a binary as a string. Bytes that aren't UTF-8 become escapes."""
    return raw.decode("utf-8", "backslashreplace")
