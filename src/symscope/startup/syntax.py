"""Parsing, with the functions and classes of a large file put off until they are used."""

import ast
from collections.abc import Callable, Iterable
from typing import NamedTuple

from symscope.inputs.install.python_syntax import PARSE_ERRORS, parse
from symscope.startup.outline import Section

LARGEST_PARSED_WHOLE = 4 << 10


class Program(NamedTuple):
    body: list[ast.stmt]
    # By line: the definitions for which `body` holds only a `pass`.
    postponed: dict[int, Section]


def try_parse(source: bytes | str) -> list[ast.stmt] | None:
    try:
        return parse(source).body
    except PARSE_ERRORS:
        return None


def parse_whole(source: bytes) -> Program | None:
    body = try_parse(source)
    return None if body is None else Program(body, {})


def parse_sections(sections: Iterable[Section], loads: Callable[[Section], bool]) -> Program | None:
    """None if odd quoting has misled the outline, which is all but sure to make invalid Python.

    `loads` tells which sections may load something as the module's body runs.
    """
    texts, postponed, line = [], {}, 1
    for section in sections:
        texts.append(b"\n" * (section.line - line))
        if section.name and not loads(section):
            postponed[section.line] = section
            texts.append(b"pass")
        else:
            texts.append(section.text)
        line = section.line + texts[-1].count(b"\n")
    body = try_parse(b"".join(texts))
    return None if body is None else Program(body, postponed)
