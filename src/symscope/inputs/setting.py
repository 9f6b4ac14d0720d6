"""Laying folders, single binaries and wheels into an environment, or into an empty one."""

import os
import posixpath
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from symscope.binary.model import Kind
from symscope.inputs.install.editable import follow_pth_files
from symscope.inputs.install.environment import Environment, interpreter_fault
from symscope.inputs.install.facts import Reader
from symscope.inputs.install.files import DiskFile
from symscope.inputs.install.installed import IsCompanion, add_folder, uninstall, unrecorded_owner
from symscope.inputs.install.layout import Layout, empty_layout
from symscope.inputs.install.model import Binary, Install
from symscope.inputs.install.tree import Tree, host_path, is_within, tree_path
from symscope.inputs.install.wheel import Wheel
from symscope.inputs.rooted import Rooted
from symscope.inputs.targets import Targets
from symscope.platforms.machine import Machine, System, host_platform
from symscope.platforms.processors import Processor, default_processor, host_processor

_LIBRARY_PATH = {
    System.GLIBC: "LD_LIBRARY_PATH",
    System.MUSL: "LD_LIBRARY_PATH",
    System.MACOS: "DYLD_LIBRARY_PATH",
}


@dataclass
class Setting:
    """All that is on disk, which is the same for every set of wheels."""

    targets: Targets
    reader: Reader
    sysroot: str | None
    has_fixed_floor: bool
    # The installed packages that answer a requirement, and whether each is only a companion.
    stand_ins: dict[str, bool] = field(default_factory=dict)
    processor: Processor | None = None  # from --cpu
    rooted: Rooted | None = None  # the Python of an image or a root folder

    def layout(self, machine: Machine, wheels: Sequence[Wheel]) -> Layout:
        if self.rooted:
            layout = _root_layout(self.rooted, machine)
        elif self.targets.is_on_disk:
            layout = self._disk_layout(machine)
        else:
            layout = empty_layout(machine, "" if self._uses_host(machine, wheels) else self.sysroot)
        for wheel in wheels:
            uninstall(layout, wheel.name)
            wheel.install(layout)
        for site in layout.site_dirs:
            follow_pth_files(layout, site)
        # A script imports the modules beside it. Last, so that no source hides what was given.
        for folder in dict.fromkeys(tree_path(script.parent) for script in self.targets.scripts):
            layout.tree.expose(folder)
            layout.import_path.append(folder)
        if self.sysroot:
            _keep_links_to_the_host(layout)
        if not self.has_fixed_floor:
            layout.machine = _with_common_floor(layout)
        return layout

    def install(self, machine: Machine, wheels: Sequence[Wheel]) -> Install:
        targets, platform = self.targets, machine.platform
        uses_host = self._uses_host(machine, wheels)
        named = [place.path for place in targets.binaries if not place.companion]
        install = Install(
            self.layout(machine, wheels),
            self.reader,
            has_real_system=uses_host or bool(self.sysroot),
            is_environment=targets.environment is not None,
            processor=self._processor(machine, is_hosts=uses_host and not self.rooted),
            has_fixed_floor=self.has_fixed_floor,
            stand_ins=tuple(sorted(self.stand_ins)),
            downloads_by_name=targets.downloads_by_name,
            named_paths=tuple(map(tree_path, (*named, *targets.packages_in_environment))),
        )
        if self.rooted:
            _settle_in_root(install, self.rooted)
        install.conda.forget_what_was_left_out()
        if uses_host and platform.system in _LIBRARY_PATH:
            folders = os.getenv(_LIBRARY_PATH[platform.system], "").split(":")
            install.library_path = tuple(map(tree_path, filter(None, folders)))
        if targets.environment and install.has_real_system:
            interpreter = interpreter_of(targets.environment, install)
            if interpreter and install.image_of(interpreter):
                install.interpreter = install.layout.tree.real_path(interpreter.path)
            if uses_host:
                install.interpreter_fault = interpreter_fault(targets.environment)
        return install

    def _uses_host(self, machine: Machine, wheels: Sequence[Wheel]) -> bool:
        """A wheel tagged `linux_…` promises nothing: it is for the machine that built it."""
        subjects = (w for w in wheels if not (w.companion or w.distribution.conda))
        own = [tag.platform for wheel in subjects for tag in wheel.tags]
        native = [platform for platform in own if platform != "any"]
        is_local_build = bool(native) and all(tag.startswith("linux_") for tag in native)
        is_host = machine.platform.without_release() == host_platform().without_release()
        is_given = self.sysroot or self.has_fixed_floor or self.rooted
        return (self.targets.is_on_disk or is_local_build) and is_host and not is_given

    def _processor(self, machine: Machine, is_hosts: bool) -> Processor | None:
        """`--cpu` is for its own architecture. The others of a wheelhouse keep their defaults."""
        if self.processor and self.processor.arch == machine.platform.arch:
            return self.processor
        return host_processor() if is_hosts else default_processor(machine.platform)

    def _disk_layout(self, machine: Machine) -> Layout:
        targets, environment = self.targets, self.targets.environment
        tree = Tree(self.sysroot or "", ignores_case=not machine.platform.is_linux)
        folders = {tree_path(place.path): place.companion for place in targets.folders}
        sites = [*map(tree_path, environment.site_dirs)] if environment else []
        binaries = [tree_path(place.path) for place in targets.binaries]
        homes = [_import_root(path) for path in binaries]
        homes = [h for h in homes if not any(is_within(h, site) for site in (*folders, *sites))]
        order = list(dict.fromkeys([*folders, *homes, *sites]))
        prefix = tree_path(environment.prefix) if environment else order[0]
        base_prefix = tree_path(environment.base_prefix) if environment else prefix
        layout = Layout(machine, tree, prefix, base_prefix, order, order.copy())
        for folder in (prefix, *homes):
            tree.expose(folder)
        for folder, companion in folders.items():
            add_folder(layout, folder, _always(companion))
        for site in sites:
            add_folder(layout, site, self._is_context)
        for path in binaries:
            if path not in layout.owners:
                root = _import_root(path)
                top = posixpath.relpath(path, root).partition("/")[0]
                layout.owners[path] = unrecorded_owner(layout, root, top, _always(True))
        return layout

    def _is_context(self, name: str) -> bool:
        return not self.targets.whole_environment and self.stand_ins.get(name, True)


