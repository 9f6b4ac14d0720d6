"""From the search's answer to what the user is told: the changes, their pins, and what is left."""

from collections.abc import Iterable, Iterator

from packaging.requirements import Requirement

from symscope.commands.solve.checker import Changes, Checker, errors_in
from symscope.commands.solve.installing import install_command
from symscope.commands.solve.results import Change, Solution, TriedSet
from symscope.commands.solve.search import Attempt, Problem, Search
from symscope.commands.solve.situation import Situation, name_of
from symscope.findings.merging import merged_unchecked
from symscope.findings.records import Finding, Unchecked
from symscope.findings.wording import count, listing, printable
from symscope.index.selection import combined
from symscope.rules.input_gaps import left_out


def solve_install(checker: Checker, situation: Situation, budget: int) -> Solution:
    search = Search(checker, situation, budget)
    answer = _best_effort(search)
    before, after = checker.start.report, checker.check(answer.changes)
    grave = {(finding.id, finding.severity) for finding in after.findings}
    cured = [f for f in before.findings if f.severity != "note" and (f.id, f.severity) not in grave]
    cured = [f for f in cured if f.severity == "error" or f.id not in {id for id, _ in grave}]
    works, pins = not errors_in(after), _pins(situation, answer)
    gaps = [*after.unchecked, *_without_wheels(situation, answer.changes)]
    return Solution(
        works=works,
        changes=tuple(_change(situation, answer, name, cured) for name in answer.changes),
        requirements=tuple(map(str, pins.values())),
        command=install_command(situation, pins, _chosen(situation, answer))
        if works or answer.changes
        else None,
        findings=after.findings,
        cured=tuple(cured),
        unchecked=merged_unchecked(gaps),
        obstacles=tuple(map(printable, _obstacles(search, situation, answer, budget))),
        tried=tuple(
            TriedSet(
                changes=tuple(sorted(f"{name}=={w.version}" for name, w in changes if w)),
                errors=tuple(error.id for error in errors_in(report)),
            )
            for changes, report in checker.reports.items()
        ),
        platform=before.analysed[0].platform,
        python=before.analysed[0].python,
    )


def _best_effort(search: Search) -> Attempt:
    """Cure all. Failing that, give up a problem at a time, so that it doesn't block the others."""
    problems = search.start.problems.values()
    tolerated = {problem.id for problem in problems if not search.is_curable(problem)}
    while (answer := search.cure(tolerated)) is None:
        # One that no set has cured goes first, and a mere requirement before an error.
        left = [problem for problem in problems if problem.id not in tolerated]
        tolerated.add(
            min(
                left, key=lambda p: (p.id in search.ever_cured, p.demand is None, len(p.at_odds))
            ).id
        )
    return answer


def _change(situation: Situation, answer: Attempt, name: str, cured: list[Finding]) -> Change:
    def curers(finding: Finding) -> Iterable[str]:
        """The one that was changed for it, or else those of its packages that changed."""
        if (chosen := answer.cured_by.get(finding.id)) in answer.changes:
            return [str(chosen), *finding.at_odds]
        return finding.at_odds if answer.changes.keys() & finding.at_odds else answer.pins

    old, new = situation.versions.get(name), situation.version_of(name, answer.changes)
    cures = tuple(finding.id for finding in cured if new and name in curers(finding))
    is_cure = cures and old and name in answer.pins
    return Change(
        name=name,
        old=str(old) if old else None,
        new=str(new) if new else None,
        cures=cures,
        reason="" if is_cure else printable(next(_reasons(situation, answer.changes, name), "")),
    )


def _reasons(situation: Situation, changes: Changes, name: str) -> Iterator[str]:
    if changes[name] is None:
        yield "nothing requires it any more"
    old = situation.versions.get(name)
    for demand in situation.walk(changes)[1]:
        if demand.name == name and not demand.admits(old):
            owner = f"{demand.owner} {situation.version_of(demand.owner, changes)}"
            yield f"{owner} requires {name}{demand.requirement.specifier}"
    for demand in situation.demands:
        other = situation.version_of(demand.name, changes)
        if demand.owner == name and other and not demand.admits(other):
            yield f"{name} {old} requires {demand.name}{demand.requirement.specifier}"


