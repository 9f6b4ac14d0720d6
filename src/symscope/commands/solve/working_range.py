"""Which releases of a dependency the targets load with, and the specifier that says so."""

from collections.abc import Iterator, Sequence
from itertools import groupby, pairwise

from packaging.requirements import InvalidRequirement, Requirement
from packaging.specifiers import SpecifierSet
from packaging.version import Version

from symscope.commands.solve.checker import Checker, errors_in, unreadable
from symscope.commands.solve.completion import completed
from symscope.commands.solve.results import ReleaseVerdict, WorkingRange
from symscope.commands.solve.situation import Situation, name_of
from symscope.errors import DownloadError, InputError
from symscope.findings.merging import merged_unchecked
from symscope.findings.records import Finding, Report
from symscope.index.halving import Halving, series
from symscope.index.remote_wheel import RemoteWheel
from symscope.index.selection import combined


def parse_dependency(text: str) -> Requirement:
    try:
        if not (wanted := Requirement(text)).url:
            return wanted
    except InvalidRequirement:
        pass
    raise InputError(f"--range {text}: not a project's name, or a range such as 'torch>=2.4'")


def working_range(
    checker: Checker, situation: Situation, wanted: Requirement, budget: int
) -> WorkingRange:
    name, machine = name_of(wanted), situation.machine
    users = [p for p in situation.packages.values() if not p.companion and p.name != name]
    if not users:
        raise InputError(f"--range {name}: the target must be a package that uses {name}")
    releases = sorted(situation.index.releases(wanted, machine), key=lambda wheel: wheel.version)
    if not releases:
        raise DownloadError(situation.index.why_no_wheel(wanted, machine))
    reports: dict[Version, Report] = {}
    # The question is about these very targets, whatever they declare.
    own = {p.name for p in users if p.name in situation.pinned or not situation.targets.is_on_disk}
    situation.hold(own)

    def ask(wheel: RemoteWheel) -> list[Finding] | None:
        try:
            is_present = wheel.version == situation.versions.get(name)
            changes = {} if is_present else completed(situation, {name: wheel}, unheeded=own)
            report = checker.check({name: wheel} if changes is None else changes)
        except DownloadError as error:
            report = unreadable(wheel.filename, str(error))
        reports[wheel.version] = report
        return _errors(report) if report.analysed else None

    run = Halving(releases, ask)
    _read_enough(run, budget)
    verdicts = [_verdict(run, at, reports) for at in range(len(releases))]
    stated = [
        d.requirement
        for d in situation.demands
        if d.name == name and d.owner in {p.name for p in users}
    ]
    stated = stated or [r for p in users for r in p.requirements if name_of(r) == name][:1]
    declared = combined(stated).specifier if stated else None
    working = [reports[releases[at].version] for at, errors in run.answers.items() if not errors]
    analysed = checker.start.report.analysed[0]
    return WorkingRange(
        project=name,
        range=_specifier(verdicts, is_capped=any(_borrows(r, name) for r in working)),
        declared=None if declared is None else _in_order(declared),
        admitted_failures=tuple(
            verdict.version
            for verdict in verdicts
            if not verdict.works and (declared or SpecifierSet()).contains(verdict.version, True)
        ),
        releases=tuple(verdicts),
        unchecked=merged_unchecked(item for report in working for item in report.unchecked),
        platform=analysed.platform,
        python=analysed.python,
    )


def _errors(report: Report) -> list[Finding]:
    """That the declared range excludes a release doesn't say whether it loads."""
    return [
        error for error in errors_in(report) if error.rule != "unmet-requirement" or error.imports
    ]


def _borrows(report: Report, name: str) -> bool:
    return any(f.rule == "loose-pin" and name in f.at_odds for f in report.findings)


def _read_enough(run: Halving[list[Finding]], budget: int) -> None:
    """Read the oldest release and the last of each series, and halve where two of them differ."""
    size = len(run.releases)
    lasts = list({series(wheel.version): at for at, wheel in enumerate(run.releases)}.values())
    stride = -(-len(lasts) // budget)
    run.first_answered(range(size))
    for mark in lasts[::-stride]:
        run.first_answered(range(mark, -1, -1))

    def is_even(low: int, high: int) -> bool:
        a, b = ({(f.id, f.symbols, f.libraries) for f in run.answers[at]} for at in (low, high))
        return a == b and not run.is_cheap_between(low, high)

    for low, high in pairwise(sorted(run.answers)):
        list(run.changes(low, high, is_even, by_series=True))


def _verdict(
    run: Halving[list[Finding]], at: int, reports: dict[Version, Report]
) -> ReleaseVerdict:
    version = run.releases[at].version
    if version in reports:
        errors = tuple(_errors(reports[version]))
        return ReleaseVerdict(version=str(version), works=not errors, read=True, findings=errors)
    below = max(position for position in run.answers if position < at)
    return ReleaseVerdict(
        version=str(version), works=not run.answers[below], read=False, findings=()
    )


def _specifier(verdicts: Sequence[ReleaseVerdict], is_capped: bool) -> str | None:
    """`is_capped` shuts out later series too, for an interface that is known not to last."""
    good = [Version(verdict.version) for verdict in verdicts if verdict.works]
    bad = [Version(verdict.version) for verdict in verdicts if not verdict.works]
    if not good:
        return None
    clauses = [f">={good[0].public}", *_holes(good, [v for v in bad if good[0] < v < good[-1]])]
    if later := [
        version for version in bad if version.public != good[-1].public and version > good[-1]
    ]:
        clauses.append(f"<{later[0].public.removesuffix('.0').removesuffix('.0')}")
    elif is_capped:
        clauses.append(f"<{good[-1].major}.{good[-1].minor + 1}")
    return ",".join(clauses)


def _holes(good: Sequence[Version], bad: Sequence[Version]) -> Iterator[str]:
    partly_good = set(map(series, good))
    for (major, minor), versions in groupby(bad, series):
        if (major, minor) in partly_good:
            yield from (f"!={version}" for version in versions)
        else:
            yield f"!={major}.{minor}.*"


def _in_order(specifier: SpecifierSet) -> str:
    return ",".join(sorted(map(str, specifier), key=lambda clause: (clause[0] != ">", clause)))
