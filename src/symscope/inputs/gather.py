"""From what the user asked for to the installs that are analysed."""

import os
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import chain
from typing import NamedTuple

from packaging.utils import canonicalize_name
from packaging.version import InvalidVersion

from symscope.binary.model import Kind
from symscope.cache.location import cache_dir
from symscope.errors import InputError
from symscope.files.overwrites import reads
from symscope.index.progress import Progress, listener
from symscope.inputs import machines
from symscope.inputs.choice import Choice
from symscope.inputs.install.distribution import Distribution
from symscope.inputs.install.environment import (
    Environment,
    environment_of_interpreter,
    users_environment,
)
from symscope.inputs.install.facts import Reader
from symscope.inputs.install.installed import metadata_folders, name_and_version
from symscope.inputs.install.model import Install
from symscope.inputs.install.tree import host_path, tree_path
from symscope.inputs.install.wheel import ForeignWheel, Wheel
from symscope.inputs.rooted import Rooted, chosen_pythons
from symscope.inputs.setting import Setting
from symscope.inputs.targets import Selection, Targets, sort_targets
from symscope.inputs.targets.model import Wanted
from symscope.platforms.machine import Machine, host_platform, parse_platform, parse_python
from symscope.platforms.processors import parse_processor


class Plan(NamedTuple):
    """What one install is made of."""

    setting: Setting
    machine: Machine
    wheels: list[Wheel]

    def install(self) -> Install:
        return self.setting.install(self.machine, self.wheels)

    def at_hand(self) -> list[Distribution]:
        """The packages whose dependencies `--deps` fetches."""
        installed = self.setting.layout(self.machine, self.wheels).distributions.values()
        # A conda package's dependencies are no names on a Python index.
        return [replace(d, metadata=b"") if d.conda else d for d in installed]


