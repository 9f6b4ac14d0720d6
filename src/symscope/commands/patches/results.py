"""What `patches` returns. The fields are the keys of the JSON."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal

from symscope.findings.records import Finding, Unchecked

Applies = Literal["applies", "upstream", "partly-upstream", "conflicts", "unchecked"]


@dataclass(frozen=True, kw_only=True)
class Patch:
    file: str
    status: str  # one of the style's, or invalid, missing or unreadable
    detail: str | None  # what follows a valid status: a URL, a reason or a comment
    line: int | None  # of the tag, from 1
    applies: Applies | None  # None without a source tree
    strip: int | None  # the -p level that fits the source tree


@dataclass(frozen=True, kw_only=True)
class PatchReport:
    findings: tuple[Finding, ...]
    unchecked: tuple[Unchecked, ...]
    patches: tuple[Patch, ...]  # in the order of the series
    counts: Mapping[str, int]  # by status, the commonest first
    style: str
