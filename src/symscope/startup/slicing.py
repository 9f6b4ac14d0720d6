"""Which top-level statements of a large module can bear on what it imports and loads."""

import keyword
import re
from collections import defaultdict
from collections.abc import Callable

from symscope.startup.outline import Section, called_names, words_in

_CLUES = (b"import", b"global ", b"sys.path")
_EFFECT = re.compile(
    rb"(?:\n[ \t]*|[:;] *)(?:import|from|global) |import_module|__import__|sys\.path"
)
_BOUND = re.compile(
    rb"\n[ \t]*(?:(?:def|class|for) )?\(?(\w+(?:, *\w+)*)\)? *(?:[-+|]?=|:|in )| as (\w+)"
    rb"|\n[ \t]+(?:def|class) (\w+)"
)
_CHANGED = re.compile(rb"\n[ \t]*(\w+)[.\[]")
_KEYWORDS = frozenset(word.encode() for word in keyword.kwlist)


def needed_for_steps(sections: list[Section], loads: Callable[[Section], bool]) -> list[Section]:
    """The sections that act, and those that define what they use."""
    functions = {s.name.encode(): s.text for s in sections if s.name and not s.is_class}
    has_effect = _EffectSearch(functions)
    acting = [
        index
        for index, section in enumerate(sections)
        if not section.lone_import
        and (loads(section) or (section.is_code and has_effect(section.text)))
    ]
    origins = _origins(sections[: acting[-1] + 1]) if acting else {}
    needed = _with_dependencies(sections, acting, origins)
    return [s for index, s in enumerate(sections) if s.lone_import or index in needed]


def needed_for_name(sections: list[Section], name: str) -> list[Section]:
    """The sections that give a name its value."""
    origins = _origins(sections)
    stars = []
    for index, section in enumerate(sections):
        if section.is_code and b"import " in section.text:
            stars += [index] if b"import *" in section.text else []
            for word in set(words_in(section.text)) - _KEYWORDS:
                origins[word].append(index)
    needed = _with_dependencies(sections, stars + origins[name.encode()], origins)
    return [sections[index] for index in sorted(needed)]


def bound_names(text: bytes) -> set[bytes]:
    """The variables that a top-level statement sets."""
    targets = b" ".join(b"".join(groups) for groups in _BOUND.findall(b"\n" + text))
    return set(words_in(targets)) - _KEYWORDS


def _with_dependencies(
    sections: list[Section], roots: list[int], origins: dict[bytes, list[int]]
) -> set[int]:
    needed, waiting = set(), list(roots)
    while waiting:
        if (index := waiting.pop()) not in needed:
            needed.add(index)
            if not sections[index].lone_import:
                for word in origins.keys() & words_in(sections[index].text):
                    waiting += origins.pop(word)
    return needed


def _origins(sections: list[Section]) -> dict[bytes, list[int]]:
    """For each name, the sections that set it or change its value in place."""
    origins: dict[bytes, list[int]] = defaultdict(list)
    for index, section in enumerate(sections):
        if section.name:
            origins[section.name.encode()].append(index)
        elif section.is_code and not section.lone_import:
            changed = origins.keys() & _CHANGED.findall(b"\n" + section.text)
            for name in changed | bound_names(section.text):
                origins[name].append(index)
    return origins


class _EffectSearch:
    """Whether top-level code, or a function of the module that it calls, has an effect."""

    def __init__(self, functions: dict[bytes, bytes]) -> None:
        self._functions = functions

    def __call__(self, text: bytes) -> bool:
        if b"raise " in text or b"environ[" in text:
            return True
        seen: set[bytes] = set()
        waiting = [b"\n" + text]
        while waiting:
            body = waiting.pop()
            if any(clue in body for clue in _CLUES) and _EFFECT.search(body):
                return True
            called = (called_names(body) & self._functions.keys()) - seen
            seen |= called
            waiting += (self._functions[name] for name in called)
        for name in seen:  # harmless, so not worth searching again
            del self._functions[name]
        return False
