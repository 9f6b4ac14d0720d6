"""The changes and the line that makes them; or a dependency's releases, in runs."""

from collections.abc import Iterator
from itertools import groupby

from click import style

from symscope.commands.solve.results import Change, ReleaseVerdict, Solution, WorkingRange
from symscope.findings.wording import count, listing, printable
from symscope.report.common import joined, labelled, unchecked_lines
from symscope.report.findings_text import finding_lines, tally

_MOST_SHOWN = 8


def render(result: Solution | WorkingRange, verbose: bool) -> str:
    if isinstance(result, Solution):
        return joined(_solution_lines(result, verbose))
    return joined(_range_lines(result, verbose))


def _solution_lines(result: Solution, verbose: bool) -> Iterator[str]:
    yield style(_headline(result), bold=True)
    yield ""
    yield from _change_lines(result, verbose)
    if result.command and result.changes:
        yield from (result.command, "")
    shown = [f for f in result.findings if verbose or f.severity == "error"]
    yield from finding_lines(shown, verbose)
    yield from unchecked_lines(result.unchecked)
    for obstacle in result.obstacles:
        yield from labelled("left", obstacle)
    if verbose or not result.works:
        yield from _tried_lines(result, verbose)
    if result.obstacles or (verbose and result.tried):
        yield ""
    left = tally(
        [f for f in result.findings if verbose or f.severity != "note"],
        len(result.unchecked),
        verbose,
    )
    checked = f"Checked {count(len(result.tried) + 1, 'set')} of versions"
    yield f"{left}. {checked} ({result.platform}, Python {result.python})."


def _headline(result: Solution) -> str:
    made = [change for change in result.changes if change.new]
    brought = sum(not (change.old or change.cures) for change in made)
    changes = count(len(made) - brought, "change")
    changes += f", with {count(brought, 'new package')}" if brought else ""
    if result.works:
        return f"No error is left after {changes}." if result.changes else "No change is needed."
    if result.changes:
        return f"Some errors remain after {changes}."
    return "No versions were found that work." if result.tried else "No change of version helps."


def _change_lines(result: Solution, verbose: bool) -> Iterator[str]:
    cured = {finding.id: finding for finding in result.cured}
    ordered = sorted(result.changes, key=lambda c: (not c.cures, c.new is None, c.old is None))
    shown = ordered if verbose or len(ordered) <= _MOST_SHOWN + 1 else ordered[:_MOST_SHOWN]
    for change in shown:
        yield f"  {style(printable(_move(change)), bold=True)}"
        for finding in map(cured.__getitem__, change.cures):
            yield f"    cures {finding.severity}[{finding.rule}]: {finding.headline}"
        if change.reason:
            yield f"    because {change.reason}"
    if rest := ordered[len(shown) :]:
        yield printable(f"  and {listing(change.name for change in rest)} (-v shows all)")
    if ordered:
        yield ""


def _move(change: Change) -> str:
    if change.old and change.new:
        return f"{change.name} {change.old} -> {change.new}"
    return f"add {change.name} {change.new}" if change.new else f"drop {change.name} {change.old}"


def _tried_lines(result: Solution, verbose: bool) -> Iterator[str]:
    by_errors: dict[tuple[str, ...], list[str]] = {}
    for tried in result.tried:
        most = len(tried.changes) if verbose else 2
        by_errors.setdefault(tried.errors, []).append(listing(tried.changes, most, joint="with"))
    for errors, sets in by_errors.items():
        yield from labelled(
            "tried", printable(f"{'; '.join(sets)}: {listing(errors) or 'no error'}")
        )


def _range_lines(result: WorkingRange, verbose: bool) -> Iterator[str]:
    name = printable(result.project)
    if result.range:
        yield style(f"Requires-Dist: {name}{result.range}", bold=True)
    else:
        yield style(f"It loads with no release of {name}.", bold=True)
    yield ""
    runs = [list(run) for _, run in groupby(result.releases, lambda release: release.works)]
    runs = [[release] for release in result.releases] if verbose else runs
    width = max(len(_span(run)) for run in runs)
    for run in runs:
        read = f"read {sum(release.read for release in run)} of {len(run)}"
        yield f"  {_span(run):<{width}}  {'loads' if run[0].works else 'fails'}  {read}"
        errors = {f.id: f for release in reversed(run) for f in release.findings}
        for error in list(errors.values())[: None if verbose else 3]:
            yield f"    error[{error.rule}]: {error.headline}"
    yield ""
    yield from unchecked_lines(result.unchecked)
    declared = f"The declared `{name}{result.declared}`"
    if result.declared is None:
        yield f"The target doesn't require {name}."
    elif failures := result.admitted_failures:
        failing = count(len(failures), "failing release")
        yield f"{declared} admits {failing}: {listing(failures, 2)}."
    else:
        yield f"{declared} admits no failing release."
    yield f"This holds for today's releases ({result.platform}, Python {result.python})."
    yield "Loading is not proof of behaviour: keep any bound that your tests or Python code need."


def _span(run: list[ReleaseVerdict]) -> str:
    return run[0].version if len(run) == 1 else f"{run[0].version} to {run[-1].version}"
