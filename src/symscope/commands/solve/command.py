"""The public `solve`."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Unpack, overload

from symscope.commands.check.settings import read_config
from symscope.commands.solve.results import Solution, WorkingRange
from symscope.errors import InputError
from symscope.files.overwrites import guarding_files
from symscope.index.progress import Progress, listener
from symscope.inputs.install.wheel import closing_wheels
from symscope.inputs.keywords import Options, Target, Targets, selection_of, strings
from symscope.pipeline import Pipeline

DEFAULT_BUDGET = 40


@overload
def solve(
    targets: Targets = (),
    *,
    keep: str | Iterable[str] = (),
    range: None = None,
    budget: int = DEFAULT_BUDGET,
    config: Target | bool | None = None,
    **options: Unpack[Options],
) -> Solution: ...


@overload
def solve(
    targets: Targets = (),
    *,
    keep: str | Iterable[str] = (),
    range: str,
    budget: int = DEFAULT_BUDGET,
    config: Target | bool | None = None,
    **options: Unpack[Options],
) -> WorkingRange: ...


def solve(
    targets: Targets = (),
    *,
    keep: str | Iterable[str] = (),
    range: str | None = None,
    budget: int = DEFAULT_BUDGET,
    config: Target | bool | None = None,
    **options: Unpack[Options],
) -> Solution | WorkingRange:
    """The smallest change of versions that leaves `check` with no error. Nothing is installed.

    With `range`, the releases of that project with which the targets load.
    """
    from symscope.commands.solve.checker import Checker  # these are slow to import
    from symscope.commands.solve.situation import Situation, package_list
    from symscope.commands.solve.solution import solve_install
    from symscope.commands.solve.working_range import parse_dependency, working_range
    from symscope.index.client import Index

    if budget < 1:
        raise InputError("the budget must be at least 1")
    wanted = None if range is None else parse_dependency(range)
    with guarding_files(), closing_wheels():
        settings, selection = read_config(config), selection_of(targets, options)
        selection = replace(selection, companions=(*selection.companions, *settings.companions))
        pipeline, progress = Pipeline(selection), listener.get(Progress())
        listed, places = package_list(pipeline.inputs.targets), pipeline.inputs.targets.index
        if listed and not pipeline.inputs.targets.locks:
            places = listed.options.merged(places)  # an environment's project has its own indexes
        with Index(places, progress) as index:
            checker = Checker(pipeline, index, settings, progress)
            situation = Situation(checker, strings(keep), listed)
            if wanted:
                return working_range(checker, situation, wanted, budget)
            return solve_install(checker, situation, budget)
