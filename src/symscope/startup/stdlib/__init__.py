"""Models of the standard library, as it is on the layout's machine."""

import builtins
from functools import lru_cache

from symscope.startup.evaluator.state import State
from symscope.startup.evaluator.values import MISSING, Ref, Value
from symscope.startup.finder import STANDARD_LIBRARY
from symscope.startup.stdlib import basics, imports, loads, paths, system
from symscope.startup.stdlib.registry import Model

_TABLES = [part.MODELS for part in (basics, imports, loads, paths, system)]
FUNCTIONS: dict[str, Model] = {k: v for table in _TABLES for k, v in table.functions.items()}
_CONSTANTS = {name: make for table in _TABLES for name, make in table.constants.items()}
_ALIASES = {"posixpath": "os.path", "ntpath": "os.path", "os.sys": "sys", "os.path.os": "os"}
_BUILTINS = frozenset(name for name in dir(builtins) if name[0] != "_") | {
    "WindowsError",
    "__import__",
}
_WINDOWS_ONLY = frozenset(
    {"os.add_dll_directory", "sys.getwindowsversion", "msvcrt", "winreg", "_winapi", "nt"}
    | {f"ctypes.{name}" for name in ("WinDLL", "OleDLL", "windll", "oledll")}
)
_POSIX_ONLY = frozenset(
    {"sys.getdlopenflags", "sys.setdlopenflags", "os.uname", "fcntl", "pwd", "resource", "posix"}
)
# Set by freezers, old virtualenvs, debug builds and the like.
_SYS_EXTRAS = ("frozen", "_MEIPASS", "real_prefix", "gettotalrefcount", "getandroidapilevel")


@lru_cache(1 << 14)
def is_standard(name: str) -> bool:
    return name.partition(".")[0] in STANDARD_LIBRARY


def is_builtin(name: str) -> bool:
    return name in _BUILTINS


def is_modelled(name: str) -> bool:
    """Whether a name is a modelled function, a built-in or a standard module."""
    return name in FUNCTIONS or name in STANDARD_LIBRARY or name.startswith("builtins.")


def is_absent(state: State, name: str) -> bool:
    """Whether the machine's Python surely lacks a module or attribute."""
    python = state.layout.machine.python
    if name == "os.add_dll_directory" and python.version < (3, 8):
        return True
    if name == "sys.pypy_version_info":
        return python.implementation != "pp"
    if name in (_POSIX_ONLY if state.is_windows else _WINDOWS_ONLY):
        return True
    module, _, attribute = name.partition(".")
    # Python's own attributes of `sys` are lower case; others are marks that packages leave.
    is_private_mark = attribute[:1].isupper() and "." not in attribute
    return module == "sys" and (attribute in _SYS_EXTRAS or is_private_mark)


def look_up(state: State, name: str) -> Value:
    """A constant's value, MISSING, or else the name itself."""
    owner, _, attribute = name.rpartition(".")
    name = _ALIASES.get(name) or f"{_ALIASES.get(owner, owner)}.{attribute}"
    if is_absent(state, name):
        return MISSING
    if name not in _CONSTANTS:
        return Ref(name)
    # Kept, since some are changed in place.
    return state.attributes.setdefault(name, _CONSTANTS[name](state))
