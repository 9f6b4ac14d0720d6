"""A folder that is the root of a Linux system, as `debootstrap` or `docker export` makes one."""

import os
from functools import partial
from pathlib import Path

from symscope.inputs.install.root import Root
from symscope.inputs.install.tree import Tree
from symscope.inputs.targets.model import Targets

_MARKS = ("etc/os-release", "usr/lib/os-release", "etc/ld.so.cache", "etc/passwd", "bin/sh")


def add(targets: Targets, path: Path, companion: bool) -> bool:
    if not (path / "usr").is_dir() or (path / "conda-meta").is_dir():
        return False
    new_tree = partial(Tree, os.path.abspath(path).rstrip("/"))
    if not is_system(new_tree()):
        return False
    targets.roots.append(Root(str(path), new_tree, companion))
    return True


def is_system(tree: Tree) -> bool:
    libraries = (name for folder in ("/lib", "/lib64") for name in tree.list_dir(folder))
    has_loader = any(name.startswith(("ld-linux", "ld-musl")) for name in libraries)
    return has_loader or any(tree.is_file(f"/{mark}") for mark in _MARKS)
