"""The public `tree`."""

from typing import Unpack

from symscope.commands.tree import openings as tree_view
from symscope.commands.tree.results import Opening, Tree
from symscope.findings.records import Unchecked
from symscope.inputs.install.wheel import closing_wheels
from symscope.inputs.keywords import Options, Targets, selection_of
from symscope.pipeline import Pipeline, open_items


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
        loads=tuple(dict.fromkeys(loads)),
        unchecked=pipeline.unchecked(unsettled),
        analysed=tuple(pipeline.analysed),
    )
