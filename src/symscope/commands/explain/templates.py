"""The patterns that the knowledge is written in. docs/explain.md gives their syntax."""

import re
from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import NamedTuple

_CHOICE = re.compile(r"\{((?:[^{}]|\{\w+…?\})*\|(?:[^{}]|\{\w+…?\})*)\}")
_PART = re.compile(r"(\{\w+…?\}|…|'| |\n)")
_QUOTE = "['`\"\u2018\u2019\u201c\u201d]"
# What a log may spell otherwise than the template does, so that no trigger spans it.
_UNCERTAIN = re.compile(r"\{\w+…?\}|…|'|(?<=[.?])(?= )|\n")
_WORD = re.compile(r"[^{}…'\s]+")


class Trigger(NamedTuple):
    """What the scanner seeks: a phrase, in the parts of a log that have all of these words."""

    phrase: str
    words: frozenset[str] = frozenset()


class Template:
    def __init__(self, text: str) -> None:
        self.text = text
        runs = _UNCERTAIN.split(text)
        self.weight = sum(map(len, runs))  # of two that match, the heavier tells more
        self.names = set(re.findall(r"\{([a-z]\w*)…?\}", text))
        self._word = max(re.split(r"\s", " ".join(runs)), key=len)

    def search(self, text: str) -> re.Match[str] | None:
        return self._pattern.search(text) if self._word in text else None

    @cached_property
    def trigger(self) -> Trigger:
        line = self.text.partition("\n")[0]
        phrase = max(_UNCERTAIN.split(line), key=lambda run: len(run.strip())).strip()[:40]
        # Punctuation may cling to the outer words, so they serve only for want of others.
        first, *inner, _ = [*line.split(" "), *[""] * (" " not in line)]
        words = [*filter(_WORD.fullmatch, inner)] or [first] * bool(
            re.fullmatch(r"[\w#[.:-]+", first)
        )
        return Trigger(phrase, frozenset(words))

    @cached_property
    def _pattern(self) -> re.Pattern[str]:
        parts = [part for part in _PART.split(self.text) if part]
        neighbours = zip(["", *parts], parts, [*parts[1:], ""], strict=False)
        # Each gap keeps the first end that fits. Trying every combination would take cubic time.
        pieces = ["(?:"]
        for before, part, after in neighbours:
            pieces += [")(?>"] * _is_gap(before, part, after) + [_spelt(before, part, after)]
        return re.compile("".join(pieces) + ")", re.MULTILINE)


def _is_gap(before: str, part: str, after: str) -> bool:
    """Whether this part of a pattern may match text with spaces in it."""
    return part.endswith(("…", "…}")) or (part.startswith("{") and before == after == "'")


def _spelt(before: str, part: str, after: str) -> str:
    if part in (" ", "\n"):
        return r"\s++"
    if part == "…":
        return ".{0,1500}?"
    if part == "'":
        return _QUOTE if after else f"(?:{_QUOTE}|$)"  # a very long line was cut
    if not part.startswith("{"):
        return re.escape(part)
    letter = "." if _is_gap(before, part, after) else r"\S"
    start = "" if before else r"(?<![^\s'\"`])"
    name = part.strip("{}…")
    group = ":" if name == "_" else f"P<{name}>"
    return f"{start}(?{group}{letter}+{'?' if after else ''})"


def templates(texts: str | Iterable[str]) -> tuple[Template, ...]:
    listed = [texts] if isinstance(texts, str) else texts
    return tuple(Template(one) for text in listed for one in _choices(text))


def _choices(text: str) -> Iterator[str]:
    if not (choice := _CHOICE.search(text)):
        yield text
        return
    for option in choice[1].split("|"):
        yield from _choices(text[: choice.start()] + option + text[choice.end() :])


def fields_of(match: re.Match[str]) -> dict[str, str]:
    """The fields that a pattern captured, without the punctuation of the sentence around them."""
    values = {name: value.strip().rstrip(",;:.") for name, value in match.groupdict("").items()}
    return {name: value for name, value in values.items() if value}
