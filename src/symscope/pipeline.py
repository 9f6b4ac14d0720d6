"""The one way from targets to findings: targets, install, analysis, rules. Every command takes it.

The loaders and the rules are imported late, since a cached check and several commands need neither.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from typing import TYPE_CHECKING

from symscope.findings.merging import merged_findings, merged_reports, merged_unchecked
from symscope.findings.records import Analysed, Finding, Report, Unchecked
from symscope.findings.rule import with_owner_first
from symscope.inputs.gather import Inputs
from symscope.inputs.install.model import Install
from symscope.inputs.install.remembered import Remembered
from symscope.inputs.targets import Selection
from symscope.rules import input_gaps
from symscope.rules.causes.solve_command import with_solve_remedies
from symscope.rules.summary import summary_of

if TYPE_CHECKING:
    from symscope.loader.analysis import Analysis


class Pipeline:
    """One pass over some targets. It works an install at a time, so that only one is in memory."""

    def __init__(self, selection: Selection) -> None:
        self.selection = selection
        self.inputs = Inputs(selection)
        self.analysed: list[Analysed] = []

    def installs(self, reads_code: bool = True) -> Iterator[Install]:
        """Targets to installs: one for each machine, and each set of wheels that go together."""
        for install in self.inputs:
            install.reads_code_ahead = reads_code
            self.analysed.append(summary_of(install))
            yield install

    def analyse(self, install: Install) -> Analysis:
        """An install to its analysis: what each import loads, and where each symbol binds."""
        from symscope.loader.scenarios import analyse

        return analyse(install, self.selection.imports, self.inputs.targets.scripts)

    def analyses(self) -> Iterator[Analysis]:
        return map(self.analyse, self.installs())

    def report(
        self,
        more: Callable[[Install], tuple[Iterable[Finding], Iterable[Unchecked]]] | None = None,
        keep: list[Analysis] | None = None,
    ) -> Report:
        """Every step, to the findings of all installs.

        `more` adds what a command finds by itself. Each analysis is appended to `keep`.
        """
        reports = []
        for install, targets in self.inputs.with_targets():
            if keep is None:
                report = self._remembered_report(install)
            else:
                keep.append(self.analyse(install))
                report = report_on(keep[-1])
            report = with_solve_remedies(report, install, targets)
            reports += [report, _on_platform(install, *more(install))] if more else [report]
        return merged_reports([*reports, input_gaps.report(self.inputs)])

    def unchecked(self, more: Iterable[Unchecked] = ()) -> tuple[Unchecked, ...]:
        """For commands without findings: the targets that were left out or damaged, and `more`."""
        gaps = input_gaps.report(self.inputs)
        damaged = map(input_gaps.as_unchecked, gaps.findings)
        return merged_unchecked([*more, *gaps.unchecked, *damaged])

    def _remembered_report(self, install: Install) -> Report:
        folder = install.reader.cache_folder
        if folder is None or self.inputs.targets.scripts:
            return report_on(self.analyse(install))
        memory = Remembered(install, self.selection.imports, folder)
        if (report := memory.recall()) is None:
            memory.keep(report := report_on(self.analyse(install)))
        return report


def findings_in(analysis: Analysis) -> tuple[Finding, ...]:
    """An analysis to findings, by every rule of `check`."""
    from symscope.rules.load.checks import CHECK_RULES

    found = (finding for rule in CHECK_RULES for finding in rule.check(analysis))
    return merged_findings(
        map(with_owner_first, found) if analysis.install.is_environment else found
    )


def report_on(analysis: Analysis) -> Report:
    from symscope.rules.load.unchecked import unchecked

    report = _on_platform(analysis.install, findings_in(analysis), unchecked(analysis))
    return replace(report, analysed=(summary_of(analysis.install),))


def open_items(analysis: Analysis) -> Iterator[Unchecked]:
    """For commands without findings: what an analysis could not settle or read."""
    from symscope.rules.load import unchecked, unreadable_file

    yield from unchecked.unchecked(analysis)
    yield from map(input_gaps.as_unchecked, unreadable_file.check(analysis))


def _on_platform(
    install: Install, findings: Iterable[Finding], unchecked: Iterable[Unchecked] = ()
) -> Report:
    """A baseline accepts a finding only on the platforms where it was recorded."""
    platform = str(install.machine.platform.without_release())
    parts = (part for finding in findings for part in finding.parts or [finding])
    return Report(
        findings=tuple(replace(part, platform=platform) for part in parts),
        unchecked=tuple(replace(item, platform=platform) for item in unchecked),
        analysed=(),
    )
