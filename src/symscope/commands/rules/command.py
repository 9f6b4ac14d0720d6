"""The documentation of all commands' rules."""

from dataclasses import replace
from typing import Any

from symscope.commands import patches
from symscope.commands.licenses import missing_license
from symscope.commands.port.sources import obstacles
from symscope.errors import InputError
from symscope.findings.rule import Rule
from symscope.findings.rule_info import RuleInfo
from symscope.rules.link import LINK_RULES
from symscope.rules.load.checks import CHECK_RULES


def rules(name: str | None = None) -> tuple[RuleInfo, ...]:
    """The documentation of every rule, or of one."""
    by_name = {rule.name: rule.info for rule in CHECK_RULES}
    others: tuple[Rule[Any], ...] = (
        missing_license.RULE,
        *LINK_RULES,
        *obstacles.RULES,
        *patches.RULES,
    )
    for info in (rule.info for rule in others):
        if first := by_name.get(info.name):  # both commands have it
            info = replace(first, description=f"{first.description}\n\n{info.description}")
        by_name[info.name] = info
    known = list(by_name.values())
    if name is not None and name not in (info.name for info in known):
        raise InputError(f"no rule is named {name!r}; there are {', '.join(i.name for i in known)}")
    return tuple(info for info in known if name in (None, info.name))
