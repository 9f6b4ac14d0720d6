"""What happened when the imports were run."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator

from click import style

from symscope.binary.names import readable
from symscope.commands.run.results import Run, RunReport
from symscope.findings.wording import count, listing, printable
from symscope.report.common import joined, scope, unchecked_lines
from symscope.report.findings_text import finding_lines


def render(report: RunReport, verbose: bool) -> str:
    return joined(_lines(report, verbose))


def _lines(report: RunReport, verbose: bool) -> Iterator[str]:
    for run in report.runs:
        yield from _run_lines(run, verbose)
        yield ""
    yield from unchecked_lines(report.unchecked)
    outcomes = Counter(run.outcome for run in report.runs)
    tally = ", ".join(f"{number} {outcome}" for outcome, number in sorted(outcomes.items()))
    yield f"{tally or 'Nothing to run'}: {scope(report.analysed)}."


def _run_lines(run: Run, verbose: bool) -> Iterator[str]:
    imports = f"import {listing(run.imports, len(run.imports) if verbose else 3)}"
    what = ", then ".join(filter(None, (imports if run.imports else "", run.file)))
    is_good = run.outcome == "passed"
    yield f"{style(run.outcome, 'green' if is_good else 'red', bold=True)}: {printable(what)}"
    during = printable(f" during {run.during}") if run.during else ""
    if run.signal:
        yield f"  it was ended by {run.signal}{during}"
    elif run.outcome == "timed-out":
        yield f"  it was stopped{during}; --timeout gives it longer"
    elif run.status and not run.errors:
        yield f"  it exited with status {run.status}"
    yield from _section("errors", run.errors if verbose else _by_cause(run.errors))
    yield from _section("last output", run.output if verbose or not is_good else ())
    yield from _section("native backtrace", run.backtrace)
    if run.signal and not run.backtrace:
        yield "  no native backtrace: that needs gdb (gdb-multiarch under qemu), and a second crash"
    yield from _trace_lines(run, verbose)
    if run.findings:
        yield ""
        yield "  check says of these imports:"
        yield from (f"  {line}" for line in finding_lines(run.findings, verbose) if line)


def _by_cause(errors: Iterable[str]) -> list[str]:
    """A package whose `__init__` fails does so for each of its modules."""
    causes = defaultdict(list)
    for error in errors:
        causes[error.partition(": ")[2]].append(error)
    return [same[0] + f" (and {len(same) - 1} more)" * (len(same) > 1) for same in causes.values()]


def _section(title: str, texts: Iterable[str]) -> Iterator[str]:
    lines = [line for text in texts for line in text.splitlines() if line.strip()]
    if lines:
        yield f"  {title}:"
        yield from (f"    {printable(line.expandtabs())}" for line in lines)


def _trace_lines(run: Run, verbose: bool) -> Iterator[str]:
    if run.compared is None:
        yield "  this loader gave no trace to compare with the prediction"
        return
    traced = count(run.compared, "traced binding")
    if not run.departures:
        yield f"  {traced}, none other than predicted"
        return
    yield style(f"  {len(run.departures):,} of {traced} depart from the prediction:", "yellow")
    groups = defaultdict(list)
    for departure in run.departures:
        groups[departure.from_, departure.actual, departure.predicted].append(departure.symbol)
    for (asker, actual, predicted), names in groups.items():
        shown = listing(map(readable, names), len(names) if verbose else 2)
        yield printable(f"    {asker} got {shown}")
        yield printable(f"      from {actual}, not {predicted or 'from nowhere'}")
