"""A port's plan as a table for pyproject.toml, or as variables for a shell."""

import json
import shlex
from collections.abc import Mapping

from symscope.commands.port.results import Plan
from symscope.findings.wording import printable


def as_table(plan: Plan) -> str:
    lines, options = ["[tool.cibuildwheel]"], dict(plan.options)
    if plan.select:
        # An override can't choose the builds, and the project's own choice must stay for the rest.
        chosen = {key: " ".join(options.pop(key)) for key in ("build", "archs")}
        lines = [
            "# Add this after the project's own [tool.cibuildwheel], and run:",
            f"#   CIBW_BUILD={shlex.quote(chosen['build'])} cibuildwheel --archs {chosen['archs']}",
            "[[tool.cibuildwheel.overrides]]",
            f"select = {_string(plan.select)}",
            *(f'inherit.{key} = "append"' for key in plan.inherit),
        ]
    for key, value in options.items():
        if isinstance(value, Mapping):
            pairs = ", ".join(f"{_key(name)} = {_string(text)}" for name, text in value.items())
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
    if plan.inherit:
        rules = "; ".join(f"{key}: append" for key in plan.inherit)
        lines.append(f"CIBW_INHERIT={shlex.quote(rules)}")
    return _under_remarks(plan, lines)


def _key(name: str) -> str:
    return name if name.isascii() and name.isidentifier() else _string(name)


def _string(text: str) -> str:
    return json.dumps(printable(text), ensure_ascii=False)


def _under_remarks(plan: Plan, lines: list[str]) -> str:
    return "".join(f"{line}\n" for line in [*(f"# {printable(r)}" for r in plan.remarks), *lines])
