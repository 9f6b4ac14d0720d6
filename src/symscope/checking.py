"""The findings as the rules give them. gating/ adds a project's settings."""

from collections.abc import Sequence
from pathlib import Path
from typing import Unpack

from symscope.inputs.gather import Inputs
from symscope.inputs.install import Install
from symscope.inputs.keywords import Options, Targets, selection_of, strings
from symscope.inputs.wheel import closing_wheels
from symscope.remembered import Outcome, Remembered
from symscope.results import Finding, Report, Unchecked
from symscope.rules.merging import merged_findings, merged_unchecked
from symscope.rules.summary import summary_of
from symscope.toml_files import SettingsChoice


@closing_wheels()
def check(
    targets: Targets = (),
    *,
    licenses: bool = False,
    config: SettingsChoice = False,
    **options: Unpack[Options],
) -> Report:
    inputs, imports = Inputs(selection_of(targets, options)), strings(options.get("imports", ()))
    findings: list[Finding] = []
    open_items: list[Unchecked] = []
    analysed = []
    for install in inputs:
        outcome = _outcome(install, imports, inputs.targets.scripts)
        findings += outcome.findings
        open_items += outcome.unchecked
        analysed.append(outcome.analysed)
        if licenses:
            from symscope.licensing.commands import findings_for

            lacking, unknown = findings_for(install, config)
            findings += lacking
            open_items += unknown
    if inputs.targets.unreadable or inputs.left_out:
        from symscope.rules import unchecked, unreadable_file

        inputs.refuse_if_nothing_was_read(bool(analysed))
        findings += map(unreadable_file.for_wheel, inputs.targets.unreadable)
        open_items += [unchecked.left_out(*item) for item in inputs.left_out.items()]
    return Report(
        findings=merged_findings(findings),
        unchecked=merged_unchecked(open_items),
        analysed=tuple(analysed),
    )


def _outcome(install: Install, imports: Sequence[str], scripts: Sequence[Path]) -> Outcome:
    folder = install.reader.cache_folder
    memory = Remembered(install, imports, folder) if folder and not scripts else None
    if memory and (known := memory.recall()):
        return known
    from symscope.loader.scenarios import analyse
    from symscope.rules.checks import CHECK_RULES
    from symscope.rules.unchecked import unchecked

    analysis = analyse(install, imports, scripts)
    findings = [finding for rule in CHECK_RULES for finding in rule.check(analysis)]
    outcome = Outcome(findings, list(unchecked(analysis)), summary_of(install))
    if memory:
        memory.keep(outcome)
    return outcome
