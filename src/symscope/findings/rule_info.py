"""What `rules` prints."""

from dataclasses import dataclass


@dataclass(frozen=True, kw_only=True)
class RuleInfo:
    name: str
    summary: str
    description: str


@dataclass(frozen=True, kw_only=True)
class RuleList:
    rules: tuple[RuleInfo, ...]
