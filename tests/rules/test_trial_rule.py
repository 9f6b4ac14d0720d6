"""The rule that CONTRIBUTING.md shows needs only its own file and a line in the list."""

import re
from pathlib import Path

import symscope
from symscope.rules.load import checks
from tests.support.results import verdicts

PAGE = Path(__file__).parents[2] / "CONTRIBUTING.md"


def test_it_finds_its_string_and_fix_makes_its_edit(linux, monkeypatch):
    source, namespace = (
        re.findall(r"```python\n(.*?)```", PAGE.read_text("utf-8"), re.DOTALL)[0],
        {},
    )
    exec(source, namespace)
    monkeypatch.setattr(checks, "CHECK_RULES", (*checks.CHECK_RULES, namespace["RULE"]))
    hook = 'EXPORT const char *debug_hook(void) { return "DEBUG HOOK ENABLED"; }'
    wheel = linux.wheel("pkg", linux.extension("pkg.ext", hook))

    assert verdicts(symscope.check(wheel)) == [("warning", "debug-hook")]

    symscope.fix(wheel, output_dir="fixed")

    assert verdicts(symscope.check("fixed")) == []
