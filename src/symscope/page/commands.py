"""From targets and their report to the page."""

from typing import Unpack

from symscope.api import Survey
from symscope.inputs.keywords import Options, Targets, strings
from symscope.inputs.wheel import closing_wheels
from symscope.licensing.commands import licenses
from symscope.page.document import document
from symscope.page.process import process_of
from symscope.page.symbols import SymbolTable
from symscope.results import Report
from symscope.toml_files import SettingsChoice


@closing_wheels()
def page(
    report: Report, targets: Targets = (), config: SettingsChoice = None, **options: Unpack[Options]
) -> str:
    """The HTML for a `check` of these targets that gave this report."""
    targets = strings(targets)  # they are read twice
    processes, table = [], SymbolTable()
    for analysis in Survey(targets, options):
        processes.append(process_of(analysis, report))
        table.add(analysis, processes[-1])
    return document(
        report, processes, table, licenses(targets, config=config, **options).components
    )
