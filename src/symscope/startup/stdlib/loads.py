"""ctypes, cffi's dlopen, the interpreter's dlopen flags and Windows' DLL folders."""

import posixpath
import re
from dataclasses import replace
from functools import partial

from symscope.components.system_libraries import system_library
from symscope.inputs.install.tree import is_within
from symscope.platforms.machine import System
from symscope.platforms.promises import c_runtime_names
from symscope.platforms.suffixes import extension_suffixes
from symscope.startup.evaluator.state import State
from symscope.startup.evaluator.values import (
    MISSING,
    UNKNOWN,
    Native,
    Raised,
    Record,
    Value,
    raised,
)
from symscope.startup.knowledge import KnownLoad
from symscope.startup.stdlib.registry import Models
from symscope.startup.steps import (
    AddDllDirectory,
    ExtendPath,
    Mode,
    OpenLibrary,
    RemoveDllDirectory,
    SetDlopenFlags,
)

MODELS = Models()
_COMMON_FLAGS = {"RTLD_LAZY": 1, "RTLD_NOW": 2}
_MUSL_FLAGS = {
    **_COMMON_FLAGS,
    "RTLD_LOCAL": 0,
    "RTLD_NOLOAD": 4,
    "RTLD_GLOBAL": 0x100,
    "RTLD_NODELETE": 0x1000,
}
_FLAGS = {
    System.GLIBC: {**_MUSL_FLAGS, "RTLD_DEEPBIND": 8},
    System.MUSL: _MUSL_FLAGS,
    System.MACOS: {
        **_COMMON_FLAGS,
        "RTLD_LOCAL": 4,
        "RTLD_GLOBAL": 8,
        "RTLD_NOLOAD": 0x10,
        "RTLD_NODELETE": 0x80,
    },
    System.WINDOWS: {},
}
LOAD_LIBRARY_SEARCH_DLL_LOAD_DIR = 0x100
LOAD_LIBRARY_SEARCH_DEFAULT_DIRS = 0x1000
# Their libraries exist without being in the tree; on macOS, without being files at all.
_SYSTEM_FOLDERS = {System.MACOS: ("/usr/lib", "/System"), System.WINDOWS: ("/c:/windows",)}
_LIBRARY_ENDINGS = {System.MACOS: (".dylib", ".so"), System.WINDOWS: (".dll", ".pyd")}
_FILE_NAME = re.compile(r"\.(so|dylib|dll)\b", re.IGNORECASE)
_LOADING_METHODS = ("CDLL", "WinDLL", "LoadLibrary", "LoadLibraryW", "LoadLibraryExW")


class SavedFlags(int):
    """What `sys.getdlopenflags` gave, which is known again when it is handed back."""

    changes = 0


def dlopen_constants(state: State) -> dict[str, int]:
    return _FLAGS[state.system]


def _constant(name: str, absent: Value, state: State) -> Value:
    return dlopen_constants(state).get(name, absent)


for _name in _FLAGS[System.GLIBC]:
    MODELS.constants[f"os.{_name}"] = partial(_constant, _name, MISSING)
for _name in ("RTLD_LOCAL", "RTLD_GLOBAL"):
    MODELS.constants[f"ctypes.{_name}"] = partial(_constant, _name, 0)
MODELS.constants["ctypes.DEFAULT_MODE"] = partial(_constant, "RTLD_LOCAL", 0)


def _mode(state: State, flags: Value) -> Mode:
    if not isinstance(flags, int):
        if flags is not MISSING:
            state.need(flags)
        return Mode(is_global=False)

    def has(name: str) -> bool:
        return bool(flags & dlopen_constants(state).get(name, 0))

    has_neither = state.system is System.MACOS and not (has("RTLD_GLOBAL") or has("RTLD_LOCAL"))
    return Mode(
        is_global=None if has_neither else has("RTLD_GLOBAL"),
        lazy=has("RTLD_LAZY") and not has("RTLD_NOW"),
        deepbind=has("RTLD_DEEPBIND"),
        only_if_loaded=has("RTLD_NOLOAD"),
    )


