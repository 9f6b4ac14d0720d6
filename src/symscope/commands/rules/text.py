"""The rules' documentation."""

from collections.abc import Sequence

from click import style

from symscope.findings.rule_info import RuleInfo

_INTRODUCTION = """# Rules

<!-- Generated: symscope rules --format markdown --output docs/rules.md -->

A finding is one cause, however many symbols and files it touches.

| Severity | Meaning |
|---|---|
| error | It fails to load or link, or corrupts state, on a platform that it claims. |
| warning | It works by luck, or breaks an obligation. |
| note | Worth knowing. Counted in the summary, and shown with `-v`. |

What the inputs cannot settle is no finding. It is listed as *unchecked*, with the input that would
settle it, and `--strict` makes it fail the run.

| Rule | What it finds |
|---|---|
"""


def render_list(rules: Sequence[RuleInfo]) -> str:
    width = max(len(rule.name) for rule in rules)
    lines = [f"{style(rule.name.ljust(width), bold=True)}  {rule.summary}\n" for rule in rules]
    return "".join(lines) + "\n`symscope rules RULE` explains one.\n"


def render_page(rules: Sequence[RuleInfo]) -> str:
    """docs/rules.md."""
    rows = [f"| [`{rule.name}`](#{rule.name}) | {rule.summary} |\n" for rule in rules]
    sections = [f"\n## {rule.name}\n\n{rule.summary}\n\n{rule.description}\n" for rule in rules]
    return "".join([_INTRODUCTION, *rows, *sections])


def render_one(rule: RuleInfo) -> str:
    return f"{style(rule.name, bold=True)}: {rule.summary}\n\n{rule.description}\n"
