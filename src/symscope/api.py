"""The public `why`, `tree` and `run`, and the survey of targets that they share."""

from collections.abc import Iterable, Iterator
from typing import TypeVar, Unpack

from symscope.errors import InputError
from symscope.inputs.gather import Inputs
from symscope.inputs.install import Install
from symscope.inputs.keywords import Options, Targets, selection_of, strings
from symscope.inputs.wheel import closing_wheels
from symscope.loader.analysis import Analysis
from symscope.loader.scenarios import analyse
from symscope.results import Analysed, Finding, Unchecked
from symscope.rules import unchecked, unreadable_file
from symscope.rules.merging import merged_unchecked
from symscope.rules.summary import summary_of
from symscope.running.results import Run, RunReport
from symscope.views import tree as tree_view
from symscope.views import why as why_view
from symscope.views.patterns import SymbolPattern
from symscope.views.results import Binding, Definition, Dependency, Explanation, Tree

_T = TypeVar("_T")

DEFAULT_TIMEOUT = 120.0


@closing_wheels()
def why(symbol: str, targets: Targets = (), **options: Unpack[Options]) -> Explanation:
    """Who defines a symbol, who refers to it and who wins; or who loads a library."""
    if not symbol.strip():
        raise InputError("the symbol is empty: give a name or a glob, such as 'pthreadpool_*'")
    survey, pattern = Survey(targets, options), SymbolPattern(symbol.strip())
    bindings: list[Binding] = []
    definitions: list[Definition] = []
    dependencies: list[Dependency] = []
    for analysis in survey:
        bindings += why_view.bindings(analysis, pattern)
        definitions += why_view.definitions(analysis, pattern)
        dependencies += why_view.loaders(analysis, symbol.strip())
    return Explanation(
        bindings=_distinct(sorted(bindings, key=lambda b: (b.from_, b.symbol, b.to or ""))),
        definitions=_distinct(sorted(definitions, key=lambda d: (d.file, d.symbol))),
        dependencies=_distinct(dependencies),
        unchecked=survey.unchecked(with_unreadable=True),
        analysed=tuple(survey.analysed),
    )


@closing_wheels()
def tree(targets: Targets = (), **options: Unpack[Options]) -> Tree:
    """How each library is found, or every place where it is looked for in vain."""
    survey = Survey(targets, options)
    loads = _distinct(load for analysis in survey for load in tree_view.openings(analysis))
    return Tree(
        loads=loads,
        unchecked=survey.unchecked(with_unreadable=True),
        analysed=tuple(survey.analysed),
    )


@closing_wheels()
def run(
    targets: Targets = (), *, timeout: float = DEFAULT_TIMEOUT, **options: Unpack[Options]
) -> RunReport:
    """Run the targets' imports, or a script, in child processes. This runs their code."""
    from symscope.running.launcher import Launcher  # no other command needs these
    from symscope.running.runner import run_install

    survey = Survey(targets, options)
    sorted_targets = survey.inputs.targets
    runs: list[Run] = []
    refusals: dict[str, InputError] = {}
    for install in survey.installs():
        try:
            launcher = Launcher.for_install(
                install, sorted_targets.environment, survey.selection.sysroot
            )
        except InputError as error:
            refusals[str(install.machine.platform)] = error
            continue
        runs += run_install(launcher, survey.imports, sorted_targets.scripts, timeout)
    if refusals and len(refusals) >= len({item.platform for item in survey.analysed}):
        raise next(iter(refusals.values()))
    survey.inputs.left_out |= {platform: str(error) for platform, error in refusals.items()}
    return RunReport(
        runs=tuple(runs),
        unchecked=survey.unchecked(with_unreadable=True),
        analysed=tuple(survey.analysed),
    )


class Survey:
    """Analyses one install after another, so that only one is in memory."""

    def __init__(self, targets: Targets, options: Options) -> None:
        self.imports = strings(options.get("imports", ()))
        self.selection = selection_of(targets, options)
        self.inputs = Inputs(self.selection)
        self.analysed: list[Analysed] = []
        self._unchecked: list[Unchecked] = []
        self._unreadable: list[Finding] = []

    def __iter__(self) -> Iterator[Analysis]:
        for install in self.installs():
            analysis = analyse(install, self.imports, self.inputs.targets.scripts)
            self._unchecked += unchecked.unchecked(analysis)
            self._unreadable += unreadable_file.check(analysis)
            yield analysis

    def installs(self) -> Iterator[Install]:
        for install in self.inputs:
            self.analysed.append(summary_of(install))
            yield install
        self.inputs.refuse_if_nothing_was_read(bool(self.analysed))

    def not_analysed(self) -> tuple[Unchecked, ...]:
        """Only the inputs that could not be read, or were left out."""
        self._unchecked.clear()
        return self.unchecked(with_unreadable=True)

    def unchecked(self, with_unreadable: bool = False) -> tuple[Unchecked, ...]:
        found = [unchecked.left_out(*item) for item in self.inputs.left_out.items()]
        if with_unreadable:
            wheels = map(unreadable_file.for_wheel, self.inputs.targets.unreadable)
            found += map(unchecked.unreadable, [*wheels, *self._unreadable])
        return merged_unchecked([*self._unchecked, *found])


def _distinct(records: Iterable[_T]) -> tuple[_T, ...]:
    return tuple(dict.fromkeys(records))
