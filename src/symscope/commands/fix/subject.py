"""The wheel that a target stands for."""

import os
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from packaging.requirements import Requirement

from symscope.errors import InputError
from symscope.index.progress import Progress, listener
from symscope.index.settings import IndexOptions
from symscope.inputs.gather import Inputs
from symscope.inputs.install.environment import Environment
from symscope.inputs.install.installed import metadata_folders, name_and_version
from symscope.inputs.install.tree import tree_path
from symscope.inputs.install.wheel import Wheel
from symscope.inputs.targets import Selection, sort_targets


class Subject(NamedTuple):
    wheel: Path
    selection: Selection
    installed_in: Environment | None


def subject_of(selection: Selection) -> Subject:
    (target,) = selection.targets
    given = sort_targets(replace(selection, companions=()))
    if given.unreadable:
        raise given.unreadable[0]
    if len(given.wheels) == 1 and not os.path.isdir(target):
        wheel, environment = given.wheels[0], sort_targets(selection).environment
        return Subject(wheel.path, selection, _if_it_has(environment, wheel))
    if not given.requirements:
        raise InputError(f"{target}: fix takes one wheel, or a requirement such as hext==1.0.11")
    return _published(selection)


def _published(selection: Selection) -> Subject:
    """An installed package is fixed by way of the wheel of its release."""
    from symscope.index.client import Index  # the HTTP stack is slow to import

    # Here an index only says where that wheel is, so it doesn't keep the environment from choosing.
    inputs = Inputs(replace(selection, companions=(), deps=False, index=IndexOptions()))
    if inputs.targets.requirements:
        inputs = Inputs(selection)
    environment, wheels = inputs.targets.environment, set()
    for install in inputs:
        for owner in install.layout.distributions.values():
            if owner.companion or not owner.version:
                continue
            if owner.wheel:
                wheels.add(owner.wheel)
                continue
            with Index(selection.index, listener.get(Progress())) as index:
                release = index.find(Requirement(f"{owner.name}=={owner.version}"), install.machine)
                wheels.update(index.download([release]))
    if len(wheels) != 1:
        raise InputError(
            f"{selection.targets[0]} stands for {len(wheels)} wheels: "
            "choose one with --platform and --python"
        )
    (path,) = wheels
    if environment:
        selection = replace(selection, companions=(*selection.companions, str(environment.prefix)))
    return Subject(path, selection, _if_it_has(environment, Wheel.at(path)))


def _if_it_has(environment: Environment | None, wheel: Wheel) -> Environment | None:
    sites = map(tree_path, environment.site_dirs if environment else ())
    names = (name_and_version(folder)[0] for site in sites for folder in metadata_folders(site))
    return environment if wheel.name in names else None
