"""Packages that are already on disk: their metadata, and which files each one owns."""

import os
import posixpath
import re
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cache, partial
from itertools import filterfalse, repeat

from packaging.tags import Tag, parse_tag
from packaging.utils import canonicalize_name

from symscope.inputs.install.distribution import Distribution, header_values
from symscope.inputs.install.files import READ_ERRORS
from symscope.inputs.install.layout import Layout
from symscope.inputs.install.record import UNLISTED, has_size, recorded_files, recorded_in
from symscope.inputs.install.tree import Tree, host_path, is_within

# Says, by normalised name, whether a package is only context for the targets.
IsCompanion = Callable[[str], bool]

_NEVER_INSTALLED = frozenset(("__pycache__", "node_modules", "CMakeFiles", ".git", ".hg", ".tox"))
_ENVIRONMENT_MARKS = frozenset(("pyvenv.cfg", "conda-meta"))
_METADATA_FILES = {".dist-info": "METADATA", ".egg-info": "PKG-INFO"}


def read_file(path: str) -> bytes:
    """A small file's bytes; none if it is absent, unreadable or not a regular file."""
    with suppress(OSError):
        if os.path.isfile(host_path(path)):
            with open(host_path(path), "rb") as stream:
                return stream.read()
    return b""


class Disk:
    """Where installed packages are read: this host's file system."""

    def read(self, path: str) -> bytes:
        return read_file(path)

    def names_in(self, folder: str) -> list[str]:
        with suppress(OSError):
            return sorted(os.listdir(host_path(folder)))
        return []

    def is_dir(self, path: str) -> bool:
        return os.path.isdir(host_path(path))

    def has(self, path: str) -> bool:
        return os.path.lexists(host_path(path))

    def walk(self, top: str, unreadable: dict[str, str]) -> Iterator[str]:
        return walk(top, unreadable)

    def show(self, folder: str, tree: Tree) -> None:
        tree.expose(folder)


class RootDisk(Disk):
    """The file system of an image or a root folder. No path or link in it leads to the host."""

    def __init__(self, tree: Tree) -> None:
        self._tree = tree

    def read(self, path: str) -> bytes:
        with suppress(*READ_ERRORS):
            if file := self._tree.file(path):
                return file.read()
        return b""

    def names_in(self, folder: str) -> list[str]:
        return self._tree.list_dir(folder)

    def is_dir(self, path: str) -> bool:
        return self._tree.is_dir(path)

    def has(self, path: str) -> bool:
        return self._tree.locate(path) is not None

    def walk(self, top: str, unreadable: dict[str, str]) -> Iterator[str]:
        tree, pending = self._tree, [top]
        real_top = tree.real_path(top)
        seen = {real_top}
        for folder in pending:
            names = tree.list_dir(folder)
            if folder != top and not _ENVIRONMENT_MARKS.isdisjoint(names):
                continue
            if cause := tree.listing_error(folder):
                unreadable[folder] = f"the folder cannot be listed ({cause})"
            for name in names:
                path = f"{folder}/{name}"
                if tree.is_file(path):
                    yield path
                elif name not in _NEVER_INSTALLED and tree.is_dir(path):
                    real = tree.real_path(path)
                    is_link = real != f"{tree.real_path(folder)}/{name}"
                    is_walked_anyway = is_within(real, real_top) or is_within(real_top, real)
                    if real not in seen and not (is_link and is_walked_anyway):
                        seen.add(real)
                        pending.append(path)

    def show(self, folder: str, tree: Tree) -> None:
        """All of it shows already."""


HOST = Disk()


def disk_of(layout: Layout) -> Disk:
    return RootDisk(layout.tree) if layout.is_self_contained else HOST


def metadata_folders(site: str, disk: Disk = HOST) -> list[str]:
    names = disk.names_in(site)
    return [f"{site}/{name}" for name in names if name.endswith(tuple(_METADATA_FILES))]


def name_and_version(folder: str) -> tuple[str, str]:
    name, _, rest = posixpath.splitext(posixpath.basename(folder))[0].partition("-")
    return canonicalize_name(name), rest.partition("-")[0]


def tags_of(folder: str, disk: Disk = HOST) -> frozenset[Tag]:
    found: set[Tag] = set()
    for line in header_values(disk.read(f"{folder}/WHEEL"), b"Tag"):
        with suppress(ValueError):
            found |= parse_tag(line)
    return frozenset(found)


def distribution_at(folder: str, is_companion: IsCompanion, disk: Disk = HOST) -> Distribution:
    name, version = name_and_version(folder)
    metadata = disk.read(f"{folder}/{_METADATA_FILES[posixpath.splitext(folder)[1]]}")
    installer = os.fsdecode(disk.read(f"{folder}/INSTALLER")).strip().lower().partition(" ")[0]
    return Distribution(
        name,
        version,
        tags_of(folder, disk),
        metadata,
        companion=is_companion(name),
        site=posixpath.dirname(folder),
        is_published=not (installer == "conda" or disk.read(f"{folder}/direct_url.json")),
        info_folder=folder,
        installer=installer,
    )


