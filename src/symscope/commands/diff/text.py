"""A comparison: first what matters to the user's code, then versions, exports and files."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from click import style

from symscope.binary.names import library_stem
from symscope.commands.diff.results import (
    Diff,
    ExportChange,
    LibraryChange,
    PackageChange,
    VersionShift,
)
from symscope.commands.diff.versions import numbers
from symscope.commands.exports.spelling import Spelling, spelling_of, stable_name
from symscope.commands.exports.symbol_groups import group_lines, shortened
from symscope.findings.wording import count, leaf, listing, printable
from symscope.report.common import joined, scope, unchecked_lines
from symscope.report.findings_text import finding_lines, tally

_MOST_FILES = 5
_MOST_ROWS = 6
_GROUP_LINES = 12  # shared among the files
_Rows = dict[str, list[str]]  # a change, and the files that have it


def render(diff: Diff, has_own_code: bool, verbose: bool) -> str:
    return joined(_lines(diff, has_own_code, verbose))


def _lines(diff: Diff, has_own_code: bool, verbose: bool) -> Iterator[str]:
    yield from finding_lines(diff.findings, verbose)
    packages = [*dict.fromkeys(map(_package_line, diff.packages))]
    yield from _section("Packages", packages, verbose=True)
    platforms = sorted(
        {change.platform for change in diff.libraries} | {c.platform for c in diff.bundled}
    )
    for platform in platforms:
        changes = [change for change in diff.libraries if change.platform == platform]
        if len(platforms) > 1:
            yield from (style(f"For {printable(platform)}:", bold=True), "")
        floors = [_floor_line(change) for change in diff.floors if change.platform == platform]
        bundled = [_bundled_line(change) for change in diff.bundled if change.platform == platform]
        yield from _section("Platform floor", floors, verbose=True)
        yield from _section("Bundled libraries", bundled, verbose=True)
        yield from _export_lines(changes, spelling_of(platform), verbose)
        # A bundled library's new version is told once, unless all is asked for.
        told = set() if verbose else {file for change in diff.bundled for file in change.files}
        yield from _section("Files", _file_lines(changes, told), verbose)
        yield from _section("Needed libraries", _row_lines(_needs(changes, told), verbose), verbose)
        if verbose:
            yield from _section("Floors of files", _row_lines(_floors(changes), verbose), verbose)
    yield from unchecked_lines(diff.unchecked)
    yield f"From {scope(diff.old)}"
    yield f"  to {scope(diff.new)}:"
    yield _conclusion(diff)
    if has_own_code or diff.findings or diff.unchecked:
        yield f"{tally(diff.findings, len(diff.unchecked), verbose)}."
    elif diff.libraries:
        yield "Pass --with and your wheel, archive or build tree to see what this does to it."


def _conclusion(diff: Diff) -> str:
    added = sum(len(change.added) for change in diff.libraries)
    removed = sum(len(change.removed) for change in diff.libraries)
    changed = sum(len({c.symbol for c in change.changed}) for change in diff.libraries)
    if added or removed or changed:
        return f"{count(added, 'export')} added, {removed:,} removed, {changed:,} changed."
    if diff.unchecked or any(finding.rule == "unreadable-file" for finding in diff.findings):
        return "The exports that could be compared are the same."
    return "The exports are the same."


def _section(title: str, lines: Sequence[str], verbose: bool) -> Iterator[str]:
    if lines:
        shown = lines if verbose or len(lines) <= _MOST_ROWS + 1 else lines[:_MOST_ROWS]
        yield style(title, bold=True)
        yield from (f"  {printable(line)}" for line in shown)
        if len(shown) < len(lines):
            yield f"  and {len(lines) - len(shown):,} more"
        yield ""


def _package_line(change: PackageChange) -> str:
    old, new = change.old, change.new
    if old and new:
        versions = " -> ".join(dict.fromkeys((old.version, new.version)))
        tags = f"{old.platform or 'any'} -> {new.platform or 'any'}"
        return f"{change.name} {versions}" + (f" ({tags})" if old.platform != new.platform else "")
    return f"{'+' if new else '-'} {change.name} {''.join(p.version for p in (old, new) if p)}"


def _floor_line(change: VersionShift) -> str:
    cause = f": {_some(change.files)}" if change.files else ""
    return f"{change.name} {change.old or 'none'} -> {change.new or 'none'}{cause}"


def _bundled_line(change: VersionShift) -> str:
    if change.old is None or change.new is None:
        sign = "-" if change.new is None else "+"
        return f"{sign} {change.name} {change.old or change.new or ''}".rstrip()
    return f"{change.name} {change.old or '?'} -> {change.new or '?'}"


def _size(change: LibraryChange) -> int:
    return len(change.added) + len(change.removed) + len(change.changed)


def _export_lines(
    changes: Sequence[LibraryChange], spelling: Spelling, verbose: bool
) -> Iterator[str]:
    # What happened to the files that stayed is the news. The others are listed under "Files".
    ranked = sorted(filter(_size, changes), key=lambda c: (c.status != "changed", -_size(c)))
    notable = [c for c in ranked if c.status == "changed" or _size(c) > 1]
    shown = ranked if verbose else notable[:_MOST_FILES]
    total = sum(map(_size, shown))
    for change in shown:
        parts = {"added": change.added, "removed": change.removed}
        counts = [f"{len(names):,} {word}" for word, names in parts.items() if names]
        if change.changed:
            counts.append(f"{len({c.symbol for c in change.changed}):,} changed")
        status = {"added": " (new)", "removed": " (gone)"}.get(change.status, "")
        yield f"{style(printable(change.file), bold=True)}{status}: {', '.join(counts)}"
        most = max(2, _GROUP_LINES * _size(change) // total // 2)
        yield from group_lines(change.added, spelling, "  + ", most, verbose)
        yield from group_lines(change.removed, spelling, "  - ", most, verbose)
        yield from _changed_lines(change.changed, spelling, verbose)
        yield ""
    if shown and (rest := len(ranked) - len(shown)):
        yield from (f"Exports differ in {count(rest, 'more file')} (-v shows all).", "")


def _changed_lines(
    changes: Sequence[ExportChange], spelling: Spelling, verbose: bool
) -> Iterator[str]:
    rows: dict[str, list[ExportChange]] = defaultdict(list)
    for change in changes:
        is_personal = change.aspect in ("size", "forward")
        rows[change.aspect if is_personal else _transition(change)].append(change)
    ranked = sorted(rows.items(), key=lambda row: -len(row[1]))
    shown = ranked if verbose else ranked[:3]
    for label, members in shown:
        if verbose or len(members) <= 2:
            for change in members:
                line = f"  ~ {_transition(change)}: {spelling.shown(change.symbol, whole=verbose)}"
                yield line if verbose else shortened(line)
        else:
            samples = spelling.samples(change.symbol for change in members)
            yield shortened(f"  ~ {len(members):,} in {label}: {samples}")
    if rest := sum(len(members) for _, members in ranked[len(shown) :]):
        yield f"  ~ {count(rest, 'other change')}"


def _transition(change: ExportChange) -> str:
    return printable(f"{change.aspect} {change.old} -> {change.new}")


def _file_lines(changes: Sequence[LibraryChange], told: set[str]) -> list[str]:
    lines = []
    for change in sorted(changes, key=lambda c: (c.status == "changed", -_size(c))):
        if change.file in told:
            continue
        if change.status != "changed":
            sign = "+" if change.status == "added" else "-"
            lines.append(f"{sign} {change.file} ({count(_size(change), 'export')})")
        elif stable_name(change.old_file or "") != stable_name(change.file):
            lines.append(f"{change.old_file} -> {change.file}")
    return lines


def _needs(changes: Sequence[LibraryChange], told: set[str]) -> _Rows:
    rows, stems = defaultdict(list), set(map(library_stem, told))
    for change in changes:
        if change.status == "changed":
            for words in _need_changes(change, stems):
                rows[words].append(change.file)
    return dict(sorted(rows.items(), key=lambda row: -len(row[1])))


def _need_changes(change: LibraryChange, told: set[str]) -> Iterator[str]:
    removed = [*map(leaf, change.needs_removed)]
    for name in map(leaf, change.needs_added):
        if old := next((x for x in removed if library_stem(x) == library_stem(name)), None):
            removed.remove(old)
        if not (old and library_stem(name) in told):
            yield f"{old} -> {name}" if old else f"+ {name}"
    yield from (f"- {name}" for name in removed)


def _floors(changes: Sequence[LibraryChange]) -> _Rows:
    rows = defaultdict(list)
    for change in changes:
        old, new = change.old_floor, change.new_floor
        for family in new if change.status == "changed" else ():
            if old.get(family) != new[family]:
                rows[family, new[family]].append((old.get(family, "none"), change.file))
    # The highest of each family decides where the package runs.
    ranked = sorted(rows, key=lambda row: numbers(row[1]), reverse=True)
    highest = dict(reversed(ranked))
    found = {}
    for family, version in sorted(ranked, key=lambda row: highest[row[0]] != row[1]):
        olds = sorted({old for old, _ in rows[family, version]}, key=numbers)
        span = olds[0] if len(olds) == 1 else f"({olds[0]} to {olds[-1]})"
        found[f"{family} {span} -> {version}"] = [file for _, file in rows[family, version]]
    return found


def _row_lines(rows: _Rows, verbose: bool) -> list[str]:
    return [
        f"{change}: {listing(files, len(files)) if verbose else _some(files)}"
        for change, files in rows.items()
    ]


def _some(files: Sequence[str]) -> str:
    return leaf(files[0]) + (f" and {len(files) - 1:,} more" if len(files) > 1 else "")
