"""sys, platform, sysconfig, site and the environment, of a clean process on the machine."""

import re
from collections.abc import Iterator
from functools import partial

from symscope.platforms.machine import System
from symscope.platforms.suffixes import extension_suffixes
from symscope.startup.evaluator.state import State
from symscope.startup.evaluator.values import MISSING, UNKNOWN, Native, Record, Value, raised
from symscope.startup.finder import lineage
from symscope.startup.stdlib.registry import Models
from symscope.startup.steps import ExtendPath

MODELS = Models()
_WINDOWS_ENVIRONMENT = {
    "PATH": r"C:\Windows\System32;C:\Windows",
    "SYSTEMROOT": r"C:\Windows",
    "WINDIR": r"C:\Windows",
    "PROGRAMFILES": r"C:\Program Files",
    **dict.fromkeys(("USERPROFILE", "APPDATA", "LOCALAPPDATA", "TEMP"), UNKNOWN),
}
_SETS_VARIABLE = re.compile(rb"environ\[['\"](\w+)['\"]\] *=[^=]")
_POSIX_ENVIRONMENT = {"PATH": "/usr/bin:/bin", "HOME": UNKNOWN, "USER": UNKNOWN}
# Stands for the user's own install folder, which a clean machine does not have.
_USER_BASE = "/<user>"


def _marker(name: str, state: State) -> str:
    return state.layout.machine.markers[name]


def _bits(state: State) -> int:
    return 32 if state.layout.machine.platform.arch in ("x86", "arm") else 64


def _standard_folder(state: State) -> str:
    below = "Lib" if state.is_windows else f"lib/python{state.layout.machine.python}"
    return f"{state.layout.base_prefix}/{below}"


MODELS.constants.update(
    {
        "sys.platform": partial(_marker, "sys_platform"),
        "os.name": partial(_marker, "os_name"),
        "sys.version": lambda state: _marker("python_full_version", state) + " (main)",
        "sys.maxsize": lambda state: 2 ** (_bits(state) - 1) - 1,
        "sys.path": lambda state: [_standard_folder(state), *state.layout.import_path],
        "sys.implementation": lambda state: Record({"name": _marker("implementation_name", state)}),
        "os.pathsep": lambda state: ";" if state.is_windows else ":",
        "os.path.pathsep": lambda state: ";" if state.is_windows else ":",
        "site.ENABLE_USER_SITE": lambda _: False,
        "site.USER_BASE": lambda _: _USER_BASE,
        "site.USER_SITE": lambda _: f"{_USER_BASE}/site-packages",
    }
)
for _module in ("os", "os.path"):
    MODELS.constants[f"{_module}.sep"] = lambda _: "/"
    MODELS.constants[f"{_module}.pardir"] = lambda _: ".."
    MODELS.constants[f"{_module}.curdir"] = lambda _: "."
for _name in ("prefix", "exec_prefix"):
    MODELS.constants[f"sys.{_name}"] = lambda state: state.layout.prefix
    MODELS.constants[f"sys.base_{_name}"] = lambda state: state.layout.base_prefix
