"""The release that a search ended at, and the steps that led there."""

from collections.abc import Iterator

from click import style

from symscope.commands.bisect.results import Bisection
from symscope.commands.exports.spelling import spelling_of
from symscope.findings.wording import count, listing, printable
from symscope.report.common import joined, unchecked_lines
from symscope.report.findings_text import finding_lines

_ANSWERS = {True: "yes", False: "no", None: "unreadable"}


def render(result: Bisection, symbol: str | None, target: str | None, verbose: bool) -> str:
    verb, subject = ("export", symbol) if symbol else ("break", target)
    return joined(_lines(result, verb, printable(subject or ""), verbose))


def _lines(result: Bisection, verb: str, subject: str, verbose: bool) -> Iterator[str]:
    yield style(_headline(result, verb, subject), bold=True)
    yield ""
    width = max(len(trial.version) for trial in result.trials)
    for trial in result.trials:
        line = f"  {trial.version:<{width}}  {_ANSWERS[trial.holds]}"
        if trial.holds and verb == "export":
            names = spelling_of(result.platform).samples(trial.symbols, 1)
            files = listing(trial.files, len(trial.files) if verbose else 1)
            line += printable(f"  {names} in {files}" if names != subject else f"  in {files}")
        yield line
    yield ""
    yield from finding_lines(result.findings, verbose)
    yield from unchecked_lines(result.unchecked)
    if result.skipped:
        skipped = listing(result.skipped, len(result.skipped) if verbose else 3)
        yield f"Skipped, as yanked or without a wheel for this machine: {skipped}."
    read = f"Read {len(result.trials)} of {count(len(result.releases), 'release')}"
    yield f"{read} ({result.platform}, Python {result.python}), assuming at most one change."


def _headline(result: Bisection, verb: str, subject: str) -> str:
    project, first, previous = result.project, result.first, result.previous
    oldest, *_, newest = (trial.version for trial in result.trials if trial.holds is not None)
    match result.outcome:
        case "starts":
            return f"{project} {first} is the first to {verb} {subject}; {previous} does not."
        case "stops":
            return f"{project} {first} is the first not to {verb} {subject}; {previous} does."
        case "both-ends":
            return f"No change found: both {project} {oldest} and {newest} {verb} {subject}."
        case _ if verb == "break":
            return f"No change found: {project} {newest} breaks nothing new in {subject}."
        case _:
            return f"No change found: neither {project} {oldest} nor {newest} exports {subject}."