def _pins(situation: Situation, answer: Attempt) -> dict[str, Requirement]:
    """What makes an installer arrive at the very set that was checked."""
    targets, changes = situation.targets, answer.changes
    wanted = (want.requirement for want in (*targets.met_requirements, *targets.requirements))
    asked = [requirement for requirement in wanted if requirement in situation.asked]
    names = [*map(name_of, asked), *(name for name, wheel in changes.items() if wheel)]
    if changes and not situation.listed:
        # A change may lift a cap, and a fresh install would then take a release that wasn't read.
        downloads = (name for name, package in situation.packages.items() if package.wheel)
        unpinned = (n for n in downloads if n not in changes and n not in situation.given_wheels)
        names += _drifting(situation, changes, unpinned)
    return {name: _pin(situation, changes, name) for name in names}


def _chosen(situation: Situation, answer: Attempt) -> set[str]:
    """The changes that a project must state. Its tool arrives at the others by itself."""
    changed = [name for name, wheel in answer.changes.items() if wheel]
    asked = set(map(name_of, situation.asked))
    return {
        *answer.pins,
        *asked.intersection(changed),
        *_drifting(situation, answer.changes, changed),
    }


def _drifting(situation: Situation, changes: Changes, names: Iterable[str]) -> Iterator[str]:
    """Those of which a resolver would take a newer release than the one that was checked."""
    demands = situation.walk(changes)[1]
    for name in names:
        limits = [Requirement(name), *(d.requirement for d in demands if d.name == name)]
        newest = next(situation.index.candidates(combined(limits), situation.machine), None)
        if newest and newest.version != situation.version_of(name, changes):
            yield name


def _pin(situation: Situation, changes: Changes, name: str) -> Requirement:
    pin = combined([Requirement(name), *(r for r in situation.asked if name_of(r) == name)])
    if pin.url:
        return Requirement(f"{name}[{','.join(pin.extras)}] @ {pin.url}")
    old, new = situation.versions.get(name), situation.version_of(name, changes)
    # `==2.0` would be met by the installed 2.0+cpu.
    operator = "===" if old and old.local and str(new) == old.public else "=="
    return Requirement(f"{name}[{','.join(pin.extras)}]{operator}{new}")


def _without_wheels(situation: Situation, changes: Changes) -> Iterator[Unchecked]:
    for demand in situation.walk(changes)[1] if changes else ():
        is_absent = demand.name not in situation.packages and demand.name not in changes
        if is_absent and (demand.owner in changes or demand.name in situation.left_out):
            reason = situation.left_out.get(demand.name, f"it has no wheel for {situation.machine}")
            yield left_out(demand.name, reason)


def _obstacles(search: Search, situation: Situation, answer: Attempt, budget: int) -> Iterator[str]:
    for problem in answer.problems.values():
        if demand := problem.demand:
            subject = f"{demand.owner} requires {demand.name}{demand.requirement.specifier}"
        else:
            subject = problem.id
        yield f"{subject}: {'; '.join(_why_uncured(situation, problem))}"
    if search.is_over_budget:
        yield f"The search stopped after {count(budget, 'set')}; --budget allows more."


def _why_uncured(situation: Situation, problem: Problem) -> Iterator[str]:
    if not problem.at_odds:
        yield "no change of version helps, so follow its fix"
    if others := [name for name in problem.at_odds if situation.releases(name)]:
        yield f"no release of {listing(others, joint='or')} was found to cure it"
    for name in problem.at_odds:
        if reason := situation.why_held(name):
            yield f"{name} stays, as {reason}"
        elif name not in others:
            yield f"no other release of {name} is allowed and has a wheel for {situation.machine}"
