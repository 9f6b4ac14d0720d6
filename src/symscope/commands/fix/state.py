"""One build of the wheel, analysed on every machine that it claims."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property
from pathlib import Path

from symscope.errors import InputError
from symscope.findings.merging import merged_reports
from symscope.inputs.targets import Selection
from symscope.loader.analysis import Analysis
from symscope.loader.model import Library, Outcome
from symscope.pipeline import Pipeline, report_on

# For each file, the names that end in each way: bound to a file, or an `Outcome` without one.
BindingTable = dict[str, dict[str, set[bytes]]]


class State:
    def __init__(self, wheel: Path, selection: Selection) -> None:
        self.wheel = wheel
        pipeline = Pipeline(replace(selection, targets=(str(wheel),)))
        if unreadable := pipeline.inputs.targets.unreadable:
            raise InputError("\n".join(map(str, unreadable)))
        self.analyses = [
            pipeline.analyse(install)
            for install in pipeline.installs()
            if any(d.wheel == wheel for d in install.layout.distributions.values())
        ]
        reports = [report_on(analysis) for analysis in self.analyses]
        self.findings_by_analysis = {
            analysis: report.findings
            for analysis, report in zip(self.analyses, reports, strict=True)
        }
        whole = merged_reports(reports)
        self.findings = {finding.id: finding for finding in whole.findings}
        self.unchecked = pipeline.unchecked(whole.unchecked)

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
