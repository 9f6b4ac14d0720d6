"""What a loader did: the libraries that it found, the bindings that it made, and its faults."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from enum import Enum, StrEnum, auto
from functools import cached_property
from itertools import compress
from typing import NamedTuple

from symscope.binary.code.facts import may_open_libraries
from symscope.binary.model import Image, Need, References, Trait, VersionNeed
from symscope.inputs.install.distribution import Distribution
from symscope.inputs.install.model import Binary
from symscope.startup.steps import Line, Mode


class Source(Enum):
    """The kinds of place that may supply what the inputs lack."""

    DEPENDENCY = auto()  # a package that wasn't given
    OUTSIDE = auto()  # a driver, a toolkit or a host program
    SYSTEM = auto()  # macOS itself, whose exports can't be listed
    START_UP = auto()  # a load in Python code that couldn't be followed
    DESKTOP = auto()
    PACKAGE_MANAGER = auto()  # Homebrew or MacPorts
    SYSTEM_PACKAGE = auto()  # Python code seeks the library on the system


class Supplier(NamedTuple):
    source: Source
    names: tuple[str, ...]  # projects, or one description
    line: Line | None = None


@dataclass(frozen=True, eq=False)
class Library:
    """Something that can be loaded. One object stands for it in every scenario.

    Without `binary`, it is a system library that the tag promises, or a placeholder for one that
    was not found, so that loading can go on and show every fault at once.
    """

    name: str  # its path in the tree, or the name that it goes by
    image: Image
    binary: Binary | None = None
    claims: Callable[[bytes], object] | None = None
    version_families: tuple[str, ...] = ()
    is_placeholder: bool = False
    supplier: Supplier | None = None  # of a placeholder that is assumed to turn up

    @cached_property
    def owner(self) -> Distribution | None:
        return self.binary.owner if self.binary else None

    @cached_property
    def is_promised(self) -> bool:
        return self.binary is None and not self.is_placeholder

    @cached_property
    def may_open_libraries(self) -> bool:
        return bool(self.owner) and may_open_libraries(self.image)

    @cached_property
    def exported(self) -> frozenset[bytes]:
        return frozenset(self.image.exports)

    @cached_property
    def _by_traits(self) -> dict[int, frozenset[bytes]]:
        return {}

    @cached_property
    def _distinct_traits(self) -> set[int]:
        return set(self.image.exports.values())

    @cached_property
    def with_several_versions(self) -> frozenset[bytes]:
        return frozenset(name for name, own in self.image.versions.items() if len(own) > 1)

    @cached_property
    def perhaps_unique(self) -> frozenset[bytes]:
        """An export's traits are only those of its default version."""
        return self.with_traits(Trait.UNIQUE) | self.with_several_versions

    def with_traits(self, mask: int) -> frozenset[bytes]:
        """The exports that have any of these `Trait` bits."""
        if mask not in self._by_traits:
            exports = self.image.exports
            fitting = {traits for traits in self._distinct_traits if traits & mask}
            chosen = map(fitting.__contains__, exports.values())
            self._by_traits[mask] = frozenset(compress(exports, chosen) if fitting else ())
        return self._by_traits[mask]

    def among(self, names: Iterable[bytes], mask: int) -> set[bytes]:
        """As `names & with_traits(mask)`, which would go through all of its exports."""
        traits_of = self.image.exports.get
        return {name for name in names if traits_of(name, 0) & mask}

    @cached_property
    def strong(self) -> frozenset[bytes]:
        return self.exported - self.with_traits(Trait.VAGUE)


class Via(StrEnum):
    """Why a place was tried."""

    PATH = "its path"
    LOADED = "already loaded"
    RPATH = "rpath"
    RUNPATH = "runpath"
    LIBRARY_PATH = "the library path variable"
    CACHE = "ld.so.cache"
    DEFAULT = "a system folder"
    SYSTEM = "the system"
    DLL_FOLDER = "the folder of the DLL being loaded"
    PROGRAM_FOLDER = "the program's folder"
    DLL_DIRECTORY = "add_dll_directory"
    PATH_VARIABLE = "PATH"
    ASSUMED = "assumed to be made findable by its package"


class Verdict(StrEnum):
    """Why a place gave nothing."""

    ABSENT = "no such file"
    RELATIVE = "depends on the working directory"
    NOT_PROMISED = "not among the libraries that it is sure to have"
    OTHER_MACHINE = "built for another machine"
    UNREADABLE = "not a readable library"
    NOT_A_LIBRARY = "cannot be loaded in this way"


class SearchedPath(NamedTuple):
    path: str
    via: Via
    entry: str = ""  # the run path as written
    holder: Library | None = None  # whose run path it is


class Tried(NamedTuple):
    place: SearchedPath
    verdict: Verdict
    binary: Binary | None = None


class Edge(NamedTuple):
    """One request for a library, and how it was answered."""

    need: Need
    target: "Loaded"
    place: SearchedPath | None  # None if it was not found
    tried: tuple[Tried, ...] = ()

    @property
    def rejected(self) -> Tried | None:
        """A file that was there, and was the reason why nothing was found."""
        return None if self.place else next((t for t in self.tried if t.binary), None)


