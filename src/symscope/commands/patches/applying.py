"""One commit against one tree: what fits, what is there already, and what conflicts."""

from dataclasses import dataclass, field
from typing import Literal

from symscope.commands.patches.diffs import Change, Commit, Hunk
from symscope.commands.patches.hunks import Text
from symscope.commands.patches.tree import Lines, Refused, Tree, Unknown, check_name

Result = Literal["applies", "upstream", "conflicts", "unchecked"]


@dataclass(frozen=True)
class Step:
    """The result of applying one hunk, or one change to a whole file."""

    result: Result
    file: str
    line: int  # in the patch
    hunk: int | None = None
    reason: str = ""
    offset: int = 0


@dataclass
class Attempt:
    """Applies all that fits, as `git apply --reject` would."""

    base: Tree
    commit: Commit
    is_reverse: bool = False
    steps: list[Step] = field(default_factory=list)

    def __post_init__(self) -> None:
        self._edits: dict[str, Lines | str | None] = {}
        changes = [c.reversed() for c in reversed(self.commit)] if self.is_reverse else self.commit
        # A commit may reuse a name that it frees, in any order.
        self._freed = {c.old for c in changes if c.move == "rename"}
        for change in changes:
            try:
                self._change(change)
            except Refused as error:
                self._note("conflicts", change, str(error))
            except Unknown as error:
                self._note("unchecked", change, str(error))
        self.tree = self.base.edited(self._edits)

    @property
    def fits(self) -> bool:
        return all(step.result in ("applies", "unchecked") for step in self.steps)

    @property
    def offset(self) -> int:
        return sum(step.offset for step in self.steps)

    def _note(self, result: Result, change: Change, reason: str = "") -> None:
        self.steps.append(Step(result, change.names[0], change.line, reason=reason))

    def _lines(self, name: str) -> Lines | None:
        if name not in self._edits:
            return self.base.lines(name)
        if isinstance(edit := self._edits[name], str):
            raise Unknown(edit)
        return edit

    def _change(self, change: Change) -> None:
        for name in change.names:
            check_name(name)
        old, new = change.old, change.new
        if change.opaque:
            if new:
                self._edits[new] = f"an earlier change to it, as {change.opaque}, is unchecked"
            if old and old != new and change.move != "copy":
                self._edits.setdefault(old, None)
            raise Unknown(f"it is {change.opaque}")
        if old and new and change.move:
            self._move(change, old, new)
        elif old and new:
            lines = self._lines(old)
            if lines is None and not (change.hunks and change.hunks[0].old_start == 0):
                raise Refused("there is no such file")
            self._edits[new] = self._hunks(change, lines or ())
        elif new:
            self._create(change, new)
        elif old:
            self._delete(change, old)

    def _create(self, change: Change, name: str) -> None:
        content = tuple(line for hunk in change.hunks for line in hunk.new)
        present = None if name in self._freed else self._lines(name)
        if present is not None and present != content:
            raise Refused("the file to create exists, with other content")
        self._note("applies" if present is None else "upstream", change)
        self._edits[name] = content

    def _delete(self, change: Change, name: str) -> None:
        content = tuple(line for hunk in change.hunks for line in hunk.old)
        present = self._lines(name)
        if present is not None and present != content:
            raise Refused("the file to delete has other content")
        self._note("upstream" if present is None else "applies", change)
        self._edits[name] = None

    def _move(self, change: Change, old: str, new: str) -> None:
        # git takes the source as it was before the commit.
        source = self.base.lines(old)
        target = None if new in self._freed else self._lines(new)
        is_copy = change.move == "copy"
        if is_copy and self.is_reverse and source is not None:
            self._hunks(change, source)
            self._edits[old] = None
        elif source is not None and target is None:
            self._note("applies", change)
            self._edits[new] = self._hunks(change, source)
            if not is_copy:
                self._edits.setdefault(old, None)
        elif target is not None and not self.is_reverse and (is_copy or source is None):
            self._note("upstream", change)
            self._edits[new] = self._hunks(change, target) if change.hunks else target
        elif source is None:
            raise Refused(f"there is no file {old} to {change.move}")
        else:
            raise Refused(f"it exists already, so {old} cannot take its name")

    def _hunks(self, change: Change, lines: Lines) -> Lines:
        text = Text(lines)
        self.steps += [_step(text, change.names[0], hunk) for hunk in change.hunks]
        if not change.hunks:
            self._note("applies", change)
        return tuple(text.lines)


def _step(text: Text, file: str, hunk: Hunk) -> Step:
    if (offset := text.apply(hunk)) is not None:
        return Step("applies", file, hunk.line, hunk.number, offset=offset)
    if text.find(hunk.reversed()) is not None:
        return Step("upstream", file, hunk.line, hunk.number)
    return Step("conflicts", file, hunk.line, hunk.number, text.mismatch(hunk))
