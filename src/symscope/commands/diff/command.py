"""The public `diff`."""

import os
from typing import Unpack

from symscope.commands.diff.results import Diff
from symscope.inputs.install.wheel import closing_wheels
from symscope.inputs.keywords import MachineOptions, Target, Targets, machine_selection, strings


@closing_wheels()
def diff(
    old: Target, new: Target, *, with_: Targets = (), **options: Unpack[MachineOptions]
) -> Diff:
    """What changed between two targets or stored snapshots, and what that does to `with_`."""
    from symscope.commands.diff.comparison import compare_targets

    base = machine_selection(options)
    return compare_targets(os.fspath(old), os.fspath(new), strings(with_), base)
