"""pyproject.toml, setup.cfg and setup.py, parsed, with look-ups that forgive a wrong type."""

import ast
import configparser
import re
import shlex
from contextlib import suppress
from typing import Any

from symscope.commands.port.sources.tree import SourceTree
from symscope.errors import InputError
from symscope.files.toml_files import parse_toml
from symscope.findings.wording import printable
from symscope.inputs.install.python_syntax import PARSE_ERRORS, parse

Table = dict[str, Any]
_DEEPEST = 100


def pyproject(tree: SourceTree) -> Table:
    text = tree.read("pyproject.toml")
    if text is None and "pyproject.toml" in tree.paths:
        raise malformed(tree, "pyproject.toml", "too large or unreadable")
    try:
        return parse_toml(text or "")
    except ValueError as error:
        raise malformed(tree, "pyproject.toml", error) from error


def setup_cfg(tree: SourceTree) -> Table:
    parser = configparser.ConfigParser(interpolation=None, strict=False)
    # Its pattern for an option takes quadratic time over a run of spaces.
    text = re.sub(r"([^\S\n]{100})[^\S\n]+", r"\1", tree.read("setup.cfg") or "")
    try:
        parser.read_string(text, "setup.cfg")
    except (configparser.Error, AttributeError) as error:  # the latter after a nameless option
        raise malformed(tree, "setup.cfg", error) from error
    return {name: dict(parser[name]) for name in parser.sections()}


def malformed(tree: SourceTree, path: str, cause: object) -> InputError:
    return InputError(printable(f"{tree.origin}: {path}: {' '.join(str(cause).split())}"))


def parse_python(text: str | None) -> ast.Module | None:
    if text is None:
        return None
    try:
        module = parse(text)
    except PARSE_ERRORS:
        return None
    return module if _is_within_limits(module) else None


def _is_within_limits(module: ast.Module) -> bool:
    """Whether a module is shallow enough to walk by recursion, and its numbers can be printed."""
    level: list[ast.AST] = [module]
    for _ in range(_DEEPEST):
        level = [child for node in level for child in ast.iter_child_nodes(node)]
        values = (node.value for node in level if isinstance(node, ast.Constant))
        if any(isinstance(value, int) and value.bit_length() > 1024 for value in values):
            return False
        if not level:
            return True
    return False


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


def words_of(value: object) -> list[str]:
    """The words of a cibuildwheel option, which is a list, or a string to split like a shell."""
    if isinstance(value, str):
        with suppress(ValueError):
            return shlex.split(value)
    return strings(value)