def _root_layout(rooted: Rooted, machine: Machine) -> Layout:
    root, python, _ = rooted
    sites = list(python.site_dirs)
    import_path = [*python.more_import_path, *sites]
    layout = Layout(machine, root.new_tree(), python.prefix, python.base_prefix, sites, import_path)
    layout.is_self_contained = True
    for site in filter(layout.tree.is_dir, sites):
        add_folder(layout, site, _always(root.companion))
    return layout


def _settle_in_root(install: Install, rooted: Rooted) -> None:
    root, python, _ = rooted
    install.root = root.target
    install.has_real_system = install.is_environment = True
    install.library_path = root.folders_of("LD_LIBRARY_PATH")
    if python.interpreter is None and "python" in root.tree.list_dir(f"{python.prefix}/bin"):
        install.interpreter_fault = (
            f"bin/python leads to no file: {python.base_prefix} has no Python"
        )
    interpreter = install.binary_at(python.interpreter) if python.interpreter else None
    if interpreter and install.image_of(interpreter):
        install.interpreter = install.layout.tree.real_path(interpreter.path)


def interpreter_of(environment: Environment, install: Install) -> Binary | None:
    for path in map(tree_path, environment.interpreters):
        # On Windows, a virtual environment's own python.exe only launches the real one.
        is_launcher = posixpath.basename(posixpath.dirname(path)) == "Scripts"
        binary = None if is_launcher else install.binary_at(path)
        if binary and any(image.kind is Kind.EXECUTABLE for image in binary.images):
            return binary
    return None


def _keep_links_to_the_host(layout: Layout) -> None:
    """An installer may link files to its own store, which no sysroot holds."""
    for path in [path for path in layout.owners if not layout.tree.is_file(path)]:
        if os.path.isfile(host_path(path)):
            layout.tree.lay(path, DiskFile(host_path(path)))


def _always(answer: bool) -> IsCompanion:
    return lambda _: answer


def _import_root(path: str) -> str:
    """The folder above a file's outermost package."""
    folder = posixpath.dirname(path)
    while folder != "/" and Path(host_path(folder), "__init__.py").is_file():
        folder = posixpath.dirname(folder)
    return folder


def _with_common_floor(layout: Layout) -> Machine:
    """The oldest release on which every package can be installed."""
    platform = layout.machine.platform
    claims = [owner.claim_on(platform) for owner in layout.distributions.values()]
    releases = [claim.release for claim in claims if claim]
    floor = max(filter(None, releases)) if releases and all(releases) else None
    return replace(layout.machine, platform=replace(platform, release=floor))
