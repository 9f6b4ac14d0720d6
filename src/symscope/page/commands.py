"""From a check's report and its analyses to the page."""

from collections.abc import Sequence

from symscope.licensing.commands import components_in
from symscope.loader.analysis import Analysis
from symscope.page.document import document
from symscope.page.process import process_of
from symscope.page.symbols import SymbolTable
from symscope.results import Report
from symscope.toml_files import SettingsChoice


def page(report: Report, analyses: Sequence[Analysis], config: SettingsChoice) -> str:
    """The wheels of the analyses must still be open."""
    processes, table = [], SymbolTable()
    for analysis in analyses:
        processes.append(process_of(analysis, report))
        table.add(analysis, processes[-1])
    components = components_in([analysis.install for analysis in analyses], config)
    return document(report, processes, table, components)
