"""The public `why`, `tree` and `run`."""

from collections.abc import Iterable
from typing import TypeVar, Unpack

from symscope.errors import InputError
from symscope.inputs.keywords import Options, Targets, selection_of
from symscope.inputs.wheel import closing_wheels
from symscope.pipeline import Pipeline, open_items
from symscope.results import Unchecked
from symscope.running.results import Run, RunReport
from symscope.views import tree as tree_view
from symscope.views import why as why_view
from symscope.views.patterns import SymbolPattern
from symscope.views.results import Binding, Definition, Dependency, Explanation, Opening, Tree

_T = TypeVar("_T")

DEFAULT_TIMEOUT = 120.0


@closing_wheels()
def why(symbol: str, targets: Targets = (), **options: Unpack[Options]) -> Explanation:
    """Who defines a symbol, who refers to it and who wins; or who loads a library."""
    if not symbol.strip():
        raise InputError("the symbol is empty: give a name or a glob, such as 'pthreadpool_*'")
    pipeline, pattern = Pipeline(selection_of(targets, options)), SymbolPattern(symbol.strip())
    bindings: list[Binding] = []
    definitions: list[Definition] = []
    dependencies: list[Dependency] = []
    unsettled: list[Unchecked] = []
    for analysis in pipeline.analyses():
        unsettled += open_items(analysis)
        bindings += why_view.bindings(analysis, pattern)
        definitions += why_view.definitions(analysis, pattern)
        dependencies += why_view.loaders(analysis, symbol.strip())
    return Explanation(
        bindings=_distinct(sorted(bindings, key=lambda b: (b.from_, b.symbol, b.to or ""))),
        definitions=_distinct(sorted(definitions, key=lambda d: (d.file, d.symbol))),
        dependencies=_distinct(dependencies),
        unchecked=pipeline.unchecked(unsettled),
        analysed=tuple(pipeline.analysed),
    )


@closing_wheels()
def tree(targets: Targets = (), **options: Unpack[Options]) -> Tree:
    """How each library is found, or every place where it is looked for in vain."""
    pipeline = Pipeline(selection_of(targets, options))
    loads: list[Opening] = []
    unsettled: list[Unchecked] = []
    for analysis in pipeline.analyses():
        unsettled += open_items(analysis)
        loads += tree_view.openings(analysis)
    return Tree(
        loads=_distinct(loads),
        unchecked=pipeline.unchecked(unsettled),
        analysed=tuple(pipeline.analysed),
    )


@closing_wheels()
def run(
    targets: Targets = (), *, timeout: float = DEFAULT_TIMEOUT, **options: Unpack[Options]
) -> RunReport:
    """Run the targets' imports, or a script, in child processes. This runs their code."""
    from symscope.running.launcher import Launcher  # no other command needs these
    from symscope.running.runner import run_install

    pipeline = Pipeline(selection_of(targets, options))
    sorted_targets = pipeline.inputs.targets
    runs: list[Run] = []
    refusals: dict[str, InputError] = {}
    for install in pipeline.installs():
        try:
            launcher = Launcher.for_install(
                install, sorted_targets.environment, pipeline.selection.sysroot
            )
        except InputError as error:
            refusals[str(install.machine.platform)] = error
            continue
        runs += run_install(launcher, pipeline.selection.imports, sorted_targets.scripts, timeout)
    if refusals and len(refusals) >= len({item.platform for item in pipeline.analysed}):
        raise next(iter(refusals.values()))
    pipeline.inputs.left_out |= {platform: str(error) for platform, error in refusals.items()}
    return RunReport(
        runs=tuple(runs),
        unchecked=pipeline.unchecked(),
        analysed=tuple(pipeline.analysed),
    )


def _distinct(records: Iterable[_T]) -> tuple[_T, ...]:
    return tuple(dict.fromkeys(records))
