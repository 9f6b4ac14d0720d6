"""What importing a module does to the process, as steps that a loader can replay."""

from dataclasses import dataclass
from typing import NamedTuple, TypeAlias


class Line(NamedTuple):
    """A place in Python source. `path` is a path of the layout's tree."""

    path: str
    number: int


@dataclass(frozen=True)
class Mode:
    """The flags of a load, free of any one system's numbers."""

    # RTLD_GLOBAL is True and RTLD_LOCAL False. None is neither flag, which macOS takes as global.
    is_global: bool | None = None
    lazy: bool = False
    deepbind: bool = False
    only_if_loaded: bool = False  # RTLD_NOLOAD
    windows_flags: int = 0  # as passed to LoadLibraryEx


@dataclass(frozen=True)
class Import:
    """Import a module's parents and then the module. Each runs only once in a process."""

    module: str
    line: Line | None = None


@dataclass(frozen=True)
class LoadExtension:
    """Open an extension module with the interpreter's current dlopen flags."""

    path: str
    line: Line | None = None
    module: str | None = None  # the name that decides its entry point, if `import` found it


@dataclass(frozen=True)
class AbsentModule:
    """An import of a module that has no file, though its package is installed."""

    module: str
    line: Line | None = None


@dataclass(frozen=True)
class OpenLibrary:
    """A load through ctypes or cffi. `name` is a path of the tree, or a name to search for."""

    name: str
    mode: Mode
    line: Line
    # The module sought it on the system, in vain, and cannot do without it.
    from_system: bool = False


@dataclass(frozen=True)
class UnknownLoad:
    """A load, or a change of the search path, whose argument could not be worked out."""

    line: Line


@dataclass(frozen=True)
class SetDlopenFlags:
    """`sys.setdlopenflags`. None brings back the flags from before the last change."""

    mode: Mode | None
    line: Line


@dataclass(frozen=True)
class AddDllDirectory:
    path: str
    line: Line


@dataclass(frozen=True)
class RemoveDllDirectory:
    path: str
    line: Line


@dataclass(frozen=True)
class ExtendPath:
    """A folder put on Windows' PATH, given to SetDllDirectory, or made the working one."""

    path: str
    line: Line


@dataclass(frozen=True)
class Attempt:
    """A `try` that catches a failed load: `body` runs up to the failure, then `fallback`.

    If `reraises`, the failure goes on to the importer after the fallback.
    """

    body: tuple["Step", ...]
    fallback: tuple["Step", ...]
    reraises: bool
    line: Line
    catches_all: bool = False  # not only the ImportError and OSError of a failed load


@dataclass(frozen=True)
class Maybe:
    """Steps under a condition that could not be worked out."""

    body: tuple["Step", ...]
    line: Line
    limit: str = ""  # the evaluator's limit that may be the reason


Step: TypeAlias = (
    Import
    | LoadExtension
    | AbsentModule
    | OpenLibrary
    | UnknownLoad
    | SetDlopenFlags
    | AddDllDirectory
    | RemoveDllDirectory
    | ExtendPath
    | Attempt
    | Maybe
)


class Importer(NamedTuple):
    """An import statement that names an extension module."""

    module: str  # the module that holds the statement
    line: Line
    guarded: bool  # inside a `try` that catches ImportError and carries on
    deferred: bool  # inside a function, so that importing `module` may not run it
