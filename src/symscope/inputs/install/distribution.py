"""A distribution's identity and what its metadata declares."""

import re
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from itertools import filterfalse
from pathlib import Path
from typing import TYPE_CHECKING

from packaging.tags import Tag
from packaging.utils import canonicalize_name

from symscope.platforms.machine import Machine, Platform, platforms_of_tag

if TYPE_CHECKING:  # slow to import, and many wheels require nothing
    from packaging.requirements import Requirement

_PROJECT_NAME = re.compile(r"[\w.-]+")
_OF_AN_EXTRA = re.compile(r"; ?extra ?== ?(['\"])[\w.-]+\1$")


@dataclass(frozen=True, eq=False)
class Distribution:
    """An installed package, or a stand-in that owns files which no metadata claims."""

    name: str  # normalised
    version: str = ""
    tags: frozenset[Tag] = frozenset()
    metadata: bytes = field(default=b"", repr=False)
    wheel: Path | None = None
    companion: bool = False  # given by `--with`: faults wholly inside it aren't reported
    site: str = ""  # the folder that it is installed in, unless it is a wheel
    # Whether an index has the wheel that was installed: not a local build, nor conda's.
    is_published: bool = False
    conda: Path | None = None  # the package file, if it was given as one
    info_folder: str = ""  # its .dist-info or .egg-info, if it is installed
    installer: str = ""  # the first word of its INSTALLER file, in lower case

    @cached_property
    def requirements(self) -> tuple["Requirement", ...]:
        """Every `Requires-Dist`, whatever its marker."""
        return tuple(_valid_requirements(header_values(self.metadata, b"Requires-Dist")))

    @cached_property
    def _plain_requirements(self) -> tuple["Requirement", ...]:
        """Most are plainly an extra's, and slow to parse."""
        lines = header_values(self.metadata, b"Requires-Dist")
        return tuple(_valid_requirements(filterfalse(_OF_AN_EXTRA.search, lines)))

    def dependencies(self, machine: Machine) -> dict[str, "Requirement"]:
        """What a plain install brings on this machine, by normalised name."""
        return {
            canonicalize_name(requirement.name): requirement
            for requirement in self._plain_requirements
            if holds_on(requirement, machine)
        }

    @property
    def is_pure(self) -> bool:
        return {tag.platform for tag in self.tags} == {"any"}

    def claim_on(self, platform: Platform) -> Platform | None:
        """The oldest release of this platform on which the tags say that the package works."""
        claims = [
            claim
            for tag in self.tags
            for claim in platforms_of_tag(tag.platform)
            if claim.without_release() == platform.without_release()
        ]
        return min(claims, key=lambda claim: claim.release or (99, 0), default=None)

    def __str__(self) -> str:
        return f"{self.name} {self.version}".strip()


def header_values(message: bytes, name: bytes) -> list[str]:
    """Importing `email` would take a tenth of a small check's time."""
    headers = re.split(rb"\n\r?\n", message, maxsplit=1)[0]
    values = re.findall(rb"(?mi)^%b:(.*(?:\n[ \t].*)*)" % name, headers)
    return [" ".join(value.decode("utf-8", "replace").split()) for value in values]


def _valid_requirements(lines: Iterable[str]) -> Iterable["Requirement"]:
    for line in lines:
        from packaging.requirements import InvalidRequirement, Requirement

        try:
            yield Requirement(line)
        except InvalidRequirement:
            # Old wheels hold specifiers that today's grammar refuses; the name still counts.
            if name := _PROJECT_NAME.match(line):
                _, semicolon, marker = line.partition(";")
                with suppress(InvalidRequirement):
                    yield Requirement(name[0] + semicolon + marker)


def holds_on(requirement: "Requirement", machine: Machine) -> bool:
    """In a plain install. A stranger's marker that cannot be evaluated does not hold."""
    from packaging.markers import UndefinedComparison, UndefinedEnvironmentName

    marker = requirement.marker
    with suppress(UndefinedComparison, UndefinedEnvironmentName):
        return marker is None or marker.evaluate({**machine.markers, "extra": ""})
    return False
