"""os.path, pathlib, glob and open, against the layout's tree. Paths always use `/`."""

import fnmatch
import posixpath
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import PurePosixPath

from symscope.inputs.install.tree import is_within
from symscope.startup.evaluator.state import LARGEST_VALUE, State
from symscope.startup.evaluator.values import UNKNOWN, Native, Record, Value, raised
from symscope.startup.stdlib.registry import Models

MODELS = Models()
# What these hold belongs to the running process or its hardware.
_LIVE_FOLDERS = ("/proc", "/sys", "/dev")
_SHORT_PATTERN = 64
_MOST_PARENTS = 64
_PURE_PROPERTIES = ("parent", "name", "stem", "suffix", "suffixes", "parts")
_PURE_METHODS = ("joinpath", "with_name", "with_suffix", "with_stem", "relative_to", "is_absolute")


def _text(state: State, value: Value) -> str:
    path = state.text_path(value)
    if path is None:
        raise TypeError
    return path


def _fixed(state: State, value: Value) -> str:
    """A path whose meaning depends neither on the working folder nor on the moment."""
    path = _text(state, value)
    if path and (not path.startswith("/") or any(is_within(path, f) for f in _LIVE_FOLDERS)):
        raise ValueError(path)
    return posixpath.normpath(path) if state.is_windows and path else path


def _on_text(function: Callable[..., Value], state: State, /, *args: Value) -> Value:
    return function(*(_text(state, arg) for arg in args))


for _name in ("join", "dirname", "basename", "split", "splitext", "normpath", "isabs"):
    MODELS.functions[f"os.path.{_name}"] = partial(_on_text, getattr(posixpath, _name))
for _name in ("os.fspath", "os.fsdecode", "os.path.normcase"):
    MODELS.functions[_name] = _text
MODELS.functions["os.fsencode"] = lambda state, path: _text(state, path).encode()


@MODELS.function("fnmatch.fnmatch")
def _fnmatch(state: State, name: Value, pattern: Value) -> bool:
    return _fits(state, _text(state, name), _text(state, pattern))


def _fits(state: State, name: str, pattern: str) -> bool:
    if len(pattern) > _SHORT_PATTERN:  # compiling it is dear
        state.spend(len(pattern))
    return fnmatch.fnmatchcase(name, pattern)


@MODELS.function("pathlib.Path", "pathlib.PurePath", "pathlib.PosixPath", "pathlib.WindowsPath")
def _path(state: State, *parts: Value) -> PurePosixPath:
    return PurePosixPath(*(_text(state, part) for part in parts))


@MODELS.function("os.path.abspath")
def _absolute(state: State, path: Value) -> Value:
    return posixpath.normpath(fixed) if (fixed := _fixed(state, path)) else UNKNOWN


@MODELS.function("os.path.realpath")
def _real(state: State, path: Value, **_: Value) -> Value:
    absolute = _absolute(state, path)
    return state.tree.real_path(absolute) if state.tree.locate(absolute) else absolute


@MODELS.function("os.path.relpath")
def _relative(state: State, path: Value, start: Value) -> str:
    return posixpath.relpath(_absolute(state, path), _absolute(state, start))


@MODELS.function("os.path.expanduser", "os.path.expandvars")
def _expand(state: State, path: Value) -> Value:
    text = _text(state, path)
    return UNKNOWN if text.startswith("~") or "$" in text or "%" in text else text


@MODELS.function("os.path.exists", "os.path.lexists", "os.access")
def _exists(state: State, path: Value, _mode: Value = 0) -> bool:
    return state.tree.locate(_fixed(state, path)) is not None


@MODELS.function("os.path.isfile")
def _is_file(state: State, path: Value) -> bool:
    return state.tree.is_file(_fixed(state, path))


@MODELS.function("os.path.isdir")
def _is_dir(state: State, path: Value) -> bool:
    return state.tree.is_dir(_fixed(state, path))


@MODELS.function("os.listdir")
def _list(state: State, path: Value) -> list[str]:
    if not _is_dir(state, path):
        raise raised("FileNotFoundError")
    return _names(state, _fixed(state, path))


def _names(state: State, folder: str) -> list[str]:
    names = state.tree.list_dir(folder)
    state.spend(1 + (len(names) >> 1))
    return names


