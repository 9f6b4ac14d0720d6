"""The records of `licenses`. Their fields are the keys of the JSON."""

from dataclasses import dataclass

from symscope.findings.records import Analysed, Finding, Unchecked


@dataclass(frozen=True, kw_only=True)
class Component:
    """A third-party library within one package."""

    name: str
    version: str | None
    license: str | None  # an SPDX expression; None if it is unknown
    files: tuple[str, ...]
    evidence: tuple[str, ...]
    license_file: str | None  # None when its text isn't shipped
    package: str
    purl: str | None
    home: str | None
    needs_notice: bool | None
    copyleft: bool | None
    source_files: tuple[str, ...]  # its licence files, relative to the sources


@dataclass(frozen=True, kw_only=True)
class LicenseReport:
    components: tuple[Component, ...]
    findings: tuple[Finding, ...]
    unchecked: tuple[Unchecked, ...]
    analysed: tuple[Analysed, ...]
    written: tuple[str, ...]  # the repaired wheels
