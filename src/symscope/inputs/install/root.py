"""A Linux system other than this host's, and the Pythons in it. Paths are the system's own."""

import os
import posixpath
import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property

from symscope.inputs.install.environment import SITE_PATTERNS
from symscope.inputs.install.installed import RootDisk, metadata_folders
from symscope.inputs.install.tree import Tree
from symscope.platforms.machine import Python, parse_python

_DEFAULT_PATH = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"
_LIBRARY_FOLDER = re.compile(r"(python|pypy)3\.\d+t?")
_DEEPEST_PREFIX = 9
_HOLD_NO_PYTHON = frozenset("/proc /sys /dev /usr/include /usr/share/doc /usr/share/locale".split())
_NOT_ENTERED = frozenset("site-packages dist-packages node_modules .git __pycache__".split())


@dataclass(frozen=True)
class RootPython:
    """An installation of Python, or a virtual environment."""

    prefix: str
    base_prefix: str
    python: Python
    site_dirs: tuple[str, ...]
    interpreter: str | None
    more_import_path: tuple[str, ...] = ()  # what PYTHONPATH adds, where no package is installed


@dataclass(eq=False)
class Root:
    target: str  # as the user typed it
    new_tree: Callable[[], Tree]
    companion: bool
    # An image's settings.
    variables: Mapping[str, str] = field(default_factory=dict)
    command: tuple[str, ...] = ()
    user: str = ""

    @cached_property
    def tree(self) -> Tree:
        """For looking around. An install gets a new one, since it lays wheels into it."""
        return self.new_tree()

    @property
    def _disk(self) -> RootDisk:
        return RootDisk(self.tree)

    def folders_of(self, variable: str, default: str = "") -> tuple[str, ...]:
        entries = self.variables.get(variable, default).split(":")
        return tuple(posixpath.normpath(entry) for entry in entries if entry.startswith("/"))

    @cached_property
    def pythons(self) -> list[RootPython]:
        """First the one that the image's command runs, or else `python3`."""
        found = [python for prefix in self._folders() for python in self._pythons_at(prefix)]
        found = [python for python in found if python.interpreter or self.has_packages(python)]
        commands = (*self.command[:1], "python3", "python")
        first = next(filter(None, (self.python_run_as(name, found) for name in commands)), None)
        found.sort(key=lambda python: python is not first)
        return [self._with_python_path(python) for python in found[:1]] + found[1:]

    def python_run_as(self, command: str, among: list[RootPython]) -> RootPython | None:
        """The Python that a command starts: an interpreter, a script's, or a prefix's."""
        tree = self.tree
        places = (posixpath.join(f, command) for f in self.folders_of("PATH", _DEFAULT_PATH))
        path = next(filter(tree.is_file, places), posixpath.normpath(command))
        file = tree.file(path)
        if script := re.match(rb"#! *(/\S+)", file.read(256) if file else b""):
            path = os.fsdecode(script[1])
        real, folder = tree.real_path(path), tree.real_path(posixpath.dirname(path))
        # A virtual environment's interpreter is a link to another's, so its place decides.
        for python in sorted(among, key=lambda python: python.prefix == python.base_prefix):
            is_here = python.prefix == python.base_prefix or folder == f"{python.prefix}/bin"
            is_same = python.interpreter and tree.real_path(python.interpreter) == real
            if python.prefix == real or (is_here and is_same):
                return python
        return None

    def has_packages(self, python: RootPython) -> bool:
        return any(map(self._is_filled, python.site_dirs))

    def _is_filled(self, site: str) -> bool:
        return any(name != "README.txt" for name in self.tree.list_dir(site))

    def has_module(self, python: RootPython, module: str) -> bool:
        top = module.partition(".")[0]
        folders = (*python.site_dirs, *python.more_import_path)
        return any(name.split(".")[0] == top for f in folders for name in self.tree.list_dir(f))

    def _folders(self) -> Iterator[str]:
        """Those that may be a prefix. Links are not followed, so each comes once."""
        tree, pending = self.tree, [""]
        for folder in pending:
            names = tree.list_dir(folder or "/")
            yield folder
            # uv's cache holds environments that nobody runs. `os.py` marks a standard library.
            is_leaf = not {"CACHEDIR.TAG", "pyvenv.cfg"}.isdisjoint(names)
            is_leaf |= "os.py" in names and bool(_LIBRARY_FOLDER.search(folder))
            if is_leaf or folder.count("/") >= _DEEPEST_PREFIX:
                continue
            for name in names:
                path = f"{folder}/{name}"
                is_skipped = name in _NOT_ENTERED or path in _HOLD_NO_PYTHON
                is_skipped |= name == "pkgs" and "urls.txt" in tree.list_dir(path)  # conda's cache
                if not is_skipped and tree.is_dir(path) and tree.real_path(path) == path:
                    pending.append(path)

    def _pythons_at(self, prefix: str) -> Iterator[RootPython]:
        tree = self.tree
        lines = os.fsdecode(self._disk.read(f"{prefix}/pyvenv.cfg")).splitlines()
        config = {k.strip().lower(): v.strip() for k, _, v in (x.partition("=") for x in lines)}
        folders = [
            f"{prefix}/{lib}/{name}"
            for lib in ("lib", "lib64")
            for name in filter(_LIBRARY_FOLDER.fullmatch, tree.list_dir(f"{prefix}/{lib}"))
        ]
        # conda adds a link named python3.1 beside python3.11, and /lib is often one to /usr/lib.
        folders = [folder for folder in folders if tree.real_path(folder) == folder]
        if not config:
            folders = [folder for folder in folders if tree.is_file(f"{folder}/os.py")]
        names = dict.fromkeys(posixpath.basename(folder) for folder in folders)
        base = config.get("home", prefix).rstrip("/").removesuffix("/bin")
        for name in names:
            if python := parse_python(name):
                sees_base = config.get("include-system-site-packages", "").lower() == "true"
                sites = self._sites(prefix, name)
                if sees_base or not config:
                    user = f"{self._user_base}/lib/{name}/site-packages"
                    sites = [*(sites if config else ()), user, *self._sites(base, name)]
                real = {tree.real_path(site): None for site in sites if tree.is_dir(site)}
                commands = (name, "python3", "python") if config or len(names) == 1 else (name,)
                programs = (f"{prefix}/bin/{command}" for command in commands)
                yield RootPython(
                    prefix or "/",
                    base or "/",
                    python,
                    tuple(real) or (f"{prefix}/lib/{name}/site-packages",),
                    next(filter(tree.is_file, programs), None),
                )

    def _sites(self, prefix: str, library: str) -> list[str]:
        version = library.removeprefix("python").removeprefix("pypy")
        patterns: tuple[str, ...] = SITE_PATTERNS
        # Fedora's pip installs into /usr/local, unless another Python is at home there.
        if not self.tree.is_file(f"{prefix}/local/lib/{library}/os.py"):
            local = (f"local/{lib}/{library}/site-packages" for lib in ("lib64", "lib"))
            is_fedora = prefix == "/usr" and self.tree.is_file(f"/usr/lib64/{library}/os.py")
            patterns = (*(local if is_fedora else ()), *patterns)
        return [f"{prefix}/{pattern.format(version=version)}" for pattern in patterns]

    @cached_property
    def _user_base(self) -> str:
        user = self.user.partition(":")[0] or "0"
        rows = (row.split(":") for row in os.fsdecode(self._disk.read("/etc/passwd")).splitlines())
        homes = (row[5] for row in rows if len(row) > 5 and user in (row[0], row[2]))
        home = self.variables.get("HOME") or next(homes, "/root")
        return self.variables.get("PYTHONUSERBASE") or f"{home}/.local"

    def _with_python_path(self, python: RootPython) -> RootPython:
        folders = [self.tree.real_path(f) for f in self.folders_of("PYTHONPATH")]
        folders = [f for f in folders if self.tree.is_dir(f) and f not in python.site_dirs]
        sites = [folder for folder in folders if metadata_folders(folder, self._disk)]
        return replace(
            python,
            site_dirs=(*sites, *python.site_dirs),
            more_import_path=tuple(folder for folder in folders if folder not in sites),
        )
