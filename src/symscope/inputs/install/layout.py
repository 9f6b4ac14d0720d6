"""Where packages go: the install scheme of one Python, with the files in it."""

import posixpath
from dataclasses import dataclass, field

from symscope.inputs.install.distribution import Distribution
from symscope.inputs.install.tree import Tree, is_within
from symscope.platforms.machine import Machine, System

# Wheels are laid out under this prefix. No real machine has it, so no absolute path matches it.
VIRTUAL_PREFIX = "/<prefix>"


@dataclass(eq=False)
class Layout:
    """Installed files and their owners. Nothing here depends on what the binaries hold."""

    machine: Machine
    tree: Tree
    prefix: str
    base_prefix: str
    # The folders whose `.pth` files run. Wheels go into the first, and names are relative to it.
    site_dirs: list[str]
    # `sys.path` without the standard library: the site folders and what `.pth` files add.
    import_path: list[str] = field(default_factory=list)
    # Modules that an editable install's finder maps to a file or folder, by dotted name.
    redirects: dict[str, str] = field(default_factory=dict)
    distributions: dict[str, Distribution] = field(default_factory=dict)
    owners: dict[str, Distribution] = field(default_factory=dict)  # every installed file
    deleted: dict[str, Distribution] = field(default_factory=dict)  # listed in a RECORD, and absent
    # The files that several packages list, each with those that don't own it now.
    contested: dict[str, list[Distribution]] = field(default_factory=dict)
    # Records that an upgrade left behind, beside those of the release that is in use.
    leftovers: list[Distribution] = field(default_factory=list)
    # The `.pth` files of editable installs whose modules could not be found, with the cause.
    lost_editables: dict[str, str] = field(default_factory=dict)
    unreadable_folders: dict[str, str] = field(default_factory=dict)  # with the cause
    # Whether its paths are those of an image or another root, and mean nothing on this host.
    is_self_contained: bool = False

    @property
    def scripts_dir(self) -> str:
        is_windows = self.machine.platform.system is System.WINDOWS
        return posixpath.join(self.prefix, "Scripts" if is_windows else "bin")

    def display(self, path: str) -> str:
        """The name by which reports know a file: relative to site-packages, if it is installed."""
        if not path.startswith("/"):
            return path
        for folder in self.site_dirs:
            if is_within(path, folder):
                below = path[len(folder) :].lstrip("/")
                is_plain = below and "./" not in f"{below}/" and "//" not in f"{below}/"
                return below if is_plain else posixpath.relpath(path, folder)
        if is_within(path, self.prefix) and (path in self.owners or self.prefix == VIRTUAL_PREFIX):
            return posixpath.relpath(path, self.site_dirs[0])
        return path[1:] if path[2:3] == ":" else path


def site_packages(prefix: str, machine: Machine) -> str:
    if machine.platform.system is System.WINDOWS:
        return f"{prefix}/Lib/site-packages"
    return f"{prefix}/lib/python{machine.python}/site-packages"


def empty_layout(machine: Machine, sysroot: str | None = None) -> Layout:
    """A fresh environment that sees nothing of the host."""
    tree = Tree(sysroot, ignores_case=not machine.platform.is_linux)
    site = site_packages(VIRTUAL_PREFIX, machine)
    return Layout(machine, tree, VIRTUAL_PREFIX, VIRTUAL_PREFIX, [site], [site])
