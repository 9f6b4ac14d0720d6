"""What `bisect` asks of each release."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple, Protocol

from symscope.binary.model import Trait, text
from symscope.binary.patterns import SymbolPattern
from symscope.commands.diff.comparison import compare
from symscope.commands.diff.own_code import OwnCode
from symscope.commands.exports.inventory import TargetBinaries, is_unreadable, take_snapshot
from symscope.commands.exports.results import Snapshot
from symscope.errors import InputError
from symscope.findings.records import Finding, Unchecked
from symscope.findings.wording import listing, printable
from symscope.inputs.targets import Selection
from symscope.pipeline import Pipeline


class UnreadableRelease(Exception):
    """A release is too damaged to answer."""


class Answer(NamedTuple):
    holds: bool
    files: tuple[str, ...] = ()
    symbols: tuple[str, ...] = ()
    findings: tuple[Finding, ...] = ()
    unchecked: tuple[Unchecked, ...] = ()


class Question(Protocol):
    def ask(self, wheel: Path) -> Answer:
        """Answer for one release. The oldest is asked first. Raises UnreadableRelease."""


class Exports:
    def __init__(self, symbol: str, base: Selection) -> None:
        self._pattern = SymbolPattern(symbol)
        self._base = base

    def ask(self, wheel: Path) -> Answer:
        reading = TargetBinaries(replace(self._base, targets=(str(wheel),)))
        files: set[str] = set()
        symbols: set[str] = set()
        for install, images in reading:
            for binary, image in images.items():
                for name in self._pattern.select(image, image.exports):
                    if not image.exports[name] & Trait.ADDRESS_ONLY:
                        files.add(install.layout.display(binary.path))
                        symbols.add(text(name))
        if not files:
            _demand_whole(reading.unchecked())
        return Answer(bool(files), tuple(sorted(files)), tuple(sorted(symbols)))


class BreaksLoading:
    """Whether `check` finds an error that it doesn't find beside the oldest release."""

    def __init__(self, target: str, base: Selection) -> None:
        self._target = target
        self._base = base
        self._known: tuple[Finding, ...] | None = None

    def ask(self, wheel: Path) -> Answer:
        reading = TargetBinaries(replace(self._base, targets=(str(wheel),)))
        list(reading)
        _demand_whole(reading.unchecked())
        errors, gaps = self._check(wheel)
        if self._known is None:
            self._known = errors
        known = {finding.id: set(finding.symbols) for finding in self._known}
        fresh = [f for f in errors if f.id not in known or not known[f.id].issuperset(f.symbols)]
        return _answer(fresh, [*gaps, *self._already_broken(self._known)])

    def _check(self, wheel: Path) -> tuple[tuple[Finding, ...], list[Unchecked]]:
        selection = replace(self._base, targets=(self._target,), companions=(str(wheel),))
        report = Pipeline(selection).report()
        return tuple(f for f in report.findings if f.severity == "error"), [*report.unchecked]

    def _already_broken(self, errors: Sequence[Finding]) -> Iterator[Unchecked]:
        if errors:
            yield Unchecked(
                id="already-broken",
                message=printable(
                    "the target has errors beside the oldest release too, which do not count: "
                    + listing(finding.id for finding in errors)
                ),
                fix="start the range at a release that works",
                files=tuple(dict.fromkeys(finding.files[0] for finding in errors)),
                libraries=(),
            )


class BreaksLinking:
    """Whether `diff --with`, from the oldest release, finds anything."""

    def __init__(self, own: OwnCode, base: Selection) -> None:
        self._own = own
        self._base = base
        self._oldest: Snapshot | None = None

    def ask(self, wheel: Path) -> Answer:
        snapshot = take_snapshot(replace(self._base, targets=(str(wheel),)))
        _demand_whole(snapshot.unchecked)
        self._oldest = self._oldest or snapshot
        diff = compare(self._oldest, snapshot, [self._own])
        return _answer(diff.findings, diff.unchecked)


def breaks(own: OwnCode, base: Selection) -> Question:
    if damaged := [item.message for item in own.unchecked if is_unreadable(item)]:
        raise InputError(f"--breaks {own.target}: {damaged[0]}")
    return BreaksLinking(own, base) if own.is_unlinked else BreaksLoading(own.target, base)


def _demand_whole(gaps: Sequence[Unchecked]) -> None:
    if damaged := [item.message for item in gaps if is_unreadable(item)]:
        raise UnreadableRelease(damaged[0])


def _answer(findings: Sequence[Finding], gaps: Sequence[Unchecked]) -> Answer:
    return Answer(
        bool(findings),
        tuple(dict.fromkeys(file for finding in findings for file in finding.files)),
        tuple(sorted({symbol for finding in findings for symbol in finding.symbols})),
        tuple(findings),
        tuple(gaps),
    )
