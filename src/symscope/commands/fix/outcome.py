"""Deciding what to write, writing it, and reporting it."""

import shlex
import shutil
import tempfile
from collections.abc import Iterable, Mapping, Sequence, Set
from dataclasses import replace
from pathlib import Path

from symscope.binary.model import text
from symscope.binary.patterns import SymbolPattern
from symscope.commands.fix import aims, proof
from symscope.commands.fix.lists import export_lists
from symscope.commands.fix.lookups import Lookups
from symscope.commands.fix.needs import Needs
from symscope.commands.fix.results import FileEdit, FixReport, Refusal
from symscope.commands.fix.search import Draft, Search
from symscope.commands.fix.state import State
from symscope.commands.fix.subject import Subject
from symscope.files.overwrites import writes
from symscope.findings.edits import Edit
from symscope.findings.merging import SEVERITIES
from symscope.findings.records import Finding, Unchecked
from symscope.findings.wording import count, listing, printable
from symscope.inputs.install.rewrite import destination, drafting
from symscope.inputs.install.wheel import Wheel, closing_wheels
from symscope.rules.causes import fix_command
from symscope.rules.summary import summary_of


def emitted(subject: Subject, keep: Sequence[SymbolPattern], folder: Path) -> FixReport:
    state = State(subject.wheel, subject.selection)
    needs = Needs(state, keep, Lookups(state.wheel))
    lists = export_lists(state, needs)
    for name in lists:
        writes(folder / name, "--emit")
    for name, content in lists.items():
        with drafting(folder / name) as draft:
            draft.write_bytes(content.encode())
    report = _with_doubts(_report(state, "emitted"), needs, needs.doubtful)
    return replace(report, written=tuple(str(folder / name) for name in lists))


def edited(
    subject: Subject,
    hide: Sequence[SymbolPattern],
    keep: Sequence[SymbolPattern],
    folder: Path | None,
    fail_on: str,
) -> FixReport:
    result = destination(subject.wheel, folder) if folder else None
    before = State(subject.wheel, subject.selection)
    # Windows cannot remove a draft that is still open for reading.
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch, closing_wheels():
        search = Search(before, subject.selection, keep, Path(scratch))
        requested, kept = aims.requested(before, search.needs, hide)
        draft = search.best(requested)
        is_stuck = not draft.edits and any(_fails(f, fail_on) for f in before.findings.values())
        refusals = tuple(Refusal(finding=aim, reason=why) for aim, why in search.refusals.items())
        if is_stuck or None in search.refusals:
            report = _with_doubts(_report(before, "refused"), search.needs, search.needs.doubtful)
            return replace(report, refusals=refusals)
        if result:
            with drafting(result) as path:
                shutil.copyfile(draft.state.wheel, path)
        report = _report(draft.state, "fixed" if draft.edits else "unchanged")
        spared = {file: edit.pin for file, edit in draft.edits.items()}
        spared |= {file: spared.get(file, frozenset()) | names for file, names in kept.items()}
        report = _with_doubts(report, search.needs, spared)
        remaining = {finding.id for finding in report.findings if finding.severity != "note"}
        serious = (finding for finding in before.findings.values() if finding.severity != "note")
        return replace(
            report,
            written=(str(result),) if result else (),
            install=_install_line(subject, result) if result and draft.edits else None,
            cured=tuple(
                _without_command(f, subject.wheel) for f in serious if f.id not in remaining
            ),
            edits=_file_edits(draft, kept),
            bindings=tuple(proof.moves(before, draft.state, draft.edits)),
            refusals=refusals,
        )


def _fails(finding: Finding, fail_on: str) -> bool:
    return fail_on != "never" and SEVERITIES.index(finding.severity) <= SEVERITIES.index(fail_on)


def _report(state: State, outcome: str) -> FixReport:
    findings = state.findings.values()
    return FixReport(
        wheel=state.wheel.name,
        outcome=outcome,
        written=(),
        install=None,
        cured=(),
        edits=(),
        bindings=(),
        refusals=(),
        findings=tuple(_without_command(finding, state.wheel) for finding in findings),
        unchecked=state.unchecked,
        analysed=tuple(summary_of(analysis.install) for analysis in state.analyses),
    )


def _with_doubts(report: FixReport, needs: Needs, spared: Mapping[str, Set[bytes]]) -> FixReport:
    """Adds which of the names that were left exported may not be needed after all."""
    doubtful = {file: needs.doubtful[file] & spared[file] for file in sorted(spared)}
    if not (total := sum(map(len, doubtful.values()))):
        return report
    places = listing(sorted(needs.computed_at))
    item = Unchecked(
        id=f"computed-names:{report.wheel.partition('-')[0]}",
        message=printable(f"{count(total, 'export')} kept, as {places} may look up any of them"),
        fix="look names up as `library.name`, or choose the exports in the build",
        files=tuple(file for file, names in doubtful.items() if names),
        libraries=(),
    )
    return replace(report, unchecked=(*report.unchecked, item))


def _without_command(finding: Finding, wheel: Path) -> Finding:
    """The advice to run `fix` on this wheel is spent. That about another wheel still holds."""
    project = Wheel.at(wheel).name
    kept = tuple(remedy for remedy in finding.remedies if remedy.edited_project != project)
    return replace(finding, remedies=kept)


def _file_edits(draft: Draft, kept: Mapping[str, set[bytes]]) -> tuple[FileEdit, ...]:
    found = []
    for file in sorted({*draft.edits, *(file for file, names in kept.items() if names)}):
        edit = draft.edits.get(file, Edit())
        found.append(
            FileEdit(
                file=file,
                hidden=_names(edit.hide),
                pinned=_names(edit.rebound - edit.hide),
                kept=_names(kept.get(file, set()) - edit.hide),
                changes=tuple(draft.changes.get(file, ())),
            )
        )
    return tuple(found)


def _names(names: Iterable[bytes]) -> tuple[str, ...]:
    return tuple(map(text, sorted(names)))


def _install_line(subject: Subject, wheel: Path) -> str | None:
    if subject.installed_in is None:
        return None
    environment = subject.installed_in
    python = next((str(path) for path in environment.interpreters if path.exists()), "python")
    installer = [python, "-m", "pip", "install"]
    if not any((site / "pip").is_dir() for site in environment.site_dirs):
        # Without pip of its own, as uv makes them.
        installer = ["uv", "pip", "install", "--python", python]
        if not shutil.which("uv"):
            installer = ["pip", "--python", python, "install"]
    return shlex.join([*installer, "--force-reinstall", "--no-deps", fix_command.argument(wheel)])
