"""The public `why`."""

from typing import Unpack

from symscope.binary.patterns import SymbolPattern
from symscope.commands.tree.results import Dependency
from symscope.commands.why import answers as why_view
from symscope.commands.why.results import Binding, Definition, Explanation
from symscope.errors import InputError
from symscope.findings.records import Unchecked
from symscope.inputs.install.wheel import closing_wheels
from symscope.inputs.keywords import Options, Targets, selection_of
from symscope.pipeline import Pipeline, open_items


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
        bindings=tuple(
            dict.fromkeys(sorted(bindings, key=lambda b: (b.from_, b.symbol, b.to or "")))
        ),
        definitions=tuple(dict.fromkeys(sorted(definitions, key=lambda d: (d.file, d.symbol)))),
        dependencies=tuple(dict.fromkeys(dependencies)),
        unchecked=pipeline.unchecked(unsettled),
        analysed=tuple(pipeline.analysed),
    )
