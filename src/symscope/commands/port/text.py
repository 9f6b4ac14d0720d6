"""A port's matrix, blockers and build order."""

from collections.abc import Iterator

from click import style

from symscope.commands.port.results import Blocker, PortedPackage, PortReport
from symscope.findings.wording import count, listing, printable
from symscope.report.common import joined, labelled, unchecked_lines
from symscope.report.findings_text import finding_lines

_COLOURS = {"native": "green", "pure": "green", "source": "yellow", "none": "red", "-": None}
_WORST_FIRST = ("none", "source", "pure", "native")


def render(report: PortReport, verbose: bool) -> str:
    return joined(_lines(report, verbose))


def _lines(report: PortReport, verbose: bool) -> Iterator[str]:
    yield from _matrix(report, verbose)
    for blocker in report.blockers:
        yield from _blocker(blocker, report)
    yield from finding_lines(report.findings, verbose)
    yield from unchecked_lines(report.unchecked)
    if report.blockers and len(report.build_order) > 1:
        yield from (
            line[2:] for line in labelled("Build order", printable(", ".join(report.build_order)))
        )
    warnings = f", {count(len(report.findings), 'warning')}" if report.findings else ""
    found = count(len(report.blockers), "blocker") if report.blockers else "No blockers"
    yield f"{found}{warnings} among {count(len(report.packages), 'package')} on {report.platform}."
    yield f"Possible today: {_pythons(report.pythons)}."
    if report.installable != report.pythons:
        older = ", with older releases" if {*report.installable} - {*report.pythons} else ""
        yield f"From wheels alone: {_pythons(report.installable)}{older}."
    if report.blockers and not report.pythons:
        yield "If another index has the missing wheels, add it with --extra-index-url."


def _pythons(versions: tuple[str, ...]) -> str:
    return f"Python {listing(versions, 20)}" if versions else "no Python"


def _is_plain(package: PortedPackage) -> bool:
    is_pure = all(cell.status == "pure" for cell in package.availability)
    return is_pure and not package.remarks and "subject" not in package.roles


def _matrix(report: PortReport, verbose: bool) -> Iterator[str]:
    shown = [package for package in report.packages if verbose or not _is_plain(package)]
    titles = [printable(f"{p.name} {p.availability[-1].version or ''}") for p in shown]
    width = max(map(len, titles), default=0)
    if shown:
        heads = "".join(f"{python:8}" for python in report.considered)
        yield style(f"{'':{width}}  {heads}for", bold=True)
    for title, package in zip(titles, shown, strict=True):
        cells = []
        for python in report.considered:
            own = [cell.status for cell in package.availability if cell.python == python]
            status = min(own, key=_WORST_FIRST.index, default="-")
            cells.append(style(f"{status:8}", _COLOURS[status]))
        remark = f"  ({'; '.join(package.remarks[-2:])})" if package.remarks else ""
        yield f"{title:{width}}  {''.join(cells)}{', '.join(package.roles)}{remark}"
    if hidden := len(report.packages) - len(shown):
        yield f"and {count(hidden, 'package')} with pure wheels (-v shows all)"
    yield ""


def _blocker(blocker: Blocker, report: PortReport) -> Iterator[str]:
    scope = "" if blocker.pythons == report.considered else f", on {_pythons(blocker.pythons)}"
    name = style(printable(blocker.name), bold=True)
    yield f"{style('blocker', 'red', bold=True)}: {name}{scope}"
    yield from labelled("why", printable(blocker.reason))
    if blocker.needed_by:
        yield from labelled("needed by", printable(", ".join(blocker.needed_by)))
    for manager, packages in blocker.system_packages.items():
        yield from labelled(manager, " ".join(packages))
    yield ""
