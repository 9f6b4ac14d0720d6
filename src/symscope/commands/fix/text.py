"""What `fix` changed, the bindings before and after, and what is left for the build."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from click import style

from symscope.binary.names import readable
from symscope.commands.fix.results import FileEdit, FixReport, Move
from symscope.findings.wording import count, listing, printable
from symscope.report.common import joined, labelled, unchecked_lines
from symscope.report.findings_text import finding_lines, tally

_SAMPLES = 2
_LONGEST_NAME = 60
_HOW_TO_LINK = (
    "Link with -Wl,--version-script=FILE.map on Linux, -Wl,-exported_symbols_list,FILE.exp on "
    "macOS,\nor /DEF:FILE.def on Windows."
)


def render(report: FixReport, verbose: bool) -> str:
    lines = _lists(report) if report.outcome == "emitted" else _edits(report, verbose)
    return joined(lines)


def _lists(report: FixReport) -> Iterator[str]:
    yield from unchecked_lines(report.unchecked)
    yield from (f"Wrote {printable(path)}" for path in report.written)
    yield _HOW_TO_LINK if report.written else f"{printable(report.wheel)} needs no export list."


def _edits(report: FixReport, verbose: bool) -> Iterator[str]:
    yield from finding_lines(report.findings, verbose)
    yield from unchecked_lines(report.unchecked)
    for refusal in report.refusals:
        yield f"{style('no safe edit', 'red', bold=True)}: {printable(refusal.finding or '--hide')}"
        yield from labelled("why", printable(refusal.reason))
        yield ""
    for finding in report.cured:
        tag = style(f"cured[{finding.rule}]", "green", bold=True)
        yield f"{tag}: {finding.headline}"
    if report.cured:
        yield ""
    moves: dict[str, list[Move]] = defaultdict(list)
    for move in report.bindings:
        moves[move.from_].append(move)
    edits = {edit.file: edit for edit in report.edits}
    for file in sorted({*edits, *moves}):
        yield style(printable(file), bold=True)
        lines = [*(_changes(edits[file], verbose) if file in edits else ())]
        yield from (f"  {printable(line)}" for line in (*lines, *_moves(moves[file], verbose)))
        yield ""
    yield from map(printable, _conclusion(report, verbose))


def _changes(edit: FileEdit, verbose: bool) -> Iterator[str]:
    for names, words in (
        (edit.hidden, "hidden"),
        (edit.pinned, "tied to the wheel's own definition"),
        (edit.kept, "kept, as needed"),
    ):
        if names:
            yield f"{count(len(names), 'symbol')} {words}: {_samples(names, verbose)}"
    yield from edit.changes


def _moves(moves: Sequence[Move], verbose: bool) -> Iterator[str]:
    groups: dict[tuple[tuple[str, ...], ...], list[str]] = defaultdict(list)
    for move in moves:
        groups[move.before, move.after].append(move.symbol)
    for ends, names in groups.items():
        yield f"{count(len(names), 'reference')} moved: {_samples(names, verbose)}"
        for label, files in zip(("before:", "after: "), ends, strict=True):
            shown = ("its own copy" if file == moves[0].from_ else file for file in files)
            yield f"  {label} {listing(shown, joint='or')}"


def _samples(names: Sequence[str], verbose: bool) -> str:
    if verbose:
        return ", ".join(map(readable, names))
    shown = [readable(name) for name in sorted(names, key=len)[:_SAMPLES]]
    shown = [name if len(name) <= _LONGEST_NAME else f"{name[:_LONGEST_NAME]}…" for name in shown]
    return ", ".join(shown + ["…"] * (len(names) > _SAMPLES))


def _conclusion(report: FixReport, verbose: bool) -> Iterator[str]:
    left = tally(report.findings, len(report.unchecked), verbose)
    if report.outcome == "refused":
        yield f"{left}. No safe edit exists, so nothing was written: change the build."
        return
    if report.outcome == "fixed":
        yield "Analysed again: no new error or warning, and no other binding moved."
        yield f"Left: {left[0].lower()}{left[1:]}."
    else:
        yield f"Nothing to edit in {report.wheel}. {left}."
    verb = "Wrote" if report.outcome == "fixed" else "Copied it to"
    yield f"{verb} {report.written[0]}" if report.written else "Nothing was written: a dry run."
    if report.install:
        yield f"Install it with: {report.install}"
