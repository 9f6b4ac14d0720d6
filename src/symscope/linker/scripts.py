"""Linker scripts: the inputs that they name, as libc.so does, and the symbols that they define."""

import os
import re
from typing import NamedTuple

_COMMENT = re.compile(r"/\*.*?(?:\*/|\Z)", re.DOTALL)
_TOKEN = re.compile(r'"[^"]*"|[()]|[^\s(),;]+')
_ASSIGNMENT = re.compile(r"(?<![\w.$])[\d.]*+([A-Za-z_$][\w.$]*+)\s*+=(?!=)")
_KEYWORD = re.compile(
    r"\b(INPUT|GROUP|SECTIONS|PROVIDE|OUTPUT_FORMAT|ENTRY|EXTERN|VERSION|MEMORY)\b|="
)


class ScriptInput(NamedTuple):
    name: str
    is_grouped: bool
    as_needed: bool


class LinkerScript(NamedTuple):
    inputs: list[ScriptInput]
    provided: set[bytes]


def read_script(source: str) -> LinkerScript | None:
    """Parse a linker script. None if the text is not one."""
    source = _COMMENT.sub(" ", source)
    if not _KEYWORD.search(source):
        return None
    inputs = []
    open_commands: list[str] = []
    tokens = _TOKEN.findall(source)
    for before, token, after in zip(["", *tokens], tokens, [*tokens[1:], ""], strict=False):
        if token == "(":
            open_commands.append(before)
        elif token == ")":
            del open_commands[-1:]
        elif after != "(" and open_commands[:1] in (["INPUT"], ["GROUP"]):
            is_grouped, as_needed = open_commands[0] == "GROUP", "AS_NEEDED" in open_commands[:4]
            inputs.append(ScriptInput(token.strip('"'), is_grouped, as_needed))
    return LinkerScript(inputs, set(map(os.fsencode, _ASSIGNMENT.findall(source))))
