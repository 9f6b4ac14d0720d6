"""The public functions that compare releases. Each imports its machinery when it is called."""

import os
from typing import Unpack

from symscope.errors import InputError
from symscope.inputs.keywords import MachineOptions, Target, Targets, machine_selection, strings
from symscope.inputs.wheel import closing_wheels
from symscope.releases.results import Bisection, Diff, Snapshot


@closing_wheels()
def exports(target: Target, **options: Unpack[MachineOptions]) -> Snapshot:
    """What each binary of a target exports and needs."""
    from symscope.releases.sides import read_side

    return read_side(os.fspath(target), machine_selection(options))


@closing_wheels()
def diff(
    old: Target, new: Target, *, with_: Targets = (), **options: Unpack[MachineOptions]
) -> Diff:
    """What changed between two targets or stored snapshots, and what that does to `with_`."""
    from symscope.releases.comparison import compare_targets

    base = machine_selection(options)
    return compare_targets(os.fspath(old), os.fspath(new), strings(with_), base)


@closing_wheels()
def bisect(
    project: Target,
    *,
    exports: str | None = None,
    breaks: Target | None = None,
    **options: Unpack[MachineOptions],
) -> Bisection:
    """The first release that starts or stops exporting a symbol, or that breaks a target."""
    from symscope.releases.bisection import bisect_project

    symbol, target = (exports or "").strip(), os.fspath(breaks or "")
    if bool(symbol) == bool(target):
        raise InputError("give either --exports SYMBOL or --breaks TARGET")
    return bisect_project(os.fspath(project), symbol, target, machine_selection(options))
