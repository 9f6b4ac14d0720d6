"""Components as a table for each package, and what to add to pyproject.toml."""

import re
from collections.abc import Iterator, Sequence
from itertools import groupby

from click import style

from symscope.commands.licenses.results import Component, LicenseReport
from symscope.findings.wording import count, leaf, listing, printable
from symscope.report.common import joined, scope, unchecked_lines
from symscope.report.findings_text import finding_lines, tally

_WIDEST_LICENSE = 34
# The entries are globs, in which PEP 639 allows no other character to stand for itself.
_NOT_IN_A_GLOB = re.compile(r"[^A-Za-z0-9_./-]")


def render(report: LicenseReport, verbose: bool) -> str:
    return joined(_lines(report, verbose))


def _lines(report: LicenseReport, verbose: bool) -> Iterator[str]:
    for package, own in groupby(report.components, key=lambda component: component.package):
        yield style(printable(package), bold=True)
        yield from _table(list(own), verbose)
        yield ""
    yield from finding_lines(report.findings, verbose)
    yield from _pyproject_lines(report)
    yield from unchecked_lines(report.unchecked)
    yield from (printable(f"Wrote {path}") for path in report.written)
    found = count(len(report.components), "component")
    where = f" in {scope(report.analysed)}" if report.analysed else ""
    yield f"{tally(report.findings, len(report.unchecked), verbose)}; {found}{where}."
    yield "This is evidence, not legal advice."


def _table(components: Sequence[Component], verbose: bool) -> Iterator[str]:
    packages = [c for c in components if (c.purl or "").startswith(("pkg:cargo/", "pkg:golang/"))]
    shown = [c for c in components if verbose or c not in packages or c.copyleft]
    titles = [f"{c.name} {c.version or ''}".strip() for c in shown]
    width = max(map(len, titles), default=0)
    terms_width = min(max((len(c.license or "unknown") for c in shown), default=0), _WIDEST_LICENSE)
    for component, title in zip(shown, titles, strict=True):
        terms = component.license or "unknown"
        row = printable(f"  {title:<{width}}  {terms:<{terms_width}}  ")
        yield (
            row
            + _text_status(component)
            + style("  copyleft", "magenta") * bool(component.copyleft)
        )
        evidence = list(component.evidence if verbose else map(_shortened, component.evidence[:1]))
        if packaged := [f"{o.package} {o.version}" for o in component.origins]:
            names = listing(packaged, len(packaged) if verbose else 1)
            origin = f"from {component.origins[0].manager}: {names}"
            evidence = [origin, *(evidence if verbose else ())]
        yield from (style(printable(f"      {line}"), dim=True) for line in evidence)
    if hidden := [component.name for component in packages if component not in shown]:
        yield printable(
            f"  and {len(hidden):,} Rust or Go packages (-v lists them): {listing(hidden)}"
        )


def _shortened(evidence: str) -> str:
    file, colon, reason = evidence.partition(": ")
    return leaf(file) + colon + reason


def _text_status(component: Component) -> str:
    if component.license_file:
        return printable(f"text in {component.license_file.rpartition('.dist-info/')[2]}")
    if component.needs_notice is False:
        return "no notice needed"
    return style("no text shipped", "yellow", bold=bool(component.needs_notice))


def _pyproject_lines(report: LicenseReport) -> Iterator[str]:
    """The texts to add to the next build, which needs them even after this wheel is repaired."""
    lacking = [
        c
        for c in report.components
        if not c.license_file or (report.written and c.license_file.endswith(c.source_files))
    ]
    files = sorted({file for component in lacking for file in component.source_files})
    if files:
        yield "Add to `license-files` under [project] in pyproject.toml:"
        yield from (f'    "{_NOT_IN_A_GLOB.sub("?", file)}",' for file in files)
        yield ""