MODELS.functions.update(
    {
        "platform.system": partial(_marker, "platform_system"),
        "platform.machine": partial(_marker, "platform_machine"),
        "platform.python_version": partial(_marker, "python_full_version"),
        "platform.python_implementation": partial(_marker, "platform_python_implementation"),
        "platform.python_version_tuple": lambda state: tuple(
            _marker("python_full_version", state).split(".")
        ),
        "platform.architecture": lambda state: (f"{_bits(state)}bit", UNKNOWN),
        "struct.calcsize": lambda state, code: {"P": _bits(state) // 8}[code],
        "sys.getfilesystemencoding": lambda _: "utf-8",
        "site.getsitepackages": lambda state: list(state.layout.site_dirs),
        "site.getuserbase": lambda _: _USER_BASE,
        "site.getusersitepackages": lambda _: f"{_USER_BASE}/site-packages",
    }
)


@MODELS.constant("sys.argv")
def _arguments(state: State) -> Value:
    """A package only asks whether a tool such as Sphinx imports it."""
    return UNKNOWN if state.module == "__main__" else ["main.py"]


@MODELS.constant("sys.executable")
def _executable(state: State) -> str:
    return f"{state.layout.scripts_dir}/python{'.exe' if state.is_windows else ''}"


@MODELS.constant("sys.version_info")
def _version_info(state: State) -> Record:
    fields = (*state.layout.machine.python.version, 99, "final", 0)
    names = ("major", "minor", "micro", "releaselevel", "serial")
    return Record(dict(zip(names, fields, strict=True)), fields)


@MODELS.function("platform.uname", "os.uname")
def _uname(state: State) -> Record:
    system, machine = _marker("platform_system", state), _marker("platform_machine", state)
    fields = (system, UNKNOWN, UNKNOWN, UNKNOWN, machine)
    return Record({"system": system, "sysname": system, "machine": machine}, fields)


@MODELS.function("platform.libc_ver")
def _libc_version(state: State) -> tuple[str, Value]:
    return ("glibc", UNKNOWN) if state.system is System.GLIBC else ("", "")


@MODELS.function("sysconfig.get_paths")
def _install_paths(state: State) -> dict[str, str]:
    layout = state.layout
    return {
        **dict.fromkeys(("purelib", "platlib"), layout.site_dirs[0]),
        **dict.fromkeys(("stdlib", "platstdlib"), _standard_folder(state)),
        "scripts": layout.scripts_dir,
        "data": layout.prefix,
    }


MODELS.functions["sysconfig.get_path"] = lambda state, name: _install_paths(state)[name]


@MODELS.function("sysconfig.get_config_var")
def _config_variable(state: State, name: Value) -> Value:
    machine = state.layout.machine
    known = {
        "EXT_SUFFIX": extension_suffixes(machine)[0],
        "SHLIB_SUFFIX": None if state.is_windows else ".so",
        "Py_GIL_DISABLED": int(machine.python.free_threaded),
        "prefix": state.layout.prefix,
        "userbase": _USER_BASE,
    }
    return known.get(name, UNKNOWN) if isinstance(name, str) else UNKNOWN


@MODELS.function("sysconfig.get_platform")
def _platform_name(state: State) -> Value:
    platform = state.layout.machine.platform
    if state.is_windows:
        return platform.accepted_tags()[0].replace("_", "-")
    return f"linux-{platform.processor}" if platform.is_linux else UNKNOWN


@MODELS.constant("os.environ")
def _environment(state: State) -> Record:
    spelling = str.upper if state.is_windows else str.__str__
    variables: dict[str, Value] = dict.fromkeys(map(spelling, _set_by_parents(state)), UNKNOWN)
    variables.update(_WINDOWS_ENVIRONMENT if state.is_windows else _POSIX_ENVIRONMENT)

    def get(key: Value, default: Value = None) -> Value:
        return variables.get(spelling(key), default)

    def get_item(key: Value) -> Value:
        if get(key, MISSING) is MISSING and state.guards:
            raise raised("KeyError")
        return get(key, UNKNOWN)  # unguarded, it was surely set by other code

    def set_item(key: Value, value: Value) -> None:
        if state.is_windows and spelling(key) == "PATH":
            _extend_path(state, get(key), value)
        state.write(variables, spelling(key), value)

    def set_default(key: Value, value: Value) -> Value:
        set_item(key, get(key, value))
        return get(key)

    methods: dict[str, Value] = {
        "get": get,
        "setdefault": set_default,
        "copy": variables.copy,
        "__getitem__": get_item,
        "__setitem__": set_item,
    }
    return Record({name: Native(method) for name, method in methods.items()}, variables)


def _set_by_parents(state: State) -> Iterator[str]:
    """The variables that the packages above the module may have set before it runs."""
    sources = state.sources
    for path in filter(None, map(sources.source_of, lineage(state.module)[:-1])):
        yield from (name.decode() for name in _SETS_VARIABLE.findall(sources.text(path)))


def _extend_path(state: State, old: Value, new: Value) -> None:
    if not isinstance(new, str):
        state.unknown_load()
        return
    present = set(old.split(";")) if isinstance(old, str) else set()
    for entry in dict.fromkeys(new.split(";")):
        path = state.text_path(entry)
        if path and path.startswith("/") and entry not in present:
            state.steps.append(ExtendPath(state.located(path), state.line))


@MODELS.function("os.getenv")
def _get_variable(state: State, key: Value, default: Value = None) -> Value:
    environment = state.attributes.setdefault("os.environ", _environment(state))
    return state.call(state.attribute(environment, "get"), [key, default], {})
