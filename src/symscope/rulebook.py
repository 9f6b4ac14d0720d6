"""The documentation of all commands' rules."""

from dataclasses import replace
from typing import Any

from symscope import patching
from symscope.errors import InputError
from symscope.licensing import missing_license
from symscope.rules.checks import CHECK_RULES
from symscope.rules.link import LINK_RULES
from symscope.rules.results import RuleInfo
from symscope.rules.rule import Rule
from symscope.sources import obstacles


def rules(name: str | None = None) -> tuple[RuleInfo, ...]:
    """The documentation of every rule, or of one."""
    by_name = {rule.name: rule.info for rule in CHECK_RULES}
    others: tuple[Rule[Any], ...] = (
        missing_license.RULE,
        *LINK_RULES,
        *obstacles.RULES,
        *patching.RULES,
    )
    for info in (rule.info for rule in others):
        if first := by_name.get(info.name):  # both commands have it
            info = replace(first, description=f"{first.description}\n\n{info.description}")
        by_name[info.name] = info
    known = list(by_name.values())
    if name is not None and name not in (info.name for info in known):
        raise InputError(f"no rule is named {name!r}; there are {', '.join(i.name for i in known)}")
    return tuple(info for info in known if name in (None, info.name))
