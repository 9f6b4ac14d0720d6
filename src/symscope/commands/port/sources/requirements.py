"""Requirements in the spellings that source trees use."""

import posixpath
import re
from collections.abc import Iterable, Iterator

from packaging.markers import Marker
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from symscope.commands.port.sources.settings import Table
from symscope.commands.port.sources.tree import SourceTree


def parse_all(lines: Iterable[str], section: str = "") -> list[Requirement]:
    """Parse requirements under setuptools' `extra:marker` heading. Raises ValueError."""
    extra, _, condition = section.partition(":")
    found = []
    for line in filter(None, map(_uncommented, lines)):
        requirement = Requirement(line)
        markers = [f"({marker})" for marker in (requirement.marker, condition) if marker]
        if extra:
            markers.append(f'extra == "{canonicalize_name(extra)}"')
        if section:
            requirement.marker = Marker(" and ".join(markers))
        found.append(requirement)
    return found


def parse_valid(lines: Iterable[str]) -> Iterator[Requirement]:
    """Parse the lines that are requirements, and skip pip's options and paths."""
    for line in lines:
        try:
            yield Requirement(_uncommented(line).partition(" --")[0])
        except ValueError:
            continue


def file_lines(tree: SourceTree, path: str) -> Iterator[str]:
    """A requirements file's lines, and those of the files that it includes."""
    paths = [posixpath.normpath(path)]
    for current in paths:
        for line in re.sub(r"\\\r?\n", " ", tree.read(current) or "").splitlines():
            if match := re.match(r"\s*(?:-r|--requirement)[\s=]*(\S+)", line):
                included = posixpath.normpath(posixpath.join(posixpath.dirname(current), match[1]))
                if included not in paths:
                    paths.append(included)
            else:
                yield line


def group_lines(groups: Table, wanted: Iterable[str]) -> Iterator[str]:
    """The members of PEP 735 groups, and of the groups that they include."""
    by_name = {canonicalize_name(name): members for name, members in groups.items()}
    names = [canonicalize_name(name) for name in wanted]
    for name in names:
        members = by_name.get(name)
        for member in members if isinstance(members, list) else ():
            if isinstance(member, str):
                yield member
            elif isinstance(member, dict):
                included = canonicalize_name(str(member.get("include-group")))
                if included not in names:
                    names.append(included)


def _uncommented(line: str) -> str:
    return re.sub(r"(^|\s)#.*", "", line).strip()
