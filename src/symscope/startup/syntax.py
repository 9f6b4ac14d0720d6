"""Parsing, with the functions and classes of a large file put off until they are used."""

import ast
from collections.abc import Callable, Container
from typing import NamedTuple

from symscope.inputs.python_syntax import PARSE_ERRORS, parse
from symscope.startup.outline import Outline, Section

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


def parse_program(
    outline: Outline, loads: Callable[[Section], bool], choose: Callable[[], Container[int]]
) -> Program | None:
    """Of a large file, parse only the sections whose indexes `choose` gives.

    `loads` tells which sections may load something as the module's body runs.
    """
    if len(outline.source) > LARGEST_PARSED_WHOLE:
        needed = choose()
        texts, postponed, line = [], {}, 1
        for index, section in enumerate(outline.sections):
            breaks = section.text.count(b"\n")
            if index not in needed:
                texts.append(b"\n" * breaks)
            elif section.name and not loads(section):
                postponed[line] = section
                texts.append(b"pass" + b"\n" * breaks)
            else:
                texts.append(section.text)
            line += breaks + 1
        # An outline that odd quoting has misled is all but sure to be no valid Python.
        if (body := try_parse(b"\n".join(texts))) is not None:
            return Program(body, postponed)
    body = try_parse(outline.source)
    return None if body is None else Program(body, {})
