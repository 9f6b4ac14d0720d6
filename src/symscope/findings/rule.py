"""What a rule is, and how it makes a finding."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from inspect import cleandoc
from typing import Generic, TypeVar

from symscope.binary.model import text
from symscope.findings.edits import Edit
from symscope.findings.records import Finding, Location, Remedy, Severity
from symscope.findings.rule_info import RuleInfo
from symscope.findings.wording import Named, printable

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

    def id_of(self, subject: Iterable[str]) -> str:
        return ":".join([self.name, *subject])

    def finding(
        self,
        severity: Severity,
        subject: Iterable[str],
        headline: str,
        *,
        evidence: Iterable[str] = (),
        why: str = "",
        fix: Iterable[Remedy | str | None] = (),
        files: Iterable[str | Location],
        symbols: Iterable[bytes] = (),
        libraries: Iterable[str] = (),
        imports: Iterable[str | None] = (),
        floors: Iterable[tuple[str, tuple[int, ...]]] = (),
        edits: Iterable[tuple[str, Edit]] = (),
        at_odds: Iterable[Named | None] = (),
        shared_cause: str | None = None,
    ) -> Finding:
        """Make a finding of this rule. Empty lines of evidence and empty remedies are dropped.

        `subject` makes the id, so it must hold no version, hash or Python tag. A string in `fix`
        is advice for the package's maintainer.
        """
        locations = [Location(file=file) if isinstance(file, str) else file for file in files]
        return Finding(
            id=self.id_of(subject),
            rule=self.name,
            severity=severity,
            headline=printable(headline),
            evidence=tuple(printable(line) for line in evidence if line),
            why=printable(why),
            remedies=tuple(_remedy(advice) for advice in fix if advice),
            files=tuple(dict.fromkeys(location.file for location in locations)),
            locations=tuple(dict.fromkeys(locations)),
            symbols=tuple(map(text, sorted(set(symbols)))),
            libraries=tuple(sorted(set(libraries))),
            imports=tuple(sorted(set(filter(None, imports)))),
            floors=tuple(floors),
            edits=tuple(edits),
            at_odds=tuple(dict.fromkeys(project.name for project in at_odds if project)),
            shared_cause=shared_cause and printable(shared_cause),
        )


def for_owner(advice: str, command: str | None = None) -> Remedy:
    """What cures it in an environment."""
    return Remedy(audience="owner", text=advice, command=command)


def until_then(advice: str, command: str | None = None) -> Remedy:
    """What the environment's owner can do while the package is as it is."""
    text = f"until then{',' if command else ':'} {advice}"
    return Remedy(audience="owner", text=text, command=command, leading_text=printable(advice))


def with_owner_first(finding: Finding) -> Finding:
    """For an environment, whose owner cannot rebuild anything."""
    remedies = sorted(finding.remedies, key=lambda remedy: remedy.audience != "owner")
    return replace(
        finding, remedies=tuple(replace(r, text=r.leading_text or r.text) for r in remedies)
    )


def _remedy(advice: Remedy | str) -> Remedy:
    remedy = Remedy(text=advice) if isinstance(advice, str) else advice
    command = remedy.command and printable(remedy.command)
    return replace(remedy, text=printable(remedy.text), command=command)