def _open(state: State, name: Value, mode: Mode) -> Value:
    if name is None:
        state.opened_nothing |= bool(state.sought_in_vain)
        return Record({"_name": None})  # the process itself
    path = state.text_path(name)
    if path is None:
        return state.unknown_load()
    if state.is_windows and path.lower().removesuffix(".dll") == "kernel32":
        return _kernel32(state)
    if path.startswith("/"):
        if state.is_windows and "." not in posixpath.basename(path):
            path += ".dll"
        path = state.located(path)
    step = OpenLibrary(path, mode, state.line)
    spelling = path.lower() if state.is_windows else path
    is_system = any(is_within(spelling, f) for f in _SYSTEM_FOLDERS.get(state.system, ()))
    if path in state.assumed_libraries:
        state.sought_in_vain.clear()
        return Record({"_name": path})
    if is_system or mode.only_if_loaded:
        state.uncertain_steps += 1
    elif not path.startswith("/"):
        _seek(state, step)
    elif not state.tree.is_file(path):
        raise raised("FileNotFoundError" if state.is_windows else "OSError", step)
    else:
        state.sought_in_vain.clear()
    state.steps.append(step)
    return Record({"_name": path})


def _seek(state: State, step: OpenLibrary) -> None:
    """Raise as a load by name would, where it is known that there is no such library."""
    surroundings, owner = state.sources.surroundings, state.layout.owners.get(state.line.path)
    is_there = surroundings.has_library(step.name)
    # A wheel for one platform that opens a library so bluntly is taken to have left it out.
    is_sought = surroundings.is_real_system or state.guards or (owner and owner.is_pure)
    if is_there is False and is_sought:
        state.sought_in_vain.append(step)
        raise raised("FileNotFoundError" if state.is_windows else "OSError", step)
    if is_there:
        state.sought_in_vain.clear()  # those were other names for it
    state.uncertain_steps += not is_there


def likeliest_library(state: State, sought: list[OpenLibrary]) -> OpenLibrary:
    """Of the names that a module tried, the first that is a known library's and this system's."""
    ending = _LIBRARY_ENDINGS.get(state.system, (".so",))[0]

    def rank(step: OpenLibrary) -> tuple[bool, ...]:
        known = system_library(step.name)
        is_spelt_alike = known and known.file.startswith(step.name)
        return not known, not is_spelt_alike, ending not in step.name.lower()

    best = min(sought, key=rank)
    return replace(best, from_system=True)


def stands_for_no_library(owner: Value, name: str) -> bool:
    """Whether a function is taken from the None of a failed search, or from `CDLL(None)`."""
    is_process = isinstance(owner, Record) and owner.attributes.get("_name", "") is None
    is_function = not name.startswith(("__", "Py", "_Py")) and name not in ("_name", "_handle")
    return (owner is None or is_process) and is_function and name.encode() not in c_runtime_names()


@MODELS.function("ctypes.CDLL", "ctypes.PyDLL", "ctypes.WinDLL", "ctypes.OleDLL")
def _ctypes_open(
    state: State,
    name: Value,
    mode: Value = MISSING,
    handle: Value = None,
    use_errno: Value = False,
    use_last_error: Value = False,
    winmode: Value = None,
) -> Value:
    if handle is not None:
        return Record({})
    if not state.is_windows:
        # ctypes adds RTLD_NOW to every mode.
        return _open(state, name, replace(_mode(state, mode), lazy=False))
    if state.layout.machine.python.version < (3, 8):
        winmode = 0
    elif not isinstance(winmode, int):
        winmode = LOAD_LIBRARY_SEARCH_DEFAULT_DIRS
        if "/" in (state.text_path(name) or ""):
            winmode |= LOAD_LIBRARY_SEARCH_DLL_LOAD_DIR
    return _open(state, name, Mode(windows_flags=winmode))


@MODELS.constant("ctypes.cdll", "ctypes.pydll", "ctypes.windll", "ctypes.oledll")
def _library_loader(state: State) -> Record:
    load = partial(_ctypes_open, state)
    return Record({"LoadLibrary": Native(load), "__getitem__": Native(load)}, other_attribute=load)


def _kernel32(state: State) -> Record:
    def load(name: Value, _file: Value = None, flags: Value = 0) -> Value:
        uncertain_steps = state.uncertain_steps
        try:
            _open(state, name, Mode(windows_flags=flags if isinstance(flags, int) else 0))
        except Raised:
            return None
        return 1 if state.uncertain_steps == uncertain_steps else UNKNOWN

    def add_folder(step: type[AddDllDirectory | ExtendPath], folder: Value) -> Value:
        path = state.text_path(folder)
        if path:
            state.steps.append(step(state.located(path), state.line))
        return state.unknown_load() if path is None and folder is not None else 1

    functions = {"AddDllDirectory": Native(partial(add_folder, AddDllDirectory))}
    for width in "AW":
        functions[f"LoadLibrary{width}"] = functions[f"LoadLibraryEx{width}"] = Native(load)
        functions[f"SetDllDirectory{width}"] = Native(partial(add_folder, ExtendPath))
    return Record(functions)