def add_folder(layout: Layout, site: str, is_companion: IsCompanion) -> None:
    """Register the packages in a folder. Files that no RECORD lists go by their top-level name."""
    disk = disk_of(layout)
    disk.show(site, layout.tree)
    tops: dict[str, Distribution | None] = {}
    listed = [distribution_at(f, is_companion, disk) for f in metadata_folders(site, disk)]
    for found in _in_use_first(layout, listed):
        # One that an earlier folder of sys.path also has is never imported.
        in_use = layout.distributions.setdefault(found.name, found)
        is_shadowed = in_use is not found
        if is_shadowed and in_use.site == site and in_use.version != found.version:
            layout.leftovers.append(found)
        recorded = recorded_in(os.fsdecode(disk.read(f"{found.info_folder}/RECORD")))
        for top in {relative.partition("/")[0] for relative in recorded}:
            tops.setdefault(top, None if is_shadowed else found)
        if not is_shadowed:
            joined = map(f"{site}/".__add__, recorded)
            paths = [posixpath.normpath(p) if "./" in p or "//" in p else p for p in joined]
            for path in layout.owners.keys() & paths:
                layout.contested.setdefault(path, []).append(layout.owners[path])
            layout.owners.update(zip(paths, repeat(found)))
    present = dict.fromkeys(disk.walk(site, layout.unreadable_folders))
    _give_to_last_writers(layout)
    for path in filterfalse(present.__contains__, layout.owners):
        is_hidden = any(is_within(path, folder) for folder in layout.unreadable_folders)
        if is_within(path, site) and not (is_hidden or disk.has(path)):
            layout.deleted[path] = layout.owners[path]
    for path in filterfalse(layout.owners.__contains__, present):
        top = path[len(site) + 1 :].partition("/")[0]
        if top not in tops:
            tops[top] = unrecorded_owner(layout, site, top, is_companion)
        if owner := tops[top]:
            layout.owners[path] = owner


def _in_use_first(layout: Layout, listed: list[Distribution]) -> list[Distribution]:
    """Of several records of one project, the one that best describes the files leads."""
    times = Counter(distribution.name for distribution in listed)

    def misfits(distribution: Distribution) -> int:
        files = recorded_files(layout, distribution) if times[distribution.name] > 1 else {}
        return sum(not has_size(layout, path, recorded) for path, recorded in files.items())

    return sorted(listed, key=lambda distribution: (distribution.name, misfits(distribution)))


def _give_to_last_writers(layout: Layout) -> None:
    """A file that several packages list belongs to the one whose RECORD has its size."""
    records = cache(partial(recorded_files, layout))
    for path, others in layout.contested.items():
        claimants = [layout.owners[path], *others]
        fitting = (c for c in claimants if has_size(layout, path, records(c).get(path, UNLISTED)))
        layout.owners[path] = owner = next(fitting, claimants[0])
        others[:] = [claimant for claimant in claimants if claimant is not owner]


def unrecorded_owner(
    layout: Layout, site: str, top: str, is_companion: IsCompanion
) -> Distribution:
    """The owner of `pkg/`, `pkg.libs/` or `pkg.abi3.so` when no metadata names one."""
    name = canonicalize_name(re.split(r"(?<=.)\.", top)[0]).strip("-") or top
    return layout.distributions.setdefault(
        name, Distribution(name, companion=is_companion(name), site=site)
    )


def uninstall(layout: Layout, name: str) -> None:
    if (old := layout.distributions.pop(name, None)) is not None:
        paths = [path for path, owner in layout.owners.items() if owner is old]
        for path in paths:
            del layout.owners[path]
            layout.deleted.pop(path, None)
            layout.contested.pop(path, None)
            layout.tree.remove(path)
        _remove_emptied_folders(layout.tree, paths, old.site)


def _remove_emptied_folders(tree: Tree, removed: list[str], site: str) -> None:
    """An installer does, and Python would take one that stayed for a namespace package."""
    while folders := {f for f in map(posixpath.dirname, removed) if f.startswith(f"{site}/")}:
        removed = [folder for folder in folders if set(tree.list_dir(folder)) <= {"__pycache__"}]
        for folder in removed:
            tree.remove(folder)


def walk(
    top: str, unreadable: dict[str, str], environments: list[str] | None = None
) -> Iterator[str]:
    """Every file below a folder, through links. The environments within are only listed."""
    seen = {os.path.realpath(host_path(top))}
    pending = [top]
    while pending:
        folder = pending.pop()
        try:
            entries = {entry.name: entry for entry in os.scandir(host_path(folder))}
        except OSError as error:
            unreadable[folder] = f"the folder cannot be listed ({error.strerror})"
            continue
        if folder != top and not entries.keys().isdisjoint(_ENVIRONMENT_MARKS):
            if environments is not None:
                environments.append(folder)
            continue
        for name in sorted(entries):
            path, entry = f"{folder}/{name}", entries[name]
            if not os.path.isdir(entry) if entry.is_symlink() else not entry.is_dir():
                yield path
            elif name not in _NEVER_INSTALLED and _is_new(entry, seen):
                pending.append(path)


def _is_new(entry: os.DirEntry[str], seen: set[str]) -> bool:
    """False for a link to a folder that is walked anyway, or that holds the walk itself."""
    if not entry.is_symlink():
        return True
    target = os.path.realpath(entry) + os.sep
    if any(target.startswith(s + os.sep) or s.startswith(target) for s in seen):
        return False
    seen.add(target.rstrip(os.sep))
    return True
