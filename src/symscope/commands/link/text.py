"""A link report."""

from collections.abc import Iterator

from symscope.binary.names import readable
from symscope.findings.wording import count, listing, printable
from symscope.linker.results import LinkReport
from symscope.report.common import joined, unchecked_lines
from symscope.report.findings_text import finding_lines, tally


def render(report: LinkReport, verbose: bool) -> str:
    return joined(_lines(report, verbose))


def _lines(report: LinkReport, verbose: bool) -> Iterator[str]:
    for step in report.links if verbose else ():
        yield printable(f"{step.output} ({step.linker})")
        yield from (printable(f"  takes {member}") for member in step.members)
        yield from (printable(f"  {readable(n)} ← {where}") for n, where in step.suppliers.items())
        yield ""
    yield from finding_lines(report.findings, verbose)
    yield from unchecked_lines(report.unchecked)
    linkers = listing(step.linker for step in report.links)
    taken = f" ({linkers}, {count(len(report.members), 'archive member')})" if linkers else ""
    summary = tally(report.findings, len(report.unchecked), verbose)
    yield f"{summary} in {count(len(report.links), 'link')}{taken}."
