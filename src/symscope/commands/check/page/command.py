"""From a check's report and its analyses to the page."""

from collections.abc import Sequence

from symscope.commands.check.page.document import document
from symscope.commands.check.page.process import process_of
from symscope.commands.check.page.symbols import SymbolTable
from symscope.commands.licenses.command import components_in
from symscope.files.toml_files import SettingsChoice
from symscope.findings.records import Report
from symscope.loader.analysis import Analysis


def page(report: Report, analyses: Sequence[Analysis], config: SettingsChoice) -> str:
    """The wheels of the analyses must still be open."""
    processes, table = [], SymbolTable()
    for analysis in analyses:
        processes.append(process_of(analysis, report))
        table.add(analysis, processes[-1])
    components = components_in([analysis.install for analysis in analyses], config)
    return document(report, processes, table, components)
