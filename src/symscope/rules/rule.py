"""What a rule is, and how it makes a finding."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from inspect import cleandoc
from typing import Generic, TypeVar

from symscope.binary.model import text
from symscope.results import Finding, Severity
from symscope.rules.results import RuleInfo
from symscope.rules.wording import printable

# What a rule looks at: an analysis of an install, or a link.
Subject = TypeVar("Subject")


@dataclass(frozen=True)
class Rule(Generic[Subject]):
    name: str
    documentation: str  # a one-line summary, then Markdown
    check: Callable[[Subject], Iterable[Finding]]

    @property
    def info(self) -> RuleInfo:
        summary, _, description = cleandoc(self.documentation).partition("\n")
        return RuleInfo(name=self.name, summary=summary, description=description.strip())

    def finding(
        self,
        severity: Severity,
        subject: Iterable[str],
        headline: str,
        *,
        evidence: Iterable[str] = (),
        why: str = "",
        fix: Iterable[str] = (),
        files: Iterable[str],
        symbols: Iterable[bytes] = (),
    ) -> Finding:
        """`subject` makes the id, so it must hold no version, hash or Python tag."""
        return Finding(
            id=":".join([self.name, *subject]),
            rule=self.name,
            severity=severity,
            message=_lines([headline, *evidence]),
            why=printable(why),
            fix=_lines(fix),
            files=tuple(dict.fromkeys(files)),
            symbols=tuple(map(text, sorted(set(symbols)))),
        )


def _lines(lines: Iterable[str]) -> str:
    return "\n".join(printable(line) for line in lines if line)
