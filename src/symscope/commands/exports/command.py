"""The public `exports`."""

import os
from typing import Unpack

from symscope.commands.exports.results import Snapshot
from symscope.inputs.install.wheel import closing_wheels
from symscope.inputs.keywords import MachineOptions, Target, machine_selection


@closing_wheels()
def exports(target: Target, **options: Unpack[MachineOptions]) -> Snapshot:
    """What each binary of a target exports and needs."""
    from symscope.commands.exports.sides import read_side

    return read_side(os.fspath(target), machine_selection(options))
