"""The arguments of setup.py's `setup()`, as far as they are literals."""

import ast
from collections import Counter
from dataclasses import dataclass, field

from symscope.commands.port.sources.settings import Table, called_name, parse_python
from symscope.commands.port.sources.tree import SourceTree


@dataclass(frozen=True)
class SetupCall:
    literals: Table = field(default_factory=dict)
    computed: frozenset[str] = frozenset()
    is_open: bool = False  # it may pass arguments that we can't see

    def hides(self, keyword: str) -> bool:
        return keyword in self.computed or (self.is_open and keyword not in self.literals)


def read_setup_call(tree: SourceTree) -> SetupCall:
    if "setup.py" not in tree.paths:
        return SetupCall()
    module = parse_python(tree.read("setup.py"))
    nodes = list(ast.walk(module)) if module else []
    calls = [n for n in nodes if isinstance(n, ast.Call) and called_name(n) == "setup"]
    if module is None or len(calls) != 1:
        return SetupCall(is_open=True)
    # A name that is mentioned only where it is assigned and in the call can't have been changed.
    mentions = Counter(node.id for node in nodes if isinstance(node, ast.Name))
    constants = {
        target.id: statement.value
        for statement in module.body
        if isinstance(statement, ast.Assign) and len(statement.targets) == 1
        if isinstance(target := statement.targets[0], ast.Name) and mentions[target.id] == 2
    }
    literals, computed, is_open = {}, set(), False
    for keyword in calls[0].keywords:
        value = keyword.value
        if keyword.arg is None:
            is_open = True
            continue
        if isinstance(value, ast.Name):
            value = constants.get(value.id, value)
        try:
            literals[keyword.arg] = ast.literal_eval(value)
        except (ValueError, TypeError, RecursionError):
            computed.add(keyword.arg)
    return SetupCall(literals, frozenset(computed), is_open)
