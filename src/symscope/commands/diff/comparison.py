"""Two snapshots, and the user's own code, to a `Diff`."""

import posixpath
from collections.abc import Iterable, Iterator, Sequence

from packaging.utils import canonicalize_name

from symscope.binary.names import library_stem
from symscope.commands.diff import changes, versions
from symscope.commands.diff.clashes import clashes
from symscope.commands.diff.losses import Losses
from symscope.commands.diff.own_code import OwnCode, OwnFile, read_own_code
from symscope.commands.diff.pairing import Pair, pair_inventories, pair_libraries
from symscope.commands.diff.results import Diff, LibraryChange, PackageChange, VersionShift
from symscope.commands.exports.inventory import UNREADABLE, is_unreadable, summary
from symscope.commands.exports.results import Inventory, Snapshot
from symscope.commands.exports.sides import fits_any_machine, hints_of, read_side
from symscope.commands.exports.spelling import platform_named, spelling_of
from symscope.errors import InputError
from symscope.findings.merging import merged_findings, merged_unchecked
from symscope.findings.records import Finding, Location, Remedy, Unchecked
from symscope.findings.wording import listing, printable
from symscope.inputs.targets import Selection


def compare_targets(old: str, new: str, own_targets: Sequence[str], base: Selection) -> Diff:
    """Compare two targets. Files are read first, as they say which machine to download for."""
    own = [read_own_code(target, base) for target in own_targets if not fits_any_machine(target)]
    told = [hint for code in own for hint in code.hints]
    hints = [hint for hint in told if hint.python] or told
    sides = {}
    for target in sorted(dict.fromkeys((old, new)), key=fits_any_machine):
        sides[target] = read_side(target, base, hints)
        hints = hints_of(sides[target]) or hints
    own += [read_own_code(target, base, hints) for target in filter(fits_any_machine, own_targets)]
    return compare(sides[old], sides[new], own)


def compare(old: Snapshot, new: Snapshot, own: Sequence[OwnCode]) -> Diff:
    machines = pair_inventories(old.inventories, new.inventories)
    gaps = [*old.unchecked, *new.unchecked]
    unknown = _UnreadableFiles(gaps)
    findings = [*_unreadable(old.unchecked, "old"), *_unreadable(new.unchecked, "new")]
    packages: list[PackageChange] = []
    libraries: list[LibraryChange] = []
    floors: list[VersionShift] = []
    bundled: list[VersionShift] = []
    for before, after in machines:
        platform = _platform_of(before, after)
        pairs = [pair for pair in pair_libraries(before, after) if not unknown.explains(pair)]
        packages += changes.package_changes(before, after)
        floors += versions.floor_changes(pairs, platform)
        bundled += versions.bundled_changes(pairs, platform)
        libraries += filter(None, (changes.library_change(pair, platform) for pair in pairs))
        if files := [file for code in own for file in _files_for(code, platform, before, after)]:
            findings += Losses(pairs, files, spelling_of(platform)).findings()
            findings += clashes(pairs, files, spelling_of(platform))
    gaps += _unpaired(old, [before for before, _ in machines], "old")
    gaps += _unpaired(new, [after for _, after in machines], "new")
    for code in own:
        findings += _unreadable(code.unchecked, "--with")
        gaps += [*code.unchecked, *_unused(code, {_platform_of(*pair) for pair in machines})]
    return Diff(
        findings=merged_findings(findings),
        unchecked=merged_unchecked(item for item in gaps if not is_unreadable(item)),
        packages=tuple(c for c in dict.fromkeys(packages) if c.name not in unknown.projects),
        floors=tuple(floors),
        bundled=tuple(
            sorted(bundled, key=lambda one: (one.old is None, one.new is None, one.name))
        ),
        libraries=tuple(sorted(libraries, key=lambda change: (change.platform, change.file))),
        old=tuple(summary(before) for before, _ in machines),
        new=tuple(summary(after) for _, after in machines),
    )


class _UnreadableFiles:
    """What could not be read, so that its counterpart is not called added or removed."""

    def __init__(self, gaps: Iterable[Unchecked]) -> None:
        files = [file for item in gaps if is_unreadable(item) for file in item.files]
        self.projects = {
            canonicalize_name(file.partition("-")[0]) for file in files if file.endswith(".whl")
        }
        self._places = set(map(_place, files))

    def explains(self, pair: Pair) -> bool:
        lone = None if all(pair) else pair.old or pair.new
        return bool(lone and (_place(lone.file) in self._places or lone.package in self.projects))


def _place(file: str) -> tuple[str, str]:
    return posixpath.dirname(file), library_stem(file)


def _platform_of(before: Inventory, after: Inventory) -> str:
    return (after if after.libraries else before).platform


def _files_for(code: OwnCode, platform: str, *sides: Inventory) -> list[OwnFile]:
    files = [file for file in code.files if file.is_for(platform_named(platform))]
    # The user's environment holds the compared package too, and that copy is to be replaced.
    compared = {package.name for side in sides for package in side.packages}
    return [f for f in files if not (f.library and f.library.package in compared)] or files


def _unreadable(gaps: Iterable[Unchecked], side: str) -> Iterator[Finding]:
    for item in filter(is_unreadable, gaps):
        yield Finding(
            id=item.id,
            rule=UNREADABLE,
            severity="error",
            headline=printable(f"in the {side} target, {item.message}"),
            why="what it exports and needs is unknown, so it may have changed in any way.",
            remedies=(Remedy(text=printable(item.fix)),),
            files=item.files,
            locations=tuple(Location(file=file) for file in item.files),
        )


def _unpaired(snapshot: Snapshot, paired: Sequence[Inventory], side: str) -> Iterator[Unchecked]:
    for inventory in snapshot.inventories:
        if not any(inventory is other for other in paired):
            what = listing(summary(inventory).packages) or "what it has"
            yield Unchecked(
                id=f"unpaired:{side}:{inventory.platform}:{inventory.python}",
                message=printable(
                    f"in the {side} target, {what} for {inventory.platform} and Python "
                    f"{inventory.python} has no counterpart, and was not compared"
                ),
                fix="give one wheel of each project, or choose with --platform and --python",
                files=tuple(library.file for library in inventory.libraries),
                libraries=(),
            )


def _unused(code: OwnCode, platforms: set[str]) -> Iterator[Unchecked]:
    """Report the files of `--with` that could not be compared, lest they look unharmed."""
    machines = [*map(platform_named, platforms)]
    unused = [file for file in code.files if not any(map(file.is_for, machines))]
    if unused and len(unused) == len(code.files):
        raise InputError(
            f"--with {code.target}: it is {unused[0].format} for {unused[0].arch}, "
            f"and the targets are for {listing(sorted(platforms))}"
        )
    used = {file.file for file in set(code.files).difference(unused)}
    names = tuple(dict.fromkeys(file.file for file in unused if file.file not in used))
    if names or not code.files:
        reason = f"{listing(names)}, for another machine" if names else "all, as none is native"
        yield Unchecked(
            id=f"left-out:{library_stem(code.target)}",
            message=printable(f"of the files of --with {code.target}, left out: {reason}"),
            fix="give a wheel, a build tree, an archive or an object for the targets' machine",
            files=names,
            libraries=(),
        )
