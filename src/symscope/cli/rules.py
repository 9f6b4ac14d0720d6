from pathlib import Path

import click

from symscope import rulebook
from symscope.cli.options import emit, output_options_with
from symscope.report import rules_text
from symscope.rules.results import RuleList


@click.command("rules")
@click.argument("rule", required=False)
@output_options_with("markdown")
def command(rule: str | None, form: str, output: Path | None, verbose: bool) -> None:
    """List the rules, or explain one."""
    rules = rulebook.rules(rule)

    def text() -> str:
        if form == "markdown":
            return rules_text.render_page(rules)
        if rule or verbose:
            return "\n".join(map(rules_text.render_one, rules))
        return rules_text.render_list(rules)

    emit(RuleList(rules=rules), text, form, output)