class Outcome(StrEnum):
    BOUND = "bound"
    MISSING = "missing"
    WEAK_NULL = "weak-null"
    UNCHECKED = "unchecked"


class Reason(StrEnum):
    OWN = "no definition comes before its own"
    GLOBAL_SCOPE = "first definition in the global scope, which is searched first"
    LOCAL_SCOPE = "first definition in the opened module and its dependencies, breadth first"
    SYMBOLIC = "linked with -Bsymbolic, so it searches itself first"
    PROTECTED = "its own definition is protected"
    UNIQUE = "a unique symbol: the first definition ever used serves the whole process"
    VERSIONED = "the reference names this system library's symbol version"
    NAMED_LIBRARY = "the import names its library"
    REEXPORTED = "the library that the import names passes it on"
    FLAT = "flat lookup: the first visible image that exports it"
    STRONG_BEATS_WEAK = "weak coalescing: the first strong export beats every weak one"
    FIRST_WEAK = "weak coalescing: no export is strong, so the first weak one wins"
    SYSTEM_NAME = "nothing else defines it, and the name is this library's"
    UNDEFINED = "nothing in its scope defines it"
    NOT_EXPORTED = "the library that the import names does not export it"
    NO_VERSION = "the library that should define its version does not"
    WEAK = "a weak reference that nothing defines is null"
    LIBRARY_ABSENT = "a library that may define it was not found"
    OUTSIDE_INPUTS = "something outside the inputs may define it"
    DELAYED = "its DLL is looked for only at the first call"


class Bindings(NamedTuple):
    """References of one image that all ended in the same way."""

    names: frozenset[bytes]
    references: References
    outcome: Outcome
    reason: Reason
    target: Library | None = None  # unless bound: where it was expected, if that is known
    supplier: Supplier | None = None


@dataclass(eq=False)
class Loaded:
    """A library in a process. It is complete, and never changes, once its load returns."""

    library: Library
    path: str  # as it was opened
    parent: "Loaded | None"
    edges: list[Edge] = field(default_factory=list)  # one for each of the image's needs
    bindings: tuple[Bindings, ...] = ()

    @property
    def image(self) -> Image:
        return self.library.image

    def closure(self) -> list["Loaded"]:
        """It and all that it needs, breadth first."""
        found, listed = [self], {self.library}
        for loaded in found:
            for edge in loaded.edges:
                if edge.target.library not in listed:
                    listed.add(edge.target.library)
                    found.append(edge.target)
        return found


class Purpose(StrEnum):
    MODULE = auto()
    CTYPES = auto()
    NATIVE = auto()  # dlopen or LoadLibrary in a binary's own code
    PLUG_IN = auto()
    PROGRAM = auto()


class Request(NamedTuple):
    name: str
    purpose: Purpose
    mode: Mode = Mode()
    owner: Distribution | None = None  # on whose behalf
    imported: str | None = None  # the import of the scenario that led here
    line: Line | None = None
    guard: Line | None = None  # the `try` or the unknown condition around it
    from_system: bool = False  # as in `OpenLibrary`
    caller: Loaded | None = None  # the binary whose own code asks
    is_conditional: bool = False  # under a condition that could not be decided


class MissingLibrary(NamedTuple):
    asker: Loaded | None  # None if it is the requested library itself
    edge: Edge


class MissingSymbols(NamedTuple):
    asker: Loaded
    bindings: Bindings
    lazy: bool  # the load succeeds, and the first call fails


class MissingVersion(NamedTuple):
    asker: Loaded
    need: VersionNeed
    provider: Library


class NoStaticTls(NamedTuple):
    asker: Loaded
    holder: Library
    used_before: Mapping[Library, int]


class MissingModule(NamedTuple):
    """An import that finds nothing. Its load is only a stand-in."""

    asker: Loaded | None  # the extension module that imports it, if it is not Python code
    module: str


class NoEntryPoint(NamedTuple):
    asker: Loaded
    module: str


class Breach(NamedTuple):
    """What a module expects of another package, and does not get."""

    term: str  # which of a framework's terms
    provider: Distribution | None
    details: tuple[str, ...] = ()
    is_import_error: bool = True  # otherwise `except ImportError` lets it through


class BrokenContract(NamedTuple):
    asker: Loaded
    breach: Breach


Fault = (
    MissingLibrary
    | MissingSymbols
    | MissingVersion
    | NoStaticTls
    | MissingModule
    | NoEntryPoint
    | BrokenContract
)


@dataclass(eq=False)
class Load:
    """One dlopen or LoadLibrary, or the start of a program."""

    request: Request
    root: Edge = field(init=False)
    added: list[Loaded] = field(default_factory=list)  # in load order
    faults: list[Fault] = field(default_factory=list)
    # What was in the global scope, each with the request that put it there.
    made_global: Mapping[Library, Request] = field(default_factory=dict)
    # The load before it in its Python process. Scenarios share their beginnings through this.
    previous: "Load | None" = field(default=None, repr=False)

    @property
    def fails(self) -> bool:
        faults = self.faults
        return bool(faults) and not all(isinstance(f, MissingSymbols) and f.lazy for f in faults)
