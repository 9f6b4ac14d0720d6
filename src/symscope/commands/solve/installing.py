"""The line that installs a set of versions, in the words of the user's own tool."""

import shlex
from collections.abc import Collection, Iterator, Mapping
from copy import copy

from packaging.requirements import Requirement

from symscope.commands.solve.situation import Situation, name_of
from symscope.findings.wording import printable
from symscope.index.locks.model import holds
from symscope.index.locks.project import Project
from symscope.inputs.install.tree import tree_path, typed_path
from symscope.rules.causes import installer
from symscope.rules.causes.fix_command import argument
from symscope.rules.causes.solve_command import index_flags

# Each tool's flags: for another folder, for a dependency group, and for an extra.
_FLAGS = {
    "uv": ("--project", "--group", "--optional"),
    "poetry": ("--directory", "--group", "--optional"),
    "pdm": ("--project", "-dG", "-G"),
}


def install_command(
    situation: Situation, pins: Mapping[str, Requirement], chosen: Collection[str]
) -> str | None:
    """`chosen` are the pins that a project must state."""
    listed = situation.listed
    if not pins:
        return None
    if listed and listed.project and listed.tool in _FLAGS and listed.project.path.is_file():
        stated = [pin for name, pin in pins.items() if name in chosen]
        lines = _additions(situation, listed.tool, listed.project, stated)
        return printable(" && ".join(map(shlex.join, lines))) or None
    given = situation.given_wheels.items()
    words = index_flags(situation.targets.selection.index)
    words += [argument(wheel.path) for name, wheel in given if name not in pins]
    words += map(str, pins.values())
    if situation.install.is_environment:
        return printable(installer.install_command(situation.install, *words))
    return printable(shlex.join(["pip", "install", *words]))


def _additions(
    situation: Situation, tool: str, project: Project, pins: list[Requirement]
) -> Iterator[list[str]]:
    """An `add` for each part of the project that names a package. Any other is a dependency."""
    folder_flag, group_flag, extra_flag = _FLAGS[tool]
    sections: dict[tuple[str, ...], list[Requirement]] = {(): project.dependencies or []}
    sections |= {(group_flag, name): members for name, members in project.groups.items()}
    sections |= {(extra_flag, name): members for name, members in project.extras.items()}
    in_use = {(name_of(r), r.specifier) for r in situation.asked}
    additions: dict[tuple[str, ...], list[str]] = {}
    for pin in pins:
        places = [
            (flags, old)
            for flags, members in sections.items()
            for old in members
            if name_of(old) == pin.name and holds(old.marker, situation.machine)
        ]
        used = [(flags, old) for flags, old in places if (pin.name, old.specifier) in in_use]
        for flags, old in used or places or [((), pin)]:
            new = copy(old)
            new.specifier = pin.specifier
            additions.setdefault(flags, []).append(str(new))
    folder = typed_path(tree_path(project.path.parent))
    for number, (flags, words) in enumerate(additions.items(), 1):
        # The project may not resolve until its last part has changed.
        waits = ["--frozen"] * (tool == "uv" and number < len(additions))
        yield [tool, "add", *([folder_flag, folder] * (folder != ".")), *waits, *flags, *words]
