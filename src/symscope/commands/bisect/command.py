"""The public `bisect`."""

import os
from typing import Unpack

from symscope.commands.bisect.results import Bisection
from symscope.errors import InputError
from symscope.inputs.install.wheel import closing_wheels
from symscope.inputs.keywords import MachineOptions, Target, machine_selection


@closing_wheels()
def bisect(
    project: Target,
    *,
    exports: str | None = None,
    breaks: Target | None = None,
    **options: Unpack[MachineOptions],
) -> Bisection:
    """The first release that starts or stops exporting a symbol, or that breaks a target."""
    from symscope.commands.bisect.bisection import bisect_project

    symbol, target = (exports or "").strip(), os.fspath(breaks or "")
    if bool(symbol) == bool(target):
        raise InputError("give either --exports SYMBOL or --breaks TARGET")
    return bisect_project(os.fspath(project), symbol, target, machine_selection(options))
