"""The records of `licenses`. Their fields are the keys of the JSON."""

from dataclasses import dataclass

from symscope.findings.records import Analysed, Finding, Unchecked


@dataclass(frozen=True, kw_only=True)
class Origin:
    """The installed package from which a bundled file was copied, or a crate in Cargo's folder."""

    manager: str  # dpkg, rpm, apk, Homebrew, conda or Cargo
    package: str
    version: str
    file: str | None  # None for a crate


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
    origins: tuple[Origin, ...] = ()
    # The texts that its origins have, by the names that they get under .dist-info/licenses/.
    origin_files: tuple[str, ...] = ()


@dataclass(frozen=True, kw_only=True)
class LicenseReport:
    components: tuple[Component, ...]
    findings: tuple[Finding, ...]
    unchecked: tuple[Unchecked, ...]
    analysed: tuple[Analysed, ...]
    written: tuple[str, ...]  # the repaired wheels
