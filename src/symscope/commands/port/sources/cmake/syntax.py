"""CMake files as nested statements."""

from dataclasses import dataclass, field

from cmake_parser.ast import Command
from cmake_parser.error import CMakeParseError
from cmake_parser.lexer import Token
from cmake_parser.parser import parse_raw

from symscope.commands.port.sources.source_line import SourceLine

_BLOCKS = ("if", "foreach", "while", "function", "macro", "block")


@dataclass
class Statement:
    name: str  # in lower case; an `elseif` is an `if` in the `otherwise` of the one before
    tokens: list[Token]
    place: SourceLine
    body: list["Statement"] = field(default_factory=list)
    otherwise: list["Statement"] = field(default_factory=list)

    @property
    def is_fatal(self) -> bool:
        level = self.tokens[0].value if self.tokens else ""
        return self.name == "message" and level in ("FATAL_ERROR", "SEND_ERROR")


def parse(path: str, text: str) -> list[Statement]:
    """The statements of a CMake file. Raises ValueError with the cause."""
    top: list[Statement] = []
    # Each open block: its kind, its latest clause, and the list that takes its statements.
    blocks = [("", Statement("", [], SourceLine(path, 0)), top)]
    for command in _commands(text):
        name = command.identifier.lower()
        tokens = [token for token in command.args if token.kind != "COMMENT"]
        statement = Statement(name, tokens, SourceLine(path, command.line))
        kind, clause, body = blocks[-1]
        if name in ("else", "elseif") and kind == "if":
            blocks[-1] = (kind, clause, clause.otherwise)
            if name == "elseif":
                statement.name = "if"
                clause.otherwise.append(statement)
                blocks[-1] = (kind, statement, statement.body)
        elif kind and name == f"end{kind}":
            blocks.pop()
        elif name in ("else", "elseif") or (name.startswith("end") and name[3:] in _BLOCKS):
            raise ValueError(f"unexpected {name}() at line {command.line}")
        else:
            body.append(statement)
            if name in _BLOCKS:
                blocks.append((name, statement, statement.body))
    if len(blocks) > 1:
        raise ValueError(f"{blocks[-1][0]}() at line {blocks[-1][1].place.line} has no end")
    return top


def _commands(text: str) -> list[Command]:
    try:
        nodes = list(parse_raw(text, skip_comments=True))
    except (CMakeParseError, RecursionError) as error:
        raise ValueError(str(error)[:120]) from error
    return [node for node in nodes if isinstance(node, Command)]
