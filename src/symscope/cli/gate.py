"""How a command with findings ends: the project's settings, the format and the exit status."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any, NoReturn, TypeVar

import click
from click.core import ParameterSource

from symscope.cli.options import emit, exit_status
from symscope.commands.check.gate import sift
from symscope.commands.check.settings import Config, read_config
from symscope.findings.records import Finding, Unchecked
from symscope.findings.wording import count
from symscope.report.terminal import tell

CI_FORMATS = ("sarif", "github", "markdown")
_Result = TypeVar("_Result", bound=Any)


def _sifted(result: _Result, config: Config) -> _Result:
    """For the commands whose JSON has no place for what was ignored."""
    findings, unchecked, accepted = sift(result.findings, result.unchecked, config, {})
    if accepted:
        tell(f"symscope: the settings ignore {count(len(accepted), 'finding')}")
    changed: _Result = replace(result, findings=findings, unchecked=unchecked)
    return changed


def finish(
    result: Any, text: Callable[[], str], config: Config, closing: Sequence[str] = ()
) -> NoReturn:
    """Takes `--format`, `--output`, `-v`, `--fail-on` and `--strict` from the running command."""
    context = click.get_current_context()
    given = context.params
    shown = [f for f in result.findings if given["verbose"] or f.severity != "note"]

    def rendered() -> str:
        is_for_ci = given["form"] in CI_FORMATS
        return _for_ci(given["form"], shown, result.unchecked, closing) if is_for_ci else text()

    emit(result, rendered, given["form"], given["output"])
    is_default = context.get_parameter_source("fail_on") is ParameterSource.DEFAULT
    fail_on = config.fail_on if is_default else given["fail_on"]
    raise SystemExit(
        exit_status(result.findings, result.unchecked, fail_on, given["strict"] or config.strict)
    )


def finish_under_settings(
    result: _Result, text: Callable[[_Result], str], config: str | None = None
) -> NoReturn:
    settings = read_config(config)
    kept = _sifted(result, settings)
    finish(kept, lambda: text(kept), settings)


def _for_ci(
    form: str, findings: Sequence[Finding], unchecked: Sequence[Unchecked], closing: Sequence[str]
) -> str:
    from symscope.report import (
        github,
        markdown,
        sarif,  # a plain run needs none of them
    )

    if form == "markdown":
        return markdown.render(findings, unchecked, closing)
    if form == "sarif":
        from symscope.commands.rules.command import rules

        return sarif.render(findings, unchecked, rules())
    return github.render(findings, unchecked)
