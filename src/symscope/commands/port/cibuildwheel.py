"""A port's plan as a `[tool.cibuildwheel]` table, or as variables for a shell."""

import json
import shlex
from collections.abc import Mapping

from symscope.commands.port.results import Plan
from symscope.findings.wording import printable


def as_table(plan: Plan) -> str:
    lines = ["[tool.cibuildwheel]"]
    for key, value in plan.options.items():
        if isinstance(value, Mapping):
            pairs = ", ".join(f"{name} = {_string(text)}" for name, text in value.items())
            lines.append(f"{key} = {{ {pairs} }}")
        elif isinstance(value, tuple):
            lines.append(f"{key} = [{', '.join(map(_string, value))}]")
        else:
            lines.append(f"{key} = {_string(value)}")
    return _under_remarks(plan, lines)


def as_variables(plan: Plan) -> str:
    lines = []
    for key, value in plan.options.items():
        if isinstance(value, Mapping):
            words = " ".join(f'{name}="{text}"' for name, text in value.items())
        else:
            words = shlex.join(value) if isinstance(value, tuple) else value
        lines.append(f"CIBW_{key.upper().replace('-', '_')}={shlex.quote(printable(words))}")
    return _under_remarks(plan, lines)


def _string(text: str) -> str:
    return json.dumps(printable(text), ensure_ascii=False)


def _under_remarks(plan: Plan, lines: list[str]) -> str:
    return "".join(f"{line}\n" for line in [*(f"# {printable(r)}" for r in plan.remarks), *lines])