MODELS.functions["ctypes.c_wchar_p"] = MODELS.functions["ctypes.c_char_p"] = lambda _, text: text


@MODELS.function("ctypes.util.find_library")
def _find_library(state: State, name: Value) -> Value:
    surroundings = state.sources.surroundings
    if not (isinstance(name, str) and surroundings.can_search):
        return UNKNOWN
    if found := surroundings.find_library(name):
        return found
    ending = _LIBRARY_ENDINGS.get(state.system, (".so",))[0]
    file = name if ending in name else f"{'' if state.is_windows else 'lib'}{name}{ending}"
    if file in state.assumed_libraries:
        return file
    state.sought_in_vain.append(OpenLibrary(file, Mode(), state.line))
    return None


def find_anywhere(state: State, name: Value) -> Value:
    """A copy in some package may need others to be loaded first, so it is left unknown."""
    if isinstance(name, str) and any(f"/lib{name}." in path for path in state.layout.owners):
        return UNKNOWN
    return _find_library(state, name)


@MODELS.function("os.add_dll_directory")
def _add_dll_directory(state: State, path: Value) -> Value:
    text = state.text_path(path)
    if text is None:
        return state.unknown_load()
    folder = state.located(text)
    if not state.tree.is_dir(folder) and not is_within(folder.lower(), "/c:/windows"):
        # Unguarded, it is likelier that the folder comes with a package that was not supplied.
        if state.guards:
            raise raised("FileNotFoundError")
        return UNKNOWN
    state.steps.append(AddDllDirectory(folder, state.line))
    close = Native(lambda *_: state.steps.append(RemoveDllDirectory(folder, state.line)))
    handle = Record({"close": close, "__exit__": close})
    handle.attributes["__enter__"] = Native(lambda: handle)
    return handle


@MODELS.function("os.chdir")
def _change_folder(state: State, folder: Value) -> None:
    """Windows' old search order has the working folder, just before PATH."""
    path = state.text_path(folder)
    if state.is_windows and path and path.startswith("/"):
        state.steps.append(ExtendPath(state.located(path), state.line))


@MODELS.function("sys.getdlopenflags")
def _get_flags(state: State) -> SavedFlags:
    current = state.dlopen_flags[-1] if state.dlopen_flags else None
    saved = SavedFlags(current if isinstance(current, int) else _COMMON_FLAGS["RTLD_NOW"])
    saved.changes = len(state.dlopen_flags)
    return saved


@MODELS.function("sys.setdlopenflags")
def _set_flags(state: State, flags: Value) -> None:
    state.touch(state.dlopen_flags)
    if isinstance(flags, SavedFlags) and flags.changes <= len(state.dlopen_flags):
        state.steps += [
            SetDlopenFlags(None, state.line) for _ in state.dlopen_flags[flags.changes :]
        ]
        del state.dlopen_flags[flags.changes :]
    else:
        state.dlopen_flags.append(flags)
        state.steps.append(SetDlopenFlags(_mode(state, flags), state.line))


def call_unknown(state: State, method: str, args: list[Value], keywords: dict[str, Value]) -> Value:
    """A method of an unknown object, which may be known for a load by its name."""
    if method == "dlopen" and args:  # cffi's, whose object often comes from generated code
        flags = state.force(args[1] if args[1:] else keywords.get("flags", 0))
        name = state.force(args[0])
        # cffi also tries a bare name, such as "cairo", through `find_library`.
        is_bare = isinstance(name, str) and "/" not in name and not _FILE_NAME.search(name)
        if is_bare and state.sources.surroundings.has_library(name) is False:
            name = _find_library(state, name) or name
        return _open(state, name, Mode() if state.is_windows else _mode(state, flags))
    return state.unknown_load() if method in _LOADING_METHODS else UNKNOWN


def call_known_load(state: State, load: KnownLoad, args: list[Value]) -> Value:
    if load.opaque:
        return state.unknown_load(needs_value=False)
    if len(args) <= max(load.path, load.folder or 0):
        return state.unknown_load()
    if load.folder is None:
        return _ctypes_open(state, args[load.path])
    name, folder = state.text_path(args[load.path]), state.text_path(args[load.folder])
    if name is None or folder is None:
        return state.unknown_load()
    if not state.tree.is_dir(folder):
        folder = posixpath.dirname(folder)
    usual = _LIBRARY_ENDINGS.get(state.system, (".so",))
    endings = ("",) if "." in name else (*usual, *extension_suffixes(state.layout.machine))
    candidates = [posixpath.join(folder, name + ending) for ending in endings]
    return _ctypes_open(state, next(filter(state.tree.is_file, candidates), candidates[0]))
