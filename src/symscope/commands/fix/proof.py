"""Comparing the wheel with its edited copy: what moved, and whether anything else did."""

from collections.abc import Collection, Iterator, Mapping

from symscope.binary.model import text
from symscope.commands.fix.results import Move
from symscope.commands.fix.state import State
from symscope.findings.edits import Edit, Edits
from symscope.findings.merging import SEVERITIES
from symscope.findings.records import Finding
from symscope.loader.model import Outcome

_Ends = Mapping[str, set[bytes]]


def objection(before: State, after: State, edits: Edits, aims: Collection[str]) -> str | None:
    """Why the copy must not be written."""
    for finding in after.findings.values():
        if finding.id in aims and finding.severity != "note":
            return f"after the edit, {finding.headline}"
        if is_new(finding, before):
            return f"the edit would bring a new finding: {finding.headline}"
    for _, file, library in after.libraries():
        if left := edits.get(file, Edit()).hide & library.exported:
            return f"{file} would still export {text(min(left))}"
    for file, ends in sorted(after.bindings.items()):
        for end, names in sorted(ends.items()):
            if strays := _strays(file, before.bindings.get(file, {}), end, names, edits):
                how = f"be {end}" if isinstance(end, Outcome) else f"move to {end}"
                return f"the reference of {file} to {text(min(strays))} would {how}"
    return None


def is_new(finding: Finding, before: State) -> bool:
    """A note is not counted: curing a clash uncovers the note about the remaining exports."""
    old = before.findings.get(finding.id)
    return SEVERITIES.index(finding.severity) < SEVERITIES.index(old.severity if old else "note")


def _strays(file: str, old: _Ends, end: str, names: set[bytes], edits: Edits) -> set[bytes]:
    """Of the names that now end in one way, those that were bound and had no reason to move."""
    gained = names - old.get(end, set())
    strays: set[bytes] = set()
    for source, earlier in old.items() if gained else ():
        if not isinstance(source, Outcome):
            strays |= gained & earlier
    if isinstance(end, Outcome):
        return strays
    for source, earlier in old.items() if strays else ():
        strays -= earlier & edits.get(source, Edit()).hide
    return strays - edits.get(file, Edit()).rebound


def moves(before: State, after: State, edits: Edits) -> Iterator[Move]:
    """Only for the names that were edited, and for those that have found their library."""
    edited = frozenset[bytes]().union(*(edit.rebound for edit in edits.values()))
    for file, old in sorted(before.bindings.items()):
        new, edit = after.bindings.get(file, {}), edits.get(file, Edit())
        changed: set[bytes] = set()
        for end in {*old, *new}:
            differing = old.get(end, set()) ^ new.get(end, set())
            changed |= differing if edit.reach else differing & edited
        for name in sorted(changed):
            was, now = _ends_of(name, old), _ends_of(name, new)
            # The loader no longer looks up a name that is tied to the file itself.
            now = now or ((file,) if name in edit.rebound else ())
            if was and now and was != now:
                yield Move(symbol=text(name), from_=file, before=was, after=now)


def _ends_of(name: bytes, ends: _Ends) -> tuple[str, ...]:
    return tuple(sorted(str(end) for end, names in ends.items() if name in names))
