"""Unified diffs, git's extended headers and mailboxes, as records."""

import codecs
import re
from dataclasses import dataclass, replace

_HUNK = re.compile(r"@@ -(\d{1,12})(?:,(\d{1,12}))? \+(\d{1,12})(?:,(\d{1,12}))? @@")
_COMMIT = re.compile(r"From [0-9a-f]{40,64} ")
_GIT_HEADER = re.compile(
    r"(old mode|new mode|deleted file mode|new file mode|(?:copy|rename) (?:from|to)"
    r"|(?:dis)?similarity index|index) (.*)"
)
_BINARY = re.compile(r"Binary files (?=.* differ$)(.+) and (.+) differ")
_QUOTED = r'"(?:[^"\\]|\\[abtnvfr"\\]|\\[0-3][0-7]{2})*"'
_STAMP = re.compile(r"\t|(?<! ) ++(?=\d{4}-\d\d-\d\d \d\d:)")
_EPOCH = re.compile(r"\s(1970-01-01|1969-12-31) \d\d:\d\d:00")
_LONGEST_PATH = 4096
_MODES = {"120000": "a symbolic link", "160000": "a submodule"}


class DamagedDiff(Exception):
    """The text is no patch that a tool could apply."""


@dataclass(frozen=True)
class Hunk:
    number: int  # within its file, from 1
    line: int  # of its header in the patch
    old_start: int
    new_start: int
    old: tuple[str, ...]  # with their line endings
    new: tuple[str, ...]
    ends_in_context: bool

    def reversed(self) -> "Hunk":
        return replace(
            self, old=self.new, new=self.old, old_start=self.new_start, new_start=self.old_start
        )


@dataclass(frozen=True)
class Change:
    """What a patch does to one file."""

    line: int
    old: str | None  # None for a new file
    new: str | None  # None for a deleted one
    hunks: tuple[Hunk, ...] = ()
    move: str = ""  # rename or copy; git writes those names without a prefix
    opaque: str = ""  # what the file is, if not text

    @property
    def names(self) -> list[str]:
        return [name for name in (self.new, self.old) if name is not None]

    def reversed(self) -> "Change":
        hunks = tuple(hunk.reversed() for hunk in self.hunks)
        return replace(self, old=self.new, new=self.old, hunks=hunks)


Commit = tuple[Change, ...]


def split_lines(text: str) -> list[str]:
    """Split text into lines that keep their endings. `str.splitlines` also breaks at form feeds."""
    return re.findall(r"[^\n]*\n|[^\n]+", text)


def parse(text: str) -> list[Commit]:
    return _Parser(text).commits()


