"""The search for the cheapest changes that cure the problems.

Whatever cures a problem must change one of the packages that are at odds in it. So each step takes
one problem, and follows each of those packages up and down its releases to the nearest that cures
it. The steps wait in a queue by the least that their answer can cost.
"""

import heapq
from bisect import bisect_left
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import count, takewhile
from typing import NamedTuple

from packaging.version import Version

from symscope.commands.solve.checker import Changes, Checker, errors_in, unreadable
from symscope.commands.solve.completion import METADATA_AT_ONCE, Incompatibility, completed
from symscope.commands.solve.situation import Demand, Situation
from symscope.errors import DownloadError
from symscope.findings.records import Finding, Report
from symscope.index.halving import Halving, series
from symscope.index.remote_wheel import RemoteWheel


class Problem(NamedTuple):
    """An error, or a requirement that isn't met."""

    id: str
    at_odds: tuple[str, ...]
    error: Finding | None = None
    demand: Demand | None = None

    @property
    def manner(self) -> object:
        """Equal for two sets that fail in the same way."""
        return self.id, self.error and (self.error.symbols, self.error.libraries)


class Cost(NamedTuple):
    is_last_resort: bool = False  # reading releases that their neighbours say will fail
    broken_pins: int = 0
    changes: int = 0
    downgrades: int = 0
    distance: int = 0  # in releases


@dataclass(frozen=True)
class Attempt:
    """A set that was checked."""

    pins: Mapping[str, RemoteWheel]  # what was chosen
    changes: Changes  # that, and what follows from it
    problems: Mapping[str, Problem]
    # For each problem that is cured, the package whose change did it.
    cured_by: Mapping[str, str]


@dataclass(frozen=True)
class _Step:
    origin: Attempt
    problem: Problem
    releases: Sequence[RemoteWheel]  # of one project, the nearest first
    reads_all: bool = False


class OverBudget(Exception):
    pass


