"""The versions of packages and tools that a log mentions, and what changed between two logs."""

import re
from collections.abc import Iterator, Mapping, Sequence
from itertools import takewhile

from packaging.utils import canonicalize_name

from symscope.commands.explain.knowledge import knowledge
from symscope.commands.explain.lines import Excerpt
from symscope.commands.explain.results import VersionChange
from symscope.commands.explain.templates import Trigger, fields_of
from symscope.components import suppliers

_NAME_AND_VERSION = re.compile(r"([A-Za-z][\w.+-]*?)-(\d[\w.+!]*)(?:-|$)")
_ROWS = {
    "pip": re.compile(r"\s*([A-Za-z][\w.-]*) +(\d\S*)(?: +\S+)?$"),
    "conda": re.compile(r"\s*([A-Za-z_][\w.+-]*) +(?:\S+::\S+-(?=\d\S*-))?(\d[^\s-]*)"),
    "uv": re.compile(r"\s*[+~] ([A-Za-z][\w.-]*)==(\S+)"),
    "freeze": re.compile(r"\s*([A-Za-z][\w.-]*)==(\S+)$"),
}
_TOOLS = re.compile(
    r"compiler|msvc|appleclang|xcode|cuda|(runner|container) image|python|cmake|ninja|meson.*"
    r"|setuptools.*|scikit-build.*|pybind11|nanobind|maturin|auditwheel|delocate|delvewheel|numpy"
    r"|cython|cibuildwheel|g(cc|\+\+).*|binutils|llvm|libc6.*"
)
_MOST = 20_000


class Versions:
    def __init__(self) -> None:
        # Build and test environments may each hold another version.
        self.found: dict[str, list[str]] = {}

    @staticmethod
    def triggers() -> set[Trigger]:
        return {template.trigger for template, _ in knowledge().versions}

    @property
    def is_full(self) -> bool:
        return len(self.found) >= _MOST

    def read(self, excerpt: Excerpt) -> None:
        for name, version in () if self.is_full else _mentions(excerpt):
            known = self.found.setdefault(name if " " in name else canonicalize_name(name), [])
            if version not in known and re.search(r"\d", version) and len(known) < 8:
                known.append(version[:80])

    def of(self, package: str) -> str | None:
        return ", ".join(self.found.get(canonicalize_name(package), ())) or None


def _mentions(excerpt: Excerpt) -> Iterator[tuple[str, str]]:
    line = excerpt.line.text
    for template, constants in knowledge().versions:
        if template.trigger.phrase not in line:
            continue
        text = "\n".join([line, *(more.text for more in excerpt.later(3))])
        match = template.search(line) or template.search(text)
        if not match or match.start() > len(line):
            continue
        fields = {**constants, **fields_of(match)}
        if "table" in fields:
            yield from _rows(excerpt, _ROWS[fields["table"]])
        elif "version" in fields:
            yield re.split(r"[][:<>=!~]", fields["name"])[0], fields["version"]
        for word in " ".join(fields.get(key, "") for key in ("list", "archive", "rpm")).split():
            if pair := _NAME_AND_VERSION.match(re.split(r"[/\\]", word)[-1]):
                yield pair[1], pair[2].replace("%2B", "+")
        return


def _rows(excerpt: Excerpt, row: re.Pattern[str]) -> Iterator[tuple[str, str]]:
    texts = (line.text for line in excerpt.later(1500))
    body = (text for text in texts if not re.match(r"\s*(#|- |--|$|shell: |env:)", text))
    yield from ((m[1], m[2]) for m in takewhile(bool, map(row.match, body)) if m)


def changes(
    good: Versions,
    bad: Versions,
    subjects: Sequence[str],
    surroundings: str,
    suspects: Mapping[str, str],
) -> tuple[VersionChange, ...]:
    """The versions that differ, likeliest cause first. `suspects` has each one's reason."""
    ranked = []
    for name in good.found.keys() | bad.found.keys():
        old, new = good.found.get(name, []), bad.found.get(name, [])
        # A failed run stops early, so what it doesn't mention was not removed.
        if set(new) <= set(old):
            continue
        rank, reason = _suspicion(name, " ".join(subjects), surroundings, suspects)
        change = VersionChange(
            name=name, old=", ".join(old) or None, new=", ".join(new), reason=reason
        )
        ranked.append(((rank, not old, _first_difference(old, new), name), change))
    return tuple(change for _, change in sorted(ranked, key=lambda pair: pair[0]))


def _suspicion(
    name: str, subjects: str, surroundings: str, suspects: Mapping[str, str]
) -> tuple[int, str | None]:
    word = re.escape(name).replace(r"\-", "[-_.]")
    if name in suspects:
        return 0, suspects[name]
    if re.search(rf"(?i)(?<![a-z])(lib)?{word}(?![a-z])", subjects):
        return 0, "the error names it"
    if not _TOOLS.fullmatch(name) and re.search(
        rf"(?i)(-packages[/\\]+|\blib){word}\b", surroundings
    ):
        return 1, "its files appear near the error"
    if suppliers.lends_libraries(name):
        return 2, "other packages link to its libraries"
    if _TOOLS.fullmatch(name):
        return 3, "builds often use it"
    return 5 if suppliers.lends_nothing(name) else 4, None


def _first_difference(old: list[str], new: list[str]) -> int:
    """The position of the first part in which two versions differ: 0 for a new major version."""
    before, after = (re.findall(r"\d+", " ".join(versions[-1:])) for versions in (old, new))
    return next((at for at, (a, b) in enumerate(zip(before, after, strict=False)) if a != b), 9)
