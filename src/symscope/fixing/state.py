"""One build of the wheel, analysed on every machine that it claims."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property
from pathlib import Path

from symscope.errors import InputError
from symscope.inputs.gather import Inputs
from symscope.inputs.targets import Selection
from symscope.loader.analysis import Analysis
from symscope.loader.model import Library, Outcome
from symscope.loader.scenarios import analyse
from symscope.results import Finding, Unchecked
from symscope.rules import unchecked
from symscope.rules.checks import CHECK_RULES
from symscope.rules.merging import merged_findings, merged_unchecked

# For each file, the names that end in each way: bound to a file, or an `Outcome` without one.
BindingTable = dict[str, dict[str, set[bytes]]]


class State:
    def __init__(self, wheel: Path, selection: Selection) -> None:
        self.wheel = wheel
        inputs = Inputs(replace(selection, targets=(str(wheel),)))
        if inputs.targets.unreadable:
            raise InputError("\n".join(map(str, inputs.targets.unreadable)))
        self.analyses = [
            analyse(install)
            for install in inputs
            if any(d.wheel == wheel for d in install.layout.distributions.values())
        ]
        self._left_out = inputs.left_out
        self.findings_by_analysis = {
            analysis: merged_findings(f for rule in CHECK_RULES for f in rule.check(analysis))
            for analysis in self.analyses
        }

    @cached_property
    def findings(self) -> dict[str, Finding]:
        each = (finding for found in self.findings_by_analysis.values() for finding in found)
        return {finding.id: finding for finding in merged_findings(each)}

    @property
    def unchecked(self) -> tuple[Unchecked, ...]:
        found = [item for analysis in self.analyses for item in unchecked.unchecked(analysis)]
        return merged_unchecked([*found, *(unchecked.left_out(*x) for x in self._left_out.items())])

    def holds(self, library: Library) -> bool:
        return library.owner is not None and library.owner.wheel == self.wheel

    def libraries(self) -> Iterator[tuple[Analysis, str, Library]]:
        """Each of the wheel's binaries with its name, once for each machine that can load it."""
        for analysis in self.analyses:
            for library in installed_libraries(analysis):
                if self.holds(library):
                    yield analysis, analysis.display(library), library

    @cached_property
    def bindings(self) -> BindingTable:
        table: BindingTable = defaultdict(lambda: defaultdict(set))
        for analysis in self.analyses:
            groups = {(x.library, b) for x, _, _ in analysis.each_loaded() for b in x.bindings}
            for asker, group in groups:
                target = group.target if group.outcome is Outcome.BOUND else None
                end = analysis.display(target) if target else group.outcome
                table[analysis.display(asker)][end] |= group.names
        return table


def installed_libraries(analysis: Analysis) -> list[Library]:
    binaries = dict.fromkeys(analysis.install.binaries.values())
    return list(filter(None, map(analysis.world.library_of, binaries)))
