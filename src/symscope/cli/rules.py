from pathlib import Path

import click

from symscope.cli.options import emit, output_options_with
from symscope.commands.rules import text as rules_text
from symscope.commands.rules.command import rules
from symscope.findings.rule_info import RuleList


@click.command("rules")
@click.argument("rule", required=False)
@output_options_with("markdown")
def command(rule: str | None, form: str, output: Path | None, verbose: bool) -> None:
    """List the rules, or explain one."""
    found = rules(rule)

    def text() -> str:
        if form == "markdown":
            return rules_text.render_page(found)
        if rule or verbose:
            return "\n".join(map(rules_text.render_one, found))
        return rules_text.render_list(found)

    emit(RuleList(rules=found), text, form, output)
