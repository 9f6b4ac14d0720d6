"""The public `link` function."""

import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from symscope.binary.model import text
from symscope.binary.source import MalformedBinary
from symscope.errors import InputError, NothingToCheck
from symscope.files.overwrites import reads
from symscope.findings.merging import merged_findings, merged_unchecked
from symscope.findings.records import Finding, Unchecked
from symscope.findings.wording import printable
from symscope.linker.build_tree import BuildTree, commands_in
from symscope.linker.command import Command
from symscope.linker.dialects.parse import parse
from symscope.linker.files import Files
from symscope.linker.link import Link
from symscope.linker.results import LinkReport, LinkStep
from symscope.rules.link import LINK_RULES
from symscope.rules.link.scene import Scene
from symscope.rules.link.unchecked import unchecked
from symscope.rules.load.unreadable_file import for_file


def link(
    build_dir: str | os.PathLike[str] | None = None,
    *,
    command: Sequence[str | os.PathLike[str]] = (),
    cwd: str | os.PathLike[str] = ".",
) -> LinkReport:
    """Predict, without linking, every link of a build folder, or one command that runs in `cwd`."""
    if (build_dir is None) == (not command):
        raise InputError("give either a build folder, or a link command after --")
    files = Files()
    tree = BuildTree(Path(cwd, build_dir or ""), files)
    if build_dir is None:
        commands = _commands_of([command] if isinstance(command, str) else command, Path(cwd))
    else:
        reads(tree.folder)
        tree.read_commands()
        commands = tree.commands
        if not (commands or tree.unreadable):
            unknown = " with a linker that symscope knows" * bool(tree.unrecognised)
            raise NothingToCheck(
                f"{tree.folder}: this build links no program or shared library{unknown}"
            )
    commands = [
        each
        for one in commands
        for each in [replace(one, arch=arch) for arch in dict.fromkeys(one.all_arches)] or [one]
    ]
    findings: list[Finding] = [for_file(*error.split(": ", 1)) for error in tree.unreadable]
    open_items = [*map(_unrecognised, tree.unrecognised)]
    steps = []
    for one in commands:
        try:
            scene = Scene(Link(one, files), tree)
            findings += [finding for rule in LINK_RULES for finding in rule.check(scene)]
        except (MalformedBinary, InputError) as error:
            findings.append(for_file(*str(error).split(": ", 1)))
            continue
        findings += [for_file(a.name, a.error) for a in scene.link.line.absent if a.error]
        open_items += unchecked(scene)
        steps.append(_step(scene.link))
    return LinkReport(
        findings=merged_findings(findings),
        unchecked=merged_unchecked(open_items),
        members=tuple(dict.fromkeys(member for step in steps for member in step.members)),
        links=tuple(steps),
    )


def _unrecognised(output: str) -> Unchecked:
    return Unchecked(
        id=f"link:unrecognised:{output}",
        message=printable(f"{output} is linked by a program that symscope does not know"),
        fix="give the command that it runs, after --",
        files=(output,),
        libraries=(),
    )


def _commands_of(command: Sequence[str | os.PathLike[str]], folder: Path) -> list[Command]:
    words = [os.fspath(word) for word in command]
    # A line that was copied from a log and quoted whole.
    found = list(commands_in(words[0], folder)) if len(words) == 1 else [parse(words, folder)]
    if not found or found[0] is None:
        raise InputError(f"{words[0][:80]}: not a link by a compiler or linker that symscope knows")
    commands = [one for one in found if one and (one.items or one.uncompiled)]
    if not commands:
        raise InputError(f"{words[0][:80]}: the command has no inputs")
    return commands


def _step(link: Link) -> LinkStep:
    table = link.table
    used = {name for unit in table.units for name in table.references(unit)}
    used.update(link.required, link.command.wanted, *(u.object.common_sizes for u in table.units))
    suppliers = {text(name): found for name in sorted(used) if (found := link.supplier_of(name))}
    return LinkStep(
        output=link.output,
        target=link.command.target,
        linker=link.command.linker.value,
        members=tuple(unit.name for unit in link.members),
        suppliers=(suppliers),
    )
