"""Choosing the machines to analyse for: options first, then tags, then binaries, then the host."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from packaging.tags import Tag

from symscope.binary.model import Image
from symscope.inputs import machines
from symscope.inputs.install.environment import Environment
from symscope.inputs.install.installed import metadata_folders, tags_of
from symscope.inputs.install.layout import Layout, empty_layout
from symscope.inputs.install.model import Install
from symscope.inputs.install.tree import Tree, tree_path
from symscope.inputs.install.wheel import Wheel
from symscope.inputs.locked_machines import machines_for
from symscope.inputs.setting import Setting, interpreter_of
from symscope.platforms.machine import Machine, Platform, Python, System, host_platform, host_python

# For files that name neither, so that the answer is the same on every host.
_NEUTRAL = Machine(Platform(System.GLIBC, "x86_64"), Python((3, 11)))


@dataclass
class Choice:
    setting: Setting
    platforms: Sequence[Platform]  # from --platform
    python: Python | None  # from --python

    def machines(self) -> list[Machine]:
        targets = self.setting.targets
        if targets.environment:
            return [self.machine_of(targets.environment)]
        if targets.locks and not (targets.is_on_disk or self._told_platforms()):
            lists, every = (
                [lock.packages for lock in targets.locks],
                targets.selection.all_platforms,
            )
            return machines_for(lists, self.platforms, self.python, every)
        downloads = targets.requirements or targets.locks
        fallback = Machine(host_platform(), host_python()) if downloads else _NEUTRAL
        return [
            Machine(platform, python)
            for platform in self.platforms or self._told_platforms() or [fallback.platform]
            for python in self._pythons(platform.without_release(), fallback.python)
        ]

    def tags_of(self, wheel: Wheel) -> frozenset[Tag]:
        """Unless the machine is given, a plain linux wheel is for the libc that it needs."""
        is_plain = all(tag.platform.startswith("linux_") for tag in wheel.tags)
        if not is_plain or self.platforms or self.setting.targets.environment:
            return wheel.tags
        alone = Install(empty_layout(_NEUTRAL), self.setting.reader)
        wheel.install(alone.layout)
        images = _images_in(alone)
        return frozenset(machines.with_libc_named(tag, images) for tag in wheel.tags)

    def admits(self, environment: Environment) -> bool:
        """Whether an environment is for the machine that the options name."""
        machine = self.machine_of(environment)
        is_platform = not self.platforms or machine.platform in self.platforms
        return is_platform and self.python in (None, machine.python)

    def machine_of(self, environment: Environment) -> Machine:
        tree = Tree(self.setting.sysroot or "")
        tree.expose(tree_path(environment.prefix))
        probe = Install(Layout(_NEUTRAL, tree, "/", "/", ["/"]), self.setting.reader)
        interpreter = interpreter_of(environment, probe)
        own = machines.platforms_of_images(interpreter.images) if interpreter else []
        tags = [tag for tag in _installed_tags(environment.site_dirs) if tag.platform != "any"]
        # A foreign environment's interpreter link may lead to this host's Python.
        if not any(machines.runs_on(tag, platform) for tag in tags for platform in own):
            own = machines.claimed_platforms(tags) or own or self._platforms_of_binaries()
        python = environment.python
        # On Windows, no folder's name tells a free-threaded environment from another.
        if machines.pinned_pythons(tags) == [threaded := replace(python, free_threaded=True)]:
            python = threaded
        for asked in self.platforms:
            if not own or asked.without_release() in own:
                return Machine(asked, python)
        host = host_platform().without_release()
        best = max(
            own or [host], key=lambda p: (sum(machines.runs_on(t, p) for t in tags), p == host)
        )
        return Machine(best, python)

    def _told_platforms(self) -> list[Platform]:
        wheels = self.setting.targets.wheels
        tags = [tag for wheel in wheels if not wheel.companion for tag in self.tags_of(wheel)]
        tags += self._folder_tags
        claimed = machines.claimed_platforms(tags)
        if not claimed:
            companions = machines.claimed_platforms(t for w in wheels for t in self.tags_of(w))
            return self._platforms_of_binaries() or companions
        if any(tag.platform.startswith("linux_") for tag in tags):
            return sorted({machines.with_real_libc(platform, self._images) for platform in claimed})
        return claimed

    def _platforms_of_binaries(self) -> list[Platform]:
        # A pure wheel may carry helper programs for any system: only its modules tell.
        is_on_disk = self.setting.targets.is_on_disk
        return machines.platforms_of_images(
            [i for i in self._images if is_on_disk or i.entry_points]
        )

    def _pythons(self, platform: Platform, default: Python) -> list[Python]:
        targets = self.setting.targets
        if self.python:
            return [self.python]
        if targets.is_on_disk:
            told = machines.pinned_pythons(self._folder_tags)
            if told := told or machines.pythons_of_modules(self._probe.binaries):
                return told
        subjects = [wheel for wheel in targets.wheels if not wheel.companion]
        are_pinned = machines.pinned_pythons(tag for wheel in subjects for tag in wheel.tags)
        return machines.pythons_for(subjects if are_pinned else targets.wheels, platform, default)

    @cached_property
    def _folder_tags(self) -> list[Tag]:
        return _installed_tags(place.path for place in self.setting.targets.folders)

    @cached_property
    def _probe(self) -> Install:
        """The targets' files, laid out only to see what their binaries are."""
        wheels = [wheel for wheel in self.setting.targets.wheels if not wheel.companion]
        return self.setting.install(_NEUTRAL, wheels)

    @cached_property
    def _images(self) -> list[Image]:
        return _images_in(self._probe)


def _images_in(install: Install) -> list[Image]:
    binaries = [b for b in install.binaries.values() if not install.is_test_data(b)]
    return [image for binary in binaries for image in binary.images]


def _installed_tags(sites: Iterable[Path]) -> list[Tag]:
    folders = [folder for site in sites for folder in metadata_folders(tree_path(site))]
    return [tag for folder in folders for tag in tags_of(folder)]