class Inputs:
    """Iterating gives one install for each machine and each set of wheels that go together."""

    def __init__(self, selection: Selection) -> None:
        self._selection = selection
        if selection.sysroot and not os.path.isdir(selection.sysroot):
            raise InputError(f"--sysroot {selection.sysroot}: no such folder")
        reads(*filter(None, [selection.sysroot]))
        platforms = parse_platform(selection.platform) if selection.platform else ()
        python, named = parse_python(selection.python or ""), None
        self.targets = sort_targets(selection)
        if selection.python and not python and not self.targets.roots:
            named = environment_of_interpreter(selection.python)
            python = named.python
        # What was asked for and could not be analysed, each with the reason.
        self.left_out: dict[str, str] = {}
        cpu = selection.cpu or selection.default_cpu
        self._setting = Setting(
            self.targets,
            Reader(cache_dir() / "facts" if selection.cache else None),
            os.path.abspath(selection.sysroot) if selection.sysroot else None,
            has_fixed_floor=any(platform.release for platform in platforms),
            processor=parse_processor(cpu) if cpu else None,
        )
        self._choice = Choice(self._setting, platforms, python)
        self._rooted: list[Rooted] = []
        if self.targets.roots:
            self._rooted = chosen_pythons(self.targets, self._setting.reader, platforms)
        else:
            self._settle_environment(named)

    def __iter__(self) -> Iterator[Install]:
        return (install for install, _ in self.with_targets())

    def with_targets(self) -> Iterator[tuple[Install, Targets]]:
        """Each install, with the targets that would give just that one."""
        is_empty, archs = True, set[str]()
        named = self._setting.processor if self._selection.cpu else None
        apart = map(self._installs_apart, self.targets.apart)
        for install, targets in chain(self._installs(), *apart):
            is_empty = False
            _refuse_inert_targets(install)
            archs.add(install.machine.platform.arch)
            yield install, targets
        if named and archs and named.arch not in archs:
            raise InputError(f"--cpu {named} is no processor for {' or '.join(sorted(archs))}")
        if is_empty and self.targets.unreadable:
            raise InputError("\n".join(map(str, self.targets.unreadable)))

    def _installs_apart(self, selection: Selection) -> Iterator[tuple[Install, Targets]]:
        """What was found in a folder, not named, cannot stop the rest."""
        try:
            inner = Inputs(selection)
            self.targets.unreadable += inner.targets.unreadable
            yield from inner._installs()
            self.left_out |= inner.left_out
        except InputError as error:
            self.left_out[selection.targets[0]] = str(error)

    def _installs(self) -> Iterator[tuple[Install, Targets]]:
        return ((plan.install(), self.targets) for plan in self.plans())

    def plans(self, fetch: Callable[[Plan], list[Wheel]] | None = None) -> Iterator[Plan]:
        """Each downloads what it needs when its turn comes. `fetch` may do that in its stead."""
        targets = self.targets
        has_more_than_wheels = targets.is_on_disk or targets.requirements or targets.locks
        plans = [
            plan
            for plan in self._local_plans()
            if has_more_than_wheels
            or plan.setting.rooted
            or any(targets.scripts or not wheel.companion for wheel in plan.wheels)
        ]
        self._account_for_unused_wheels({plan.machine: plan.wheels for plan in plans})
        for plan in plans:
            fetched = (fetch or self._fetch)(plan)
            for together in machines.installable_sets([*plan.wheels, *fetched]):
                yield plan._replace(wheels=together)

    def _local_plans(self) -> Iterator[Plan]:
        """One for each machine, with the given wheels that fit it."""
        tags = {wheel: self._choice.tags_of(wheel) for wheel in self.targets.wheels}
        places = [
            (replace(self._setting, rooted=rooted), rooted.machine) for rooted in self._rooted
        ]
        for setting, machine in places or [(self._setting, m) for m in self._choice.machines()]:
            if setting.rooted:
                machine = replace(machine, platform=machine.platform.without_release())
            yield Plan(setting, machine, [w for w in tags if machines.fits(tags[w], machine)])

    def _settle_environment(self, named: Environment | None) -> None:
        """Decide whether the user's environment takes part, and which of its packages are meant."""
        targets, selection = self.targets, self._selection
        given = len(selection.targets) + len(selection.requirement_files)
        # A script's imports come from the environment, unless `--with` supplies them.
        only_scripts = given == len(targets.scripts) and not (given and selection.companions)
        if targets.environment is None and only_scripts:
            targets.environment = named or users_environment()
            targets.whole_environment = True
            if targets.environment is None:
                raise InputError(
                    "no environment is activated and there is no .venv here: give a wheel, "
                    "an environment, a folder or a requirement, or --python INTERPRETER"
                )
        if targets.environment:
            if not self._choice.admits(targets.environment):
                raise InputError(
                    f"{targets.environment.prefix} is for "
                    f"{self._choice.machine_of(targets.environment)}, "
                    "which contradicts --platform or --python"
                )
            self._take_installed(targets.environment)
        elif named or targets.requirements:
            found = named or users_environment()
            is_fit = found and self._choice.admits(found) and (named or self._takes_wheels(found))
            if found and is_fit and (self._take_installed(found) or named):
                targets.environment = found

    def _takes_wheels(self, environment: Environment) -> bool:
        machine = self._choice.machine_of(environment)
        return all(w.companion or machines.fits(w.tags, machine) for w in self.targets.wheels)

    def _take_installed(self, environment: Environment) -> bool:
        """Let the installed packages answer the requirements that they satisfy."""
        # With an index option, the question is about the files that it leads to.
        if not self.targets.requirements or self.targets.names_an_index:
            return False
        from symscope.index.selection import applies  # slow to import

        machine = self._choice.machine_of(environment)
        sites = map(tree_path, reversed(environment.site_dirs))
        versions = dict(name_and_version(f) for site in sites for f in metadata_folders(site))
        # Two versions of one project are compared as wheels: an environment holds only one.
        constraints = [Wanted(constraint, True) for constraint in self.targets.constraints]
        for want in (*self.targets.requirements, *constraints):
            if applies(want.requirement, machine) and not _is_met(want, versions):
                versions.pop(canonicalize_name(want.requirement.name), None)
        met = [want for want in self.targets.requirements if _is_met(want, versions)]
        self.targets.requirements = [w for w in self.targets.requirements if w not in met]
        self.targets.met_requirements = met
        for want in sorted(met, key=lambda want: not want.companion):
            self._setting.stand_ins[canonicalize_name(want.requirement.name)] = want.companion
        return bool(met)

    def _account_for_unused_wheels(self, plans: Mapping[Machine, Sequence[Wheel]]) -> None:
        options = filter(None, (self._selection.platform, self._selection.python))
        wanted = " or ".join(map(str, plans)) or " with Python ".join(options)
        used = {wheel for wheels in plans.values() for wheel in wheels}
        projects = {wheel.name for wheel in used}
        for wheel in self.targets.wheels:
            # `--with wheelhouse/` is expected to hold other platforms' builds too.
            if wheel in used or (wheel.companion and (wheel.name in projects or not plans)):
                continue
            is_pure = any(tag.platform == "any" for tag in wheel.tags)
            is_modelled = is_pure or machines.claimed_platforms(wheel.tags)
            reason = f"it is not for {wanted}" if wanted else "its Python is not modelled"
            reason = reason if is_modelled else "its platform is not modelled"
            if not plans:
                raise ForeignWheel(wheel.path, reason)
            self.left_out[wheel.path.name] = reason

    def resolution(self) -> list[object]:
        """What the requirements, locks and dependencies stand for now, on each machine."""
        from symscope.inputs.downloads import resolution

        requests = map(self._request, self._local_plans())
        return [item for request in requests for item in resolution(self.targets, *request)]

    def download_machine(self, plan: Plan) -> Machine:
        """The plan's machine with its release, where that limits which wheels install."""
        if plan.setting.rooted:
            return plan.setting.rooted.machine
        is_host = plan.machine.platform == host_platform().without_release()
        if is_host and not self._choice.platforms:
            return replace(plan.machine, platform=host_platform())
        return plan.machine

    def _request(self, plan: Plan) -> tuple[Machine, Iterable[Distribution] | None]:
        """The machine to download for and, with `--deps`, the packages that are at hand."""
        return self.download_machine(plan), plan.at_hand() if self._selection.deps else None

    def _fetch(self, plan: Plan) -> list[Wheel]:
        targets = self.targets
        if not (targets.requirements or targets.locks or self._selection.deps):
            return []
        from symscope.inputs.downloads import download  # the HTTP stack is slow to import

        downloaded = download(targets, *self._request(plan), listener.get(Progress()))
        self.left_out |= downloaded.unavailable
        for wheel in downloaded.wheels:
            wheel.verify()
        return downloaded.wheels


def _refuse_inert_targets(install: Install) -> None:
    for binary in filter(None, map(install.binary_at, install.named_paths)):
        if binary.images and all(image.kind is Kind.INERT for image in binary.images):
            raise InputError(
                f"{host_path(binary.path)}: nothing can load this {binary.images[0].format} file. "
                "It is an object file, a core dump, debug information, or code for another device"
            )


def _is_met(want: Wanted, versions: Mapping[str, str]) -> bool:
    requirement = want.requirement
    version = versions.get(canonicalize_name(requirement.name))
    with suppress(InvalidVersion):
        if version is not None and not (requirement.url or want.hashes):
            return requirement.specifier.contains(version, prereleases=True)
    return False
