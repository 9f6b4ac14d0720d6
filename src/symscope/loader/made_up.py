"""Whether a module that has no file may be provided all the same, by what has run so far."""

import posixpath
from collections.abc import Iterable
from contextlib import suppress

from packaging.utils import canonicalize_name

from symscope.inputs.install.files import READ_ERRORS
from symscope.inputs.install.layout import Layout
from symscope.inputs.install.model import Binary
from symscope.loader.process import Process
from symscope.startup import Startup
from symscope.startup.steps import Line

_CHANGES_THE_SEARCH = (b"sys.path", b"addsitedir", b"meta_path")


def may_be(
    process: Process, startup: Startup, modules_run: Iterable[str], module: str, line: Line | None
) -> bool:
    install = process.world.install
    layout, (parent, _, name) = install.layout, module.rpartition(".")
    package = layout.owners.get(startup.find(parent) or "") if parent else None
    makers = {package, layout.owners.get(line.path) if line else None} - {None}
    found = filter(None, map(startup.find, modules_run))
    sources = [path for path in found if path.endswith(".py") and layout.owners.get(path) in makers]
    sources += [line.path] if line else []
    if not parent:
        return _is_provided_by_hand(layout, startup, sources, name)
    if package and not install.is_environment:
        # Such as PyQt5-sip, which puts a module into PyQt5's folder.
        not_given = package.dependencies(install.machine).keys() - layout.distributions.keys()
        if any(n.startswith(canonicalize_name(module.partition(".")[0])) for n in not_given):
            return True
    if startup.may_make_up(sources, module) or _sets(startup, sources, parent, name):
        return True
    return any(x.binary and x.owner in makers and _mentions(x.binary, name) for x in process.loaded)


def _sets(startup: Startup, sources: Iterable[str], parent: str, name: str) -> bool:
    """Whether another module gives the package such an attribute."""
    last = parent.rpartition(".")[2]
    signs = (f".{name} = ".encode(), f"setattr({last}".encode(), f"{last}.__dict__".encode())
    return any(sign in text for text in map(startup.text, sources) for sign in signs)


def _is_provided_by_hand(layout: Layout, startup: Startup, sources: list[str], top: str) -> bool:
    """By an alias in `sys.modules`, an import hook, or a folder that is put on `sys.path`."""
    texts = list(map(startup.text, sources))
    quoted = (f'"{top}"'.encode(), f"'{top}'".encode())
    if any(word in text for text in texts if b"sys.modules" in text for word in quoted):
        return True
    files = (f"{site}/{name}" for site in layout.site_dirs for name in layout.tree.list_dir(site))
    if any(top.encode() in startup.text(file) for file in files if _is_hook(file)):
        return True
    if not any(sign in text for text in texts for sign in _CHANGES_THE_SEARCH):
        return False
    # A script may add any folder, and a package one of the environment's.
    is_script = any(path not in layout.owners for path in sources)
    code = (path for path in layout.owners if path.endswith((".py", ".pyc", ".so", ".pyd")))
    return is_script or any(f"/{top}/" in path or f"/{top}." in path for path in code)


def _is_hook(path: str) -> bool:
    return path.endswith((".pth", ".start")) or "editable" in posixpath.basename(path)


def _mentions(binary: Binary, name: str) -> bool:
    """Native code can register modules too. It must then hold their names."""
    with suppress(*READ_ERRORS), binary.file.mapped() as content:
        # Rust ends no string with NUL, and a short name is found in any binary by chance.
        return content.find(name.encode() + b"\0" * (len(name) < 3)) >= 0
    return True
