"""Reading one target of a comparison, for the machine that the others are for."""

import os
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from symscope.commands.exports.inventory import take_snapshot
from symscope.commands.exports.results import Snapshot
from symscope.commands.exports.snapshot_file import NotJson, read_snapshot
from symscope.errors import InputError
from symscope.findings.merging import merged_unchecked
from symscope.inputs.targets import Selection, sort_targets
from symscope.platforms.machine import parse_platform, parse_python


class MachineHint(NamedTuple):
    """A machine that some target is for. Objects and archives name no Python."""

    platform: str
    python: str | None


def hints_of(snapshot: Snapshot) -> list[MachineHint]:
    return [MachineHint(i.platform, i.python) for i in snapshot.inventories if i.libraries]


def fits_any_machine(target: str) -> bool:
    """Whether a target is a requirement or a lock, so that its wheels are yet to be chosen."""
    if os.path.lexists(target):
        return Path(target).name.startswith("pylock.") and target.endswith(".toml")
    return bool(sort_targets(Selection((target,))).requirements)


def selections(target: str, base: Selection, hints: Iterable[MachineHint]) -> list[Selection]:
    """A selection of the target for each machine that is hinted at. The options override hints."""
    machines = [(base.platform or h.platform, base.python or h.python) for h in hints]
    if not (machines and fits_any_machine(target)):
        return [replace(base, targets=(target,))]
    return [
        replace(base, targets=(target,), platform=platform, python=python)
        for platform, python in dict.fromkeys(machines)
    ]


def read_side(target: str, base: Selection, hints: Sequence[MachineHint] = ()) -> Snapshot:
    if stored := _stored(target):
        return _narrowed(stored, target, base)
    parts = [take_snapshot(selection) for selection in selections(target, base, hints)]
    return replace(
        parts[0],
        inventories=tuple(inventory for part in parts for inventory in part.inventories),
        unchecked=merged_unchecked(item for part in parts for item in part.unchecked),
    )


def _stored(target: str) -> Snapshot | None:
    """The snapshot that a target is, if it is a `.json` file or no other kind of target."""
    if target.lower().endswith(".json") and not os.path.isdir(target):
        return read_snapshot(Path(target))
    if os.path.isfile(target):
        try:
            sort_targets(Selection((target,)))
        except InputError as refusal:
            try:
                return read_snapshot(Path(target))
            except NotJson:
                raise refusal from None
    return None


def _narrowed(snapshot: Snapshot, target: str, base: Selection) -> Snapshot:
    kept = list(snapshot.inventories)
    if base.platform:
        wanted = [str(platform.without_release()) for platform in parse_platform(base.platform)]
        kept = [i for i in kept if i.platform in wanted or not i.libraries]
        if not kept:
            held = " and ".join(sorted({i.platform for i in snapshot.inventories}))
            raise InputError(f"{target}: it is for {held}, which contradicts --platform")
    # A stable-ABI wheel is recorded for one Python, and serves others too.
    python = str(parse_python(base.python or ""))
    return replace(snapshot, inventories=tuple([i for i in kept if i.python == python] or kept))
