"""Parsing a stranger's Python."""

import ast
import re
import warnings

# The parser reports deep nesting as MemoryError or RecursionError, and NUL bytes as ValueError.
PARSE_ERRORS = (SyntaxError, ValueError, RecursionError, MemoryError)
# Its time and memory grow with the square of an imported name's parts.
_MOST_PARTS = 1000
_ENDLESS_NAME = re.compile(
    rb"\b(?:import|from)(?:[\s\\]*+[\w\x80-\xff]*+[\s\\]*+\.){%d}" % _MOST_PARTS
)


def parse(source: bytes | str) -> ast.Module:
    """Raises PARSE_ERRORS."""
    data = source.encode(errors="replace") if isinstance(source, str) else source
    if data.count(b".") >= _MOST_PARTS and _ENDLESS_NAME.search(data):
        raise SyntaxError(f"an imported name has over {_MOST_PARTS} parts")
    with warnings.catch_warnings(action="ignore"):  # such as invalid escapes
        return ast.parse(source)