class Search:
    def __init__(self, checker: Checker, situation: Situation, budget: int) -> None:
        self._checker = checker
        self._situation = situation
        self._budget = budget
        self._incompatibilities: set[Incompatibility] = set()
        # Errors that some release brings all by itself, so that nothing else can cure them.
        self._own_faults: dict[str, Finding] = {}
        self._queue: list[tuple[Cost, int, _Step]] = []
        self._order = count()
        self._tolerated: Collection[str] = ()
        self._best: tuple[Cost, Attempt] | None = None
        self._expanded: set[frozenset[object]] = set()
        self.ever_cured: set[str] = set()
        self.is_over_budget = False
        self.start = Attempt({}, {}, self._problems_with({}, checker.check({})), {})

    def cure(self, tolerated: Collection[str]) -> Attempt | None:
        """The best set that has no problems but these, as far as the budget goes."""
        self._tolerated, self._best, self._queue = tolerated, None, []
        self._expanded.clear()
        self._expand(self.start)
        while self._queue and not (self._best and self._best[0] <= self._queue[0][0]):
            bound, _, step = heapq.heappop(self._queue)
            try:
                self._take(step, bound)
            except OverBudget:
                self.is_over_budget = True
        return self._best and self._best[1]

    def is_curable(self, problem: Problem) -> bool:
        return any(map(self._situation.releases, problem.at_odds))

    def _problems_with(self, changes: Changes, report: Report) -> dict[str, Problem]:
        situation, found = self._situation, {}
        for demand in situation.unmet(changes):
            name = f"{demand.owner} requires {demand.name}"
            found[name] = Problem(name, (demand.name, demand.owner), demand=demand)
        for error in errors_in(report):
            found[error.id] = Problem(error.id, error.at_odds, error)
            if error.at_odds and changes:
                releases = ((name, situation.version_of(name, changes)) for name in error.at_odds)
                self._incompatibilities.add(frozenset(releases))
                is_new = error.id not in self.start.problems
                if is_new and len(error.at_odds) == 1 and error.at_odds[0] in changes:
                    self._own_faults[error.id] = error
        return found

    def _open_problems(self, attempt: Attempt) -> list[Problem]:
        return [p for p in attempt.problems.values() if p.id not in self._tolerated]

    def _expand(self, attempt: Attempt) -> None:
        key: frozenset[object] = frozenset(attempt.changes.items())
        if key in self._expanded:
            return
        self._expanded.add(key)
        if not (problems := self._open_problems(attempt)):
            cost = self._cost(attempt.changes, attempt.pins)
            if not self._best or cost < self._best[0]:
                self._best = cost, attempt
            return
        # A requirement first, since metadata alone says what meets it.
        problem = min(problems, key=lambda p: (p.demand is None, len(p.at_odds)))
        for name in problem.at_odds:
            for releases in self._ways_from(attempt, name):
                if (demand := problem.demand) and demand.name == name:
                    releases = [wheel for wheel in releases if demand.admits(wheel.version)]
                self._enqueue(_Step(attempt, problem, releases))

    def _ways_from(self, attempt: Attempt, name: str) -> Iterator[list[RemoteWheel]]:
        """A project's releases upwards and downwards. One that was chosen only goes further."""
        releases, first = self._situation.releases(name), self._situation.versions.get(name)
        if (now := self._situation.version_of(name, attempt.changes)) is None:
            yield releases[::-1]
            return
        is_free = name not in attempt.pins or first is None
        if is_free or (first and now > first):
            yield [wheel for wheel in releases if wheel.version > now]
        if is_free or (first and now < first):
            yield [wheel for wheel in reversed(releases) if wheel.version < now]

    def _enqueue(self, step: _Step, at_least: Cost | None = None) -> None:
        if step.releases:
            bound = min(self._least_cost(step, wheel) for wheel in step.releases)
            bound = max(bound, at_least or bound)._replace(is_last_resort=step.reads_all)
            heapq.heappush(self._queue, (bound, next(self._order), step))

    def _cost(self, changes: Changes, chosen: Collection[str], more: int = 0) -> Cost:
        """A dependency that is yet to be installed may follow the others for nothing."""
        situation = self._situation
        moved = [
            (w, situation.versions[n]) for n, w in changes.items() if w and n in situation.versions
        ]
        moved = [(w, now) for w, now in moved if w.name in chosen or situation.stands_alone(w.name)]

        def distance(wheel: RemoteWheel, now: Version) -> int:
            versions = [release.version for release in situation.releases(wheel.name)]
            steps = bisect_left(versions, wheel.version) - bisect_left(versions, now)
            return steps + 1 if steps >= 0 else -steps

        return Cost(
            broken_pins=sum(wheel.name in situation.pinned for wheel, _ in moved),
            changes=len(moved) + more,
            downgrades=sum(wheel.version < now for wheel, now in moved),
            distance=sum(distance(*pair) for pair in moved),
        )

    def _least_cost(self, step: _Step, wheel: RemoteWheel, changes: Changes | None = None) -> Cost:
        """No set with this release costs less. Without `changes`, no metadata is needed."""
        situation, origin = self._situation, step.origin
        displaced: set[str] = set()
        if changes is None:
            changes = {**origin.pins, wheel.name: wheel}
            demands = situation.dependents.get(wheel.name, ())
            displaced = {d.owner for d in demands if not d.admits(wheel.version)} - changes.keys()
        touched = displaced | {n for n in changes if changes[n] != origin.changes.get(n)}
        # A problem of other packages needs a change of its own, unless one of them has had one.
        others = (p.at_odds for p in self._open_problems(origin))
        is_more_needed = any((touched | changes.keys()).isdisjoint(names) for names in others)
        more = sum(map(situation.stands_alone, displaced)) + is_more_needed
        cost = self._cost(changes, {*origin.pins, wheel.name}, more)
        return cost._replace(broken_pins=cost.broken_pins + len(displaced & situation.pinned))

    def _take(self, step: _Step, bound: Cost) -> None:
        """Find the step's nearest cure among the sets that cost `bound`. Dearer ones wait."""
        releases, dearer = list(step.releases), {}
        if self._best:
            releases = [w for w in releases if self._least_cost(step, w) < self._best[0]]

        def is_dearer(wheel: RemoteWheel, changes: Changes | None) -> bool:
            cost = self._least_cost(step, wheel, changes)
            if is_later := (cost[1:-1] > bound[1:-1] and not step.reads_all):
                dearer[wheel] = cost
            return is_later

        def ask(wheel: RemoteWheel) -> Attempt | None:
            if is_dearer(wheel, None):
                return None
            if len(run.unanswered) % METADATA_AT_ONCE == 1:
                ahead = releases[releases.index(wheel) :][:METADATA_AT_ONCE]
                self._situation.index.prefetch_metadata(ahead)
            pins = {**step.origin.pins, wheel.name: wheel}
            changes = self._completed(pins, wheel)
            if changes is None or is_dearer(wheel, changes):
                return None
            return self._attempt(step, wheel.name, pins, changes)

        run = Halving(releases, ask)
        found = self._nearest_cure(step, run)
        end = len(releases) if found is None else found
        unread = (at for at in range(end) if at not in run.answers and at not in run.unanswered)
        self._enqueue(replace(step, releases=[releases[at] for at in unread], reads_all=True))
        if found is not None:
            self._expand(run.answers[found])
            # The cure may bring problems of its own that a later release doesn't.
            if self._open_problems(run.answers[found]):
                self._enqueue(replace(step, releases=releases[found + 1 :], reads_all=True))
        if dearer:
            waiting = [wheel for wheel in releases if wheel in dearer]
            self._enqueue(replace(step, releases=waiting), min(dearer.values()))

    def _completed(self, pins: Mapping[str, RemoteWheel], wheel: RemoteWheel) -> Changes | None:
        try:
            self._situation.index.metadata(wheel)
        except DownloadError as error:
            self._checker.reports[frozenset(pins.items())] = unreadable(wheel.filename, str(error))
            return None
        return completed(self._situation, pins, self._incompatibilities)

    def _attempt(
        self, step: _Step, name: str, pins: Mapping[str, RemoteWheel], changes: Changes
    ) -> Attempt | None:
        """None for a set that cannot be read, which says nothing of its neighbours."""
        reports = self._checker.reports
        if frozenset(changes.items()) not in reports and len(reports) >= self._budget:
            raise OverBudget
        own = [error for error in self._own_faults.values() if changes.get(error.at_odds[0])]
        report = self._checker.check(changes, [*own, *filter(None, [step.problem.error])])
        if not report.analysed:
            return None
        problems, origin = self._problems_with(changes, report), step.origin
        faults = (p for p in problems.values() if p.id in self._own_faults)
        if fatal := next(faults, problems.get(step.problem.id)):
            return Attempt(pins, changes, {fatal.id: fatal}, {})
        cured = dict.fromkeys(origin.problems.keys() - problems.keys(), name)
        self.ever_cured.update(cured)
        return Attempt(pins, changes, problems, {**origin.cured_by, **cured})

    def _is_cure(self, step: _Step, attempt: Attempt) -> bool:
        """Whether the problem is gone, none has come back, and any new one may be curable."""
        problems = self._open_problems(attempt)
        gone = {step.problem.id, *step.origin.cured_by, *self._own_faults}
        return all(problem.id not in gone and self.is_curable(problem) for problem in problems)

    def _nearest_cure(self, step: _Step, run: Halving[Attempt]) -> int | None:
        def failure(at: int) -> object:
            problems = run.answers[at].problems.values() if at >= 0 else [step.problem]
            return {problem.manner for problem in problems}

        def is_even(low: int, high: int) -> bool:
            return failure(low) == failure(high) and not run.is_cheap_between(low, high)

        low, size = -1, len(run.releases)
        is_linear = step.reads_all or step.problem.demand or not run.releases
        for mark in range(size) if is_linear else self._landmarks(step, run.releases):
            outward = [*range(mark, size), *range(mark - 1, low, -1)]
            if mark <= low or (high := run.first_answered(outward)) is None:
                continue
            for _, after in run.changes(low, high, is_even, by_series=True):
                if self._is_cure(step, run.answers[after]):
                    return after
            if self._is_cure(step, run.answers[high]):
                return high
            low = high
        return None

    def _landmarks(self, step: _Step, releases: Sequence[RemoteWheel]) -> list[int]:
        """The nearest release of the next series, the third, the ninth and so on, and the last.

        Once there is an answer, only a nearer one would count, so the last is enough.
        """
        now = self._situation.version_of(releases[0].name, step.origin.changes)
        if now is None:
            return list(range(len(releases)))
        firsts: dict[object, int] = {}
        for at, wheel in enumerate(releases):
            if series(wheel.version) != series(now) and not self._best:
                firsts.setdefault(series(wheel.version), at)
        starts = list(firsts.values())
        tripling = takewhile(lambda number: number <= len(starts), (3**n for n in count()))
        return [*(starts[number - 1] for number in tripling), len(releases) - 1]
