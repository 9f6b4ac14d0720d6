"""importlib, and the attributes that every module has."""

import posixpath
from pathlib import PurePosixPath

from packaging.utils import canonicalize_name

from symscope.platforms.suffixes import extension_suffixes
from symscope.startup.evaluator.state import State
from symscope.startup.evaluator.values import UNKNOWN, Native, Record, Ref, Value
from symscope.startup.finder import STANDARD_LIBRARY, absolute_name, package_of
from symscope.startup.stdlib.registry import Models
from symscope.startup.steps import LoadExtension

MODELS = Models()
MODELS.constants["importlib.machinery.EXTENSION_SUFFIXES"] = lambda state: list(
    extension_suffixes(state.layout.machine)
)
MODELS.functions["pkgutil.extend_path"] = lambda _, path, name: path


def module_attributes(state: State, module: str, path: str) -> dict[str, Value]:
    folders = list(state.sources.finder.folders(module))
    file = None if path in folders else path
    package = module if folders else package_of(module, path)
    spec = {
        "name": module,
        "origin": file,
        "parent": package,
        "submodule_search_locations": folders or None,
    }
    attributes = {"__name__": module, "__file__": file, "__package__": package}
    return {**attributes, "__spec__": Record(spec), **({"__path__": folders} if folders else {})}


def _module_name(module: Value) -> str:
    name = module.name if isinstance(module, Ref) else module
    if not isinstance(name, str) or not name:
        raise TypeError
    return name


@MODELS.function("importlib.import_module")
def _import_module(state: State, name: Value, package: Value = None) -> Value:
    state.need(name)
    absolute = absolute_name(_module_name(name), package or "")
    return state.import_module(absolute) if absolute else UNKNOWN


@MODELS.function("builtins.__import__")
def _import(
    state: State,
    name: Value,
    globals: Value = None,
    locals: Value = None,
    fromlist: Value = (),
    level: Value = 0,
) -> Value:
    state.need(name)
    package = globals["__package__"] if level else None
    module = _import_module(state, "." * min(level, 99) + name, package)
    return module if fromlist or level else Ref(name.partition(".")[0])


@MODELS.constant("sys.modules")
def _modules(state: State) -> Record:
    def forget(name: Value, default: Value = None) -> Value:
        state.forgotten_modules.add(_module_name(name))
        return UNKNOWN

    return Record({"__getitem__": Native(lambda n: Ref(_module_name(n))), "pop": Native(forget)})


@MODELS.function("importlib.util.find_spec")
def _find_spec(state: State, name: Value, package: Value = None) -> Value:
    module = absolute_name(_module_name(name), package or "") or ""
    if module.partition(".")[0] in STANDARD_LIBRARY:
        return UNKNOWN
    path = state.sources.finder.find(module)
    return module_attributes(state, module, path)["__spec__"] if path else None


@MODELS.function("importlib.machinery.FileFinder")
def _file_finder(state: State, folder: Value, *_: Value) -> Value:
    where = state.text_path(folder)

    def find_spec(name: Value) -> Value:
        found = state.sources.finder.search_in([where or ""], name.rpartition(".")[2])[0]
        return found and Record({"name": name, "origin": found})

    return Record({"find_spec": Native(find_spec)}) if where else UNKNOWN


@MODELS.function("importlib.resources.files")
def _files(state: State, package: Value) -> PurePosixPath:
    finder, name = state.sources.finder, _module_name(package)
    folders = finder.folders(name) or finder.folders(name.rpartition(".")[0])
    return PurePosixPath(folders[0])


@MODELS.function("importlib.resources.as_file")
def _as_file(_: State, path: Value) -> Record:
    return Record({"__enter__": Native(lambda: path)})


@MODELS.function("importlib.resources.path")
def _resource(state: State, package: Value, name: Value) -> Record:
    return _as_file(state, _files(state, package) / name)


@MODELS.function("inspect.getfile")
def _file_of(state: State, module: Value) -> Value:
    return state.sources.finder.find(_module_name(module)) or UNKNOWN


@MODELS.function("importlib.metadata.version")
def _version(state: State, name: Value) -> Value:
    return state.layout.distributions[canonicalize_name(name)].version


@MODELS.function("importlib.metadata.distribution")
def _distribution(state: State, name: Value) -> Record:
    site = PurePosixPath(state.layout.site_dirs[0])
    return Record({"version": _version(state, name), "locate_file": Native(site.joinpath)})


@MODELS.function("importlib.machinery.ExtensionFileLoader")
def _extension_loader(state: State, name: Value, path: Value) -> Record:
    def load(*_: Value) -> Value:
        file = state.text_path(path)
        if file is None:
            return state.unknown_load()
        if posixpath.splitext(file)[1] != ".py" and state.tree.is_file(state.located(file)):
            state.steps.append(LoadExtension(state.located(file), state.line))
        return UNKNOWN

    return Record({"load_module": Native(load), "create_module": Native(load)})


@MODELS.function("importlib.util.spec_from_file_location")
def _spec_from_file(
    state: State, name: Value, location: Value = None, loader: Value = None, **_: Value
) -> Record:
    loader = loader or _extension_loader(state, name, location)
    return Record({"name": name, "origin": location, "loader": loader})


@MODELS.function("importlib.util.spec_from_loader", "importlib.machinery.ModuleSpec")
def _spec_from_loader(_: State, name: Value, loader: Value, **__: Value) -> Record:
    return Record({"name": name, "loader": loader})


@MODELS.function("importlib.util.module_from_spec")
def _module_from_spec(state: State, spec: Value) -> Value:
    # An extension is opened here already, and only initialised by `exec_module`.
    return state.call(state.attribute(state.attribute(spec, "loader"), "create_module"), [], {})
