"""Choosing the -p level, and with it the files that a patch means."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import PurePosixPath

from symscope.commands.patches.diffs import Change, Commit
from symscope.commands.patches.tree import Tree


def strip_level(commits: Sequence[Commit], tree: Tree) -> int:
    changes = [change for commit in commits for change in commit if not change.move]
    names = [name for change in changes for name in change.names]
    if any("/" not in name for name in names):
        return 0
    if any(len({name.partition("/")[0] for name in change.names}) > 1 for change in changes):
        return 1  # a/ and b/, or old/ and new/

    def fit(level: int) -> tuple[int, int]:
        paths = [_stripped(name, level) for name in names]
        tops = [path.partition("/")[0] for path in paths if "/" in path]
        return sum(map(tree.has, paths)), sum(map(tree.has, tops))

    return max((1, 0), key=fit)


def located(commit: Commit, level: int, tree: Tree) -> Commit:
    return tuple(_located(change, level, tree) for change in commit)


def _located(change: Change, level: int, tree: Tree) -> Change:
    old, new = (
        None if name is None else _stripped(name, 0 if change.move else level)
        for name in (change.old, change.new)
    )
    if old and new and old != new and not change.move:
        # `diff x.c.orig x.c` names one file twice.
        by_length = sorted((new, old), key=len)
        old = new = next(filter(tree.has, by_length), by_length[0])
    return replace(change, old=old, new=new)


def _stripped(name: str, level: int) -> str:
    return str(PurePosixPath(name.partition("/")[2].lstrip("/") if level else name))