@MODELS.function("os.scandir")
def _scan(state: State, path: Value) -> list[Value]:
    def entry(name: str) -> Record:
        full = PurePosixPath(_text(state, path), name)
        return Record({"path": str(full)}, other_attribute=partial(path_attribute, state, full))

    return [entry(name) for name in _list(state, path)]


@MODELS.function("os.walk")
def _walk(state: State, top: Value, **_: Value) -> list[tuple[str, list[str], list[str]]]:
    found = []
    waiting = [_fixed(state, top)] if _is_dir(state, top) else []
    while waiting:
        folder = waiting.pop()
        names = _names(state, folder)
        below = [name for name in names if state.tree.is_dir(posixpath.join(folder, name))]
        found.append((folder, below, sorted(set(names) - set(below))))
        waiting += [posixpath.join(folder, name) for name in reversed(below)]
    return found


@MODELS.function("glob.glob", "glob.iglob")
def _glob(state: State, pattern: Value, *, recursive: Value = False) -> list[str]:
    parts = [part for part in _fixed(state, pattern).split("/") if part]
    return list(_matches(state, "/", parts, recursive is True)) if parts else []


def _matches(state: State, folder: str, parts: list[str], recursive: bool) -> Iterator[str]:
    if not parts:
        yield folder
        return
    part, *rest = parts
    if part == "**" and recursive:
        for below, _, _ in _walk(state, folder):
            yield from _matches(state, below, rest, recursive)
        return
    if not any(char in part for char in "*?["):
        names = [part] if state.tree.locate(posixpath.join(folder, part)) else []
    else:
        fold = str.lower if state.is_windows else str
        names = [n for n in _names(state, folder) if _fits(state, fold(n), fold(part))]
    for name in names:
        yield from _matches(state, posixpath.join(folder, name), rest, recursive)


def _read(state: State, path: Value, is_binary: bool) -> Value:
    fixed = _fixed(state, path)
    if not state.tree.is_file(fixed):
        # A file of the system, such as /etc/os-release, may be there without being in the tree.
        if is_within(fixed, state.layout.prefix):
            raise raised("FileNotFoundError")
        return UNKNOWN
    file = state.tree.file(fixed)
    if file is None or file.size > LARGEST_VALUE:
        return state.too_large()
    content = state.sources.read(fixed)
    state.spend(10 + (len(content) >> 7))
    return content if is_binary else content.decode(errors="replace").replace("\r\n", "\n")


@MODELS.function("builtins.open", "io.open")
def _open(state: State, file: Value, mode: Value = "r", *_: Value, **__: Value) -> Value:
    content = _read(state, file, "b" in mode) if "r" in mode else UNKNOWN
    if content is UNKNOWN:
        return UNKNOWN
    lines = content.splitlines(keepends=True)
    stream = Record({"read": Native(lambda: content), "readlines": Native(lines.copy)}, lines)
    stream.attributes["__enter__"] = Native(lambda: stream)
    return stream


def _path_glob(state: State, path: PurePosixPath, pattern: Value, prefix: str = "") -> Value:
    parts = (prefix + _text(state, pattern)).split("/")
    return [PurePosixPath(found) for found in _matches(state, _fixed(state, path), parts, True)]


_PATH_METHODS: dict[str, Callable[..., Value]] = {
    "exists": _exists,
    "is_file": _is_file,
    "is_dir": _is_dir,
    "as_posix": _text,
    "__fspath__": _text,
    "__str__": _text,
    "open": _open,
    "glob": _path_glob,
    "rglob": partial(_path_glob, prefix="**/"),
    "resolve": lambda state, path, *_, **__: PurePosixPath(_real(state, path)),
    "absolute": lambda state, path: PurePosixPath(_fixed(state, path)),
    "expanduser": lambda state, path: PurePosixPath(_expand(state, path)),
    "iterdir": lambda state, path: [path / name for name in _list(state, path)],
    "read_text": lambda state, path, *_, **__: _read(state, path, False),
    "read_bytes": lambda state, path: _read(state, path, True),
}


def path_attribute(state: State, path: PurePosixPath, name: str) -> Value:
    if state.text_path(path) is None:
        return UNKNOWN
    if name in _PURE_PROPERTIES:
        return getattr(path, name)
    if name == "parents":
        return list(path.parents) if len(path.parts) <= _MOST_PARENTS else state.too_large()
    if name in _PURE_METHODS:
        return Native(partial(_on_text, getattr(path, name), state))
    return Native(partial(_PATH_METHODS[name], state, path)) if name in _PATH_METHODS else UNKNOWN