class _Parser:
    def __init__(self, text: str) -> None:
        self._lines = split_lines(text.removeprefix("\ufeff"))
        self._at = 0

    def _peek(self, ahead: int = 0) -> str:
        at = self._at + ahead
        return self._lines[at].rstrip("\r\n") if at < len(self._lines) else ""

    def commits(self) -> list[Commit]:
        commits: list[list[Change]] = [[]]
        while self._at < len(self._lines):
            line = self._peek()
            if line.startswith("diff --git "):
                commits[-1] += self._git_change()
            elif self._is_at_names():
                commits[-1].append(self._text_change())
            elif _HUNK.match(line):
                raise DamagedDiff(f"the hunk at line {self._at + 1} follows no file's header")
            else:
                self._at += 1
                if _COMMIT.match(line):
                    commits.append([])
                elif binary := _BINARY.fullmatch(line):
                    commits[-1].append(Change(self._at, binary[1], binary[2], opaque="binary"))
        if not any(commits):
            raise DamagedDiff("it holds no unified diff")
        return [tuple(commit) for commit in commits if commit]

    def _is_at_names(self) -> bool:
        return all(self._peek(n).startswith(s) for n, s in enumerate(("--- ", "+++ ", "@@ -")))

    def _git_change(self) -> list[Change]:
        line, names = self._at + 1, self._peek().removeprefix("diff --git ")
        self._at += 1
        headers = {}
        while header := _GIT_HEADER.fullmatch(self._peek()):
            headers[header[1]] = header[2]
            self._at += 1
        modes = (value.rpartition(" ")[2] for key, value in headers.items() if " from" not in key)
        opaque = next((_MODES[mode] for mode in modes if mode in _MODES), "")
        move = next((k for k in ("rename", "copy") if {f"{k} from", f"{k} to"} <= {*headers}), "")
        if self._is_at_names():
            change = self._text_change()
        else:
            if self._peek() == "GIT binary patch" or _BINARY.fullmatch(self._peek()):
                opaque = "binary"
                self._at += 1
            elif not headers:
                return []  # quoted in a commit message
            elif self._peek().startswith("--- ") or {*headers} == {"index"}:
                raise DamagedDiff(f"the diff at line {line} has no hunk")
            change = Change(line, *_git_names(names))
        old, new = change.old, change.new
        if move:
            old, new = (_unquoted(headers[f"{move} {side}"]) for side in ("from", "to"))
        old = None if "new file mode" in headers else old
        new = None if "deleted file mode" in headers else new
        return [_named(Change(line, old, new, change.hunks, move, opaque))]

    def _text_change(self) -> Change:
        line, old, new = self._at + 1, self._peek()[4:], self._peek(1)[4:]
        self._at += 2
        hunks: list[Hunk] = []
        while self._peek().startswith("@@ -"):
            hunks.append(self._hunk(len(hunks) + 1))
        old_name = _name(old, is_empty=not any(hunk.old for hunk in hunks))
        new_name = _name(new, is_empty=not any(hunk.new for hunk in hunks))
        return _named(Change(line, old_name, new_name, tuple(hunks)))

    def _hunk(self, number: int) -> Hunk:
        line = self._at + 1
        if not (header := _HUNK.match(self._peek())):
            raise DamagedDiff(f"the hunk header at line {line} is malformed")
        old_start, old_count, new_start, new_count = map(int, header.groups("1"))
        self._at += 1
        old: list[str] = []
        new: list[str] = []
        sides = {" ": (old, new), "-": (old,), "+": (new,)}
        sign = ""
        while len(old) < old_count or len(new) < new_count:
            if self._at == len(self._lines):
                raise DamagedDiff(f"the hunk at line {line} is cut short")
            if not self._lines[self._at].endswith("\n"):
                raise DamagedDiff(
                    f"line {self._at + 1}, its last, lacks the newline that git needs"
                )
            # Editors strip the space from an empty line of context.
            body = self._lines[self._at] if self._peek() else f" {self._lines[self._at]}"
            sign, content = body[0], body[1:]
            self._at += 1
            if self._peek().startswith("\\ "):
                content = content[:-1]
                self._at += 1
            for side in sides.get(sign, ()):
                side.append(content)
            if sign not in sides or len(old) > old_count or len(new) > new_count:
                raise DamagedDiff(f"line {self._at} does not fit the hunk header at line {line}")
        return Hunk(number, line, old_start, new_start, tuple(old), tuple(new), sign == " ")


def _named(change: Change) -> Change:
    if not change.names:
        raise DamagedDiff(f"the diff at line {change.line} names no file")
    if any(len(name) > _LONGEST_PATH for name in change.names):
        raise DamagedDiff(f"the diff at line {change.line} names a path too long for any system")
    return change


def _name(field: str, is_empty: bool) -> str | None:
    name = _unquoted(_STAMP.split(field)[0].rstrip())
    # `diff -N` dates an absent file to the epoch.
    return None if name == "/dev/null" or (is_empty and _EPOCH.search(field)) else name


def _git_names(names: str) -> tuple[str, str]:
    """The two names of a `diff --git` line.

    They are one file's, so spaces are shared out evenly.
    """
    words = names.split(" ")
    half = len(words) // 2
    return _unquoted(" ".join(words[:half])), _unquoted(" ".join(words[half:]))


def _unquoted(name: str) -> str:
    if not re.fullmatch(_QUOTED, name):
        return name
    escaped = name[1:-1].encode("utf-8", "surrogateescape")
    raw = codecs.decode(escaped, "unicode_escape").encode("latin-1")
    return raw.decode("utf-8", "surrogateescape")
