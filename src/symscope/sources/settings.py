"""pyproject.toml, setup.cfg and setup.py, parsed, with look-ups that forgive a wrong type."""

import ast
import configparser
import tomllib
import warnings
from typing import Any

from symscope.errors import InputError
from symscope.rules.wording import printable
from symscope.sources.tree import SourceTree

Table = dict[str, Any]


def pyproject(tree: SourceTree) -> Table:
    text = tree.read("pyproject.toml")
    if text is None and "pyproject.toml" in tree.paths:
        raise malformed(tree, "pyproject.toml", "too large or unreadable")
    try:
        return tomllib.loads(text or "")
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise malformed(tree, "pyproject.toml", error) from error


def setup_cfg(tree: SourceTree) -> Table:
    parser = configparser.ConfigParser(interpolation=None, strict=False)
    try:
        parser.read_string(tree.read("setup.cfg") or "", "setup.cfg")
    except configparser.Error as error:
        raise malformed(tree, "setup.cfg", error) from error
    return {name: dict(parser[name]) for name in parser.sections()}


def malformed(tree: SourceTree, path: str, cause: object) -> InputError:
    return InputError(printable(f"{tree.origin}: {path}: {' '.join(str(cause).split())}"))


def parse_python(text: str | None) -> ast.Module | None:
    if text is None:
        return None
    try:
        with warnings.catch_warnings(action="ignore"):
            return ast.parse(text)
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return None


def table(root: Table, *keys: str) -> Table:
    for key in keys:
        inner = root.get(key)
        root = inner if isinstance(inner, dict) else {}
    return root


def strings(value: object) -> list[str]:
    """The strings of a list, or the lines of a string."""
    if isinstance(value, str):
        return value.splitlines()
    if isinstance(value, list | tuple):
        return [item for item in value if isinstance(item, str)]
    return []


def called_name(call: ast.Call) -> str:
    """`f` for both `f()` and `a.b.f()`."""
    function = call.func
    return function.attr if isinstance(function, ast.Attribute) else getattr(function, "id", "")
