"""What `link` returns."""

from collections.abc import Mapping
from dataclasses import dataclass

from symscope.findings.records import Finding, Unchecked


@dataclass(frozen=True, kw_only=True)
class LinkStep:
    """One link. Inputs are named as on its command line, and members as `libx.a(y.o)`."""

    output: str
    target: str | None  # its name in CMake
    linker: str
    members: tuple[str, ...]
    suppliers: Mapping[str, str]  # for each symbol that an object refers to, the input that has it


@dataclass(frozen=True, kw_only=True)
class LinkReport:
    findings: tuple[Finding, ...]
    unchecked: tuple[Unchecked, ...]
    members: tuple[str, ...]  # of all the links
    links: tuple[LinkStep, ...]
