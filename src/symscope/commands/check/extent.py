"""How far a finding reaches on one platform, in terms that no new release changes."""

import posixpath
import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field

from symscope.binary.names import library_stem
from symscope.findings.merging import SEVERITIES
from symscope.findings.records import Finding, Unchecked
from symscope.findings.wording import release

UNCHECKED = "unchecked"
GRADES = (*SEVERITIES, UNCHECKED)

# A version, a Python tag or a hash within a file's name.
_RELEASE_MARK = re.compile(
    r"\d+(\.\d+)+[a-z\d+]*|(?<![a-z])(cp|py|cpython-)3\d+t?|(?<![a-z\d])[\da-f]{16,}"
)
_RUST_HASH = re.compile(r"(?<=17h)[\da-f]{16}(?=E)")


@dataclass(frozen=True)
class Extent:
    severity: str
    files: frozenset[str] = frozenset()
    symbols: frozenset[str] = frozenset()
    libraries: frozenset[str] = frozenset()
    floors: Mapping[str, tuple[int, ...]] = field(default_factory=dict)

    def __or__(self, other: "Extent") -> "Extent":
        return Extent(
            min(self.severity, other.severity, key=GRADES.index),
            self.files | other.files,
            self.symbols | other.symbols,
            self.libraries | other.libraries,
            dict(sorted([*self.floors.items(), *other.floors.items()])),
        )

    def beyond(self, recorded: "Extent") -> Iterator[str]:
        """What this has and `recorded` lacks, apart from its severity."""
        yield from sorted(self.files - recorded.files)
        yield from sorted(self.libraries - recorded.libraries)
        for family, number in self.floors.items():
            if number > recorded.floors.get(family, ()):
                yield f"{family} {release(number)}"
        yield from sorted(self.symbols - recorded.symbols)


def extents_of(item: Finding | Unchecked, run_platforms: Iterable[str]) -> dict[str, Extent]:
    """By platform. What is tied to none, such as a damaged wheel, counts for all of the run's."""
    found: dict[str, Extent] = {}
    for part in item.parts or [item]:
        extent = _extent(part)
        for platform in [part.platform] if part.platform else run_platforms:
            if extent.severity != "note":
                found[platform] = found.get(platform, extent) | extent
    return found


def _extent(item: Finding | Unchecked) -> Extent:
    files = frozenset(map(_lasting_name, item.files))
    libraries = frozenset(map(_lasting_name, item.libraries))
    if isinstance(item, Unchecked):
        return Extent(UNCHECKED, files, libraries=libraries)
    symbols = frozenset(_RUST_HASH.sub("", name) for name in item.symbols)
    return Extent(item.severity, files, symbols, libraries, dict(sorted(item.floors)))


def _lasting_name(path: str) -> str:
    if path.endswith(".whl"):
        parts = path.split("-")
        return f"{parts[0]}-{parts[-1]}"
    return _RELEASE_MARK.sub("", posixpath.join(posixpath.dirname(path), library_stem(path)))
