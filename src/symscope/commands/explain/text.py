"""A log's diagnosis."""

from collections.abc import Iterator

from click import style

from symscope.commands.explain.crashes import CRASH
from symscope.commands.explain.results import (
    Diagnosis,
    FailedBuild,
    LogFinding,
    LogLine,
    VersionChange,
)
from symscope.commands.explain.wording import story_of
from symscope.findings.wording import count, listing, printable
from symscope.report.common import joined, labelled, remedy_lines, unchecked_lines

_MOST_FOLLOW_ON = 3
_MOST_CHANGES = 12
_WIDEST = 200


def render(diagnosis: Diagnosis, verbose: bool) -> str:
    return joined(_lines(diagnosis, verbose))


def _lines(diagnosis: Diagnosis, verbose: bool) -> Iterator[str]:
    findings, error = diagnosis.findings, diagnosis.first_error
    for finding in findings:
        yield from _finding(finding, verbose)
    unexplained = next((build for build in diagnosis.builds if build.error == error), None)
    if error and unexplained:
        yield from _build(unexplained)
    elif error:
        lead = "Another error is" if findings else "No cause was recognised. The first error is"
        yield f"{lead} at {_place(error.log, error.line)}:"
        yield from (f"  {error.text}", "")
    if projects := [b.package or "" for b in diagnosis.builds if b.version and not b.remedies]:
        yield f"Pass --online to see which releases of {listing(projects)} have a wheel."
    yield from unchecked_lines([item for item in diagnosis.unchecked if item.fix])
    if diagnosis.harmless and (verbose or not (findings or error)):
        yield "These were only warnings or probes, or the work went on after them:"
        yield from _quoted(diagnosis.harmless, verbose)
        yield ""
    yield from _changes(diagnosis.changes, verbose)
    if diagnosis.compared and not diagnosis.changes:
        yield "No version that both logs mention has changed."
    if findings or not error:
        has_crash = any(CRASH.search(line.text) for line in diagnosis.harmless)
        nothing = "No cause found for the crash" if has_crash else "No failure found"
        found = count(len(findings), "cause") if findings else nothing
        yield f"{found} in {count(diagnosis.lines, 'line')}."


def _release(build: FailedBuild) -> str:
    return " ".join(filter(None, (build.package, build.version)))


def _build(build: FailedBuild) -> Iterator[str]:
    story = story_of(_release(build), build.python, build.step)
    yield f"{style(story, bold=True)}. Its error is of no kind that symscope knows:"
    yield from (f"  {_place(build.error.log, build.error.line)}", f"    {build.error.text}")
    yield from remedy_lines(build.remedies)
    yield ""


def _place(log: str, line: int) -> str:
    return printable(f"{log}:{line}")


def _finding(finding: LogFinding, verbose: bool) -> Iterator[str]:
    tag = style(f"error[{finding.rule}]", "red", bold=True)
    yield f"{tag}: {style(finding.headline, bold=True)}"
    yield f"  {_place(finding.log, finding.line)}"
    yield f"    {finding.text}"
    yield from (f"  {line}" for line in finding.evidence)
    yield from labelled("why", finding.why)
    yield from remedy_lines(finding.remedies)
    if finding.command:
        yield f"  {style('next:', bold=True)} {finding.command}"
    if finding.follow_on:
        yield f"  {count(len(finding.follow_on), 'more error')} came of it:"
        yield from _quoted(finding.follow_on, verbose)
    yield ""


def _quoted(lines: tuple[LogLine, ...], verbose: bool) -> Iterator[str]:
    for line in lines if verbose else lines[:_MOST_FOLLOW_ON]:
        is_whole = verbose or len(line.text) <= _WIDEST // 2
        text = line.text if is_whole else f"{line.text[: _WIDEST // 2]}…"
        yield style(f"    {line.line}: {text}", dim=True)
    if not verbose and len(lines) > _MOST_FOLLOW_ON:
        yield style("    … (-v shows all)", dim=True)


def _changes(changes: tuple[VersionChange, ...], verbose: bool) -> Iterator[str]:
    shown = changes if verbose else changes[:_MOST_CHANGES]
    if not shown:
        return
    yield "Changed since the passing log, the likeliest cause first:"
    rows = [(c.name, f"{c.old} → {c.new}" if c.old else f"{c.new}, new", c.reason) for c in shown]
    first, second = (max(len(row[column] or "") for row in rows) for column in (0, 1))
    for name, change, reason in rows:
        yield printable(f"  {name:{first}}  {change:{second}}  {reason or ''}".rstrip())
    if len(changes) > len(shown):
        yield f"  and {len(changes) - len(shown)} more (-v shows all)"
    yield ""
