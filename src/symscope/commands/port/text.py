"""A port's matrix, blockers and build order."""

from collections.abc import Iterator

from click import style

from symscope.commands.port.results import Availability, Blocker, PortedPackage, PortReport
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
    if notes := [f.headline for f in report.findings if f.severity == "note" and not verbose]:
        yield from (*(f"note: {headline}" for headline in notes), "")
    yield from unchecked_lines(report.unchecked)
    if report.blockers and len(report.build_order) > 1:
        yield from (
            line[2:] for line in labelled("Build order", printable(", ".join(report.build_order)))
        )
    if report.system_packages:
        yield "To build it, install:"
        for manager, packages in report.system_packages.items():
            yield from labelled(manager, " ".join(packages))
        yield ""
    found = [count(len(report.blockers), "blocker") if report.blockers else "No blockers"]
    for severity in ("error", "warning"):
        number = sum(finding.severity == severity for finding in report.findings)
        found += [count(number, severity)] * bool(number)
    yield f"{', '.join(found)} among {count(len(report.packages), 'package')} on {report.platform}."
    first = [b.name for b in report.blockers if b.has_source and "run" in b.roles]
    after = f", after building {listing(first)} from source" if first and report.pythons else ""
    yield printable(f"Possible today: {_pythons(report.pythons)}{after}.")
    if report.with_plan != report.pythons:
        yield f"With the plan's settings: {_pythons(report.with_plan)}."
    if report.installable != report.pythons or report.older_releases:
        yield f"From wheels alone: {_pythons(report.installable)}."
    for pins in dict.fromkeys(report.older_releases.values()):
        pythons = tuple(python for python, own in report.older_releases.items() if own == pins)
        yield printable(f"  {_pythons(pythons)} with older releases: {' '.join(pins)}")
    if any(not blocker.has_source for blocker in report.blockers) and not report.pythons:
        yield "If another index has the missing wheels, add it with --extra-index-url."


def _pythons(versions: tuple[str, ...]) -> str:
    return f"Python {listing(versions, 20)}" if versions else "no Python"


def _is_plain(package: PortedPackage) -> bool:
    is_pure = all(cell.status == "pure" for cell in package.availability)
    return is_pure and not package.remarks and "subject" not in package.roles


def _matrix(report: PortReport, verbose: bool) -> Iterator[str]:
    shown = [package for package in report.packages if verbose or not _is_plain(package)]
    versions = [{cell.version for cell in p.availability if cell.version} for p in shown]
    titles = [
        printable(" ".join([p.name, *(own if len(own) == 1 else ())]))
        for p, own in zip(shown, versions, strict=True)
    ]
    width = max(map(len, titles), default=0)
    column = max([6, *(len(version) for own in versions if len(own) > 1 for version in own)]) + 2
    if shown:
        heads = "".join(f"{python:{column}}" for python in report.considered)
        yield style(f"{'':{width}}  {heads}for", bold=True)
    for title, package, own in zip(titles, shown, versions, strict=True):
        cells = [_worst(package, python) for python in report.considered]
        statuses = (cell.status if cell else "-" for cell in cells)
        row = "".join(style(f"{status:{column}}", _COLOURS[status]) for status in statuses)
        remark = f"  ({'; '.join(package.remarks[-2:])})" if package.remarks else ""
        yield f"{title:{width}}  {row}{', '.join(package.roles)}{remark}"
        if len(own) > 1:
            row = "".join(f"{(cell and cell.version) or '':{column}}" for cell in cells)
            yield style(f"{'':{width}}  {row}".rstrip(), dim=True)
    if hidden := len(report.packages) - len(shown):
        yield f"and {count(hidden, 'package')} with pure wheels (-v shows all)"
    yield ""


def _worst(package: PortedPackage, python: str) -> Availability | None:
    own = (cell for cell in package.availability if cell.python == python)
    return min(own, key=lambda cell: _WORST_FIRST.index(cell.status), default=None)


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
