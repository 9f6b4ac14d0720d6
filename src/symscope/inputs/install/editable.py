"""What `.pth` files add to the import path, and where editable installs keep their modules."""

import ast
import json
import os
import posixpath
import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import pairwise
from typing import Any

from symscope.inputs.install.distribution import Distribution
from symscope.inputs.install.installed import Disk, disk_of, distribution_at, metadata_folders
from symscope.inputs.install.layout import Layout
from symscope.inputs.install.python_syntax import PARSE_ERRORS, parse
from symscope.inputs.install.tree import is_within, tree_path

_FINDER_IMPORT = re.compile(r"import\s+(\w*editable\w*)")


def follow_pth_files(layout: Layout, site: str) -> None:
    for name in layout.tree.list_dir(site):
        is_hook = name.endswith(".start") and "editable" in name
        if is_hook and not layout.tree.is_file(f"{site}/{name.removesuffix('.start')}.pth"):
            layout.lost_editables[f"{site}/{name}"] = "its import hook is not understood"
        if not name.endswith(".pth") or name.startswith("."):
            continue
        owner = layout.owners.get(f"{site}/{name}")
        lines = _read(layout, f"{site}/{name}").decode("utf-8-sig", "replace").splitlines()
        for line in map(str.rstrip, lines):
            if finder := _FINDER_IMPORT.match(line):
                mappings = list(_mappings(layout, f"{site}/{finder[1]}.py"))
                if not mappings:
                    layout.lost_editables[f"{site}/{name}"] = "its import hook is not understood"
                for module, target in mappings:
                    layout.redirects[module] = _place(site, target)
                    _adopt(layout, layout.redirects[module], owner)
            elif line and not line.startswith(("#", "import ", "import\t")):
                _extend_path(layout, folder := _place(site, line), owner)
                if "editable" in name and not layout.tree.is_dir(folder):
                    layout.lost_editables[f"{site}/{name}"] = f"{line} does not exist"


def _read(layout: Layout, path: str) -> bytes:
    with suppress(OSError):
        if file := layout.tree.file(path):
            return file.read()
    return b""


def _place(site: str, path: str) -> str:
    if os.path.isabs(path):
        return tree_path(path)
    return posixpath.normpath(posixpath.join(site, path.replace("\\", "/")))


def _extend_path(layout: Layout, folder: str, owner: Distribution | None) -> None:
    # A wheel's own .pth must not open the host to view.
    is_outside = not any(is_within(folder, site) for site in layout.site_dirs)
    is_source_tree = is_outside and not (owner and owner.wheel)
    disk = disk_of(layout)
    if is_source_tree and disk.is_dir(folder):
        disk.show(folder, layout.tree)
    if folder in layout.import_path or not layout.tree.is_dir(folder):
        return
    layout.import_path.append(folder)
    if is_source_tree and owner:
        owner = _project_in(layout, folder, owner)
        # A project's root holds build folders too, which are no part of the package.
        for name in layout.tree.list_dir(folder):
            path = f"{folder}/{name}"
            is_package = layout.tree.is_file(f"{path}/__init__.py")
            if is_package or layout.tree.is_file(path) or name == owner.name.replace("-", "_"):
                _adopt(layout, path, owner)


def _project_in(layout: Layout, folder: str, lister: Distribution) -> Distribution:
    """`setup.py develop` lists all projects in one .pth, and leaves metadata beside the source."""
    disk = disk_of(layout)
    if lister.metadata or not (folders := metadata_folders(folder, disk)):
        return lister
    project = distribution_at(folders[0], lambda _: lister.companion, disk)
    return layout.distributions.setdefault(project.name, project)


def _adopt(layout: Layout, path: str, owner: Distribution | None) -> None:
    if owner is None or owner.wheel:
        return
    disk = disk_of(layout)
    is_folder = disk.is_dir(path)
    if is_folder and posixpath.dirname(path) in layout.import_path:
        files = disk.walk(path, layout.unreadable_folders)
    else:
        disk.show(posixpath.dirname(path), layout.tree)
        files = disk.walk(path, layout.unreadable_folders) if is_folder else iter([path])
    for file in files:
        layout.owners.setdefault(file, owner)


def _mappings(layout: Layout, finder: str) -> Iterator[tuple[str, str]]:
    """Module names and their places, from the finders that the build backends write."""
    try:
        module = parse(_read(layout, finder))
    except PARSE_ERRORS:
        return
    for node in ast.walk(module):
        match node:
            case (
                ast.Assign(targets=[ast.Name(id="MAPPING")], value=value)
                | ast.AnnAssign(target=ast.Name(id="MAPPING"), value=value)
            ):  # setuptools
                yield from _string_items(_literal(value))
            case ast.Call(
                func=ast.Attribute(attr="map_module"),
                args=[ast.Constant(value=str(name)), ast.Constant(value=str(path))],
            ):  # editables, which maps a whole package by its first file
                yield name, re.sub(r"[/\\]__init__\.py$", "", path)
            case ast.Call(func=ast.Name(id="install" | "MesonpyMetaFinder"), args=arguments):
                values = [_literal(argument) for argument in arguments]
                for value in values[:2]:  # scikit-build-core: source files, then built ones
                    yield from _string_items(value)
                for tops, build in pairwise(values):
                    if isinstance(tops, set) and isinstance(build, str):
                        yield from _meson_mappings(disk_of(layout), build)


def _meson_mappings(disk: Disk, build: str) -> Iterator[tuple[str, str]]:
    with suppress(OSError, ValueError, AttributeError, KeyError):
        plan = json.loads(disk.read(f"{tree_path(build)}/meson-info/intro-install_plan.json"))
        for group in plan.values():
            for source, target in group.items():
                scheme, _, relative = target["destination"].replace("\\", "/").partition("/")
                is_module = relative.endswith((".py", ".so", ".pyd")) or disk.is_dir(
                    tree_path(source)
                )
                if scheme in ("{py_platlib}", "{py_purelib}") and is_module:
                    module = relative.partition(".")[0].removesuffix("/__init__")
                    yield module.replace("/", "."), source


def _literal(node: ast.expr | None) -> Any:
    with suppress(ValueError, TypeError):
        return node and ast.literal_eval(node)


def _string_items(value: Any) -> Iterator[tuple[str, str]]:
    if isinstance(value, dict):
        yield from ((k, v) for k, v in value.items() if isinstance(k, str) and isinstance(v, str))
