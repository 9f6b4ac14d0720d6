"""Patches in order, each against the tree that those before it leave."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import islice

from symscope.commands.patches.applying import Attempt, Step
from symscope.commands.patches.diffs import Commit
from symscope.commands.patches.prefixes import located, strip_level
from symscope.commands.patches.results import Applies
from symscope.commands.patches.tree import Tree

_MOST_LATER = 12  # commits to undo in search of an earlier one; the cost is quadratic


@dataclass(frozen=True)
class Verdict:
    strip: int
    steps: tuple[Step, ...]

    @property
    def applies(self) -> Applies:
        results = {step.result for step in self.steps}
        if "conflicts" in results:
            return "conflicts"
        if {"applies", "upstream"} <= results:
            return "partly-upstream"
        return "unchecked" if "unchecked" in results else results.pop()


def judge(series: Sequence[Sequence[Commit]], tree: Tree) -> Iterator[Verdict]:
    broken: set[str] = set()
    for index, commits in enumerate(series):
        level = strip_level(commits, tree)
        steps: list[Step] = []
        for position, commit in enumerate(commits):
            later = _located([commits[position + 1 :], *series[index + 1 :]], tree)
            found, tree = _judge(located(commit, level, tree), later, tree)
            steps += found
        yield Verdict(level, tuple(_with_cause(step, broken) for step in steps))
        broken |= {step.file for step in steps if step.result == "conflicts"}


def _located(series: Iterable[Sequence[Commit]], tree: Tree) -> Iterator[Commit]:
    for commits in series:
        level = strip_level(commits, tree)
        yield from (located(commit, level, tree) for commit in commits)


def _judge(commit: Commit, later: Iterable[Commit], tree: Tree) -> tuple[list[Step], Tree]:
    forward, backward = Attempt(tree, commit), Attempt(tree, commit, is_reverse=True)
    if forward.fits:
        if backward.fits and backward.offset < forward.offset:
            step = max(forward.steps, key=lambda step: step.offset)
            reason = "it applies, but fits better in reverse, so it may be upstream already"
            return [*forward.steps, replace(step, result="unchecked", reason=reason)], forward.tree
        return forward.steps, forward.tree
    related = [] if backward.fits else list(islice(_parts_on(commit, later), _MOST_LATER + 1))
    undone = backward if backward.fits else _undone_beneath(commit, related[:_MOST_LATER], tree)
    if undone is None:
        is_cut = len(related) > _MOST_LATER
        doubt = f"; it may be upstream, as only {_MOST_LATER} later commits were undone" * is_cut
        steps = [
            replace(step, reason=step.reason + doubt) if step.result == "conflicts" else step
            for step in forward.steps
        ]
        return steps, forward.tree
    steps = [replace(s, result="upstream") if s.result == "applies" else s for s in undone.steps]
    return sorted(steps, key=lambda step: step.line), tree


def _parts_on(commit: Commit, later: Iterable[Commit]) -> Iterator[Commit]:
    """What later commits do to the files of this one."""
    names = {name for change in commit for name in change.names}
    return filter(None, (tuple(c for c in other if names.intersection(c.names)) for other in later))


def _undone_beneath(commit: Commit, related: Sequence[Commit], tree: Tree) -> Attempt | None:
    """Undo a commit after later ones, since upstream may have taken those too."""
    for count in range(1, len(related) + 1):
        earlier = tree
        for other in (*reversed(related[:count]), commit):
            attempt = Attempt(earlier, other, is_reverse=True)
            if not attempt.fits:
                break
            earlier = attempt.tree
        else:
            return attempt
    return None


def _with_cause(step: Step, broken: set[str]) -> Step:
    if step.result == "conflicts" and step.file in broken:
        return replace(step, reason=f"{step.reason}; an earlier patch conflicts in this file too")
    return step
