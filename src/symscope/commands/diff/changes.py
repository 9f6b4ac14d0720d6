"""What differs between two packages, or two versions of one file."""

from collections.abc import Callable, Iterable, Iterator, Mapping

from symscope.commands.diff.pairing import Pair
from symscope.commands.diff.results import ExportChange, LibraryChange, PackageChange
from symscope.commands.exports.results import Inventory, Library
from symscope.commands.exports.spelling import spelling_of, stable_name


def package_changes(old: Inventory, new: Inventory) -> Iterator[PackageChange]:
    before, after = ({package.name: package for package in side.packages} for side in (old, new))
    for name in sorted(before.keys() | after.keys()):
        if before.get(name) != after.get(name):
            yield PackageChange(name=name, old=before.get(name), new=after.get(name))


def library_change(pair: Pair, platform: str) -> LibraryChange | None:
    old, new = pair
    latest = new or old
    assert latest
    before, after = (frozenset(side.exports if side else ()) for side in pair)
    needed, needs = (_needs(side, platform) for side in pair)
    change = LibraryChange(
        file=latest.file,
        old_file=old.file if old else None,
        status="changed" if old and new else "added" if new else "removed",
        package=latest.package,
        platform=platform,
        added=tuple(sorted(after - before)),
        removed=tuple(sorted(before - after)),
        changed=_export_changes(old, new, before & after) if old and new else (),
        needs_added=tuple(name for key, name in needs.items() if key not in needed),
        needs_removed=tuple(name for key, name in needed.items() if key not in needs),
        old_floor=old.floor if old else {},
        new_floor=new.floor if new else {},
    )
    is_same = (
        old
        and new
        and (before, needed.keys(), old.floor) == (after, needs.keys(), new.floor)
        and stable_name(old.file) == stable_name(new.file)
        and not change.changed
    )
    return None if is_same else change


def _needs(library: Library | None, platform: str) -> dict[str, str]:
    """A library's needs, keyed so that a new repair hash or another path makes no difference."""
    key = spelling_of(platform).library_key
    return {stable_name(key(name)): name for name in (library.needs if library else ())}


def _strengths(library: Library) -> Mapping[str, str]:
    words = {"protected": library.protected, "weak": library.weak, "unique": library.unique}
    return _labelled(words)


def _kinds(library: Library) -> Mapping[str, str]:
    return _labelled({"data": library.data, "thread-local": library.thread_local})


def _labelled(words: Mapping[str, Iterable[str]]) -> dict[str, str]:
    return {name: word for word, names in words.items() for name in names}


def _sizes(library: Library) -> Mapping[str, str]:
    return {name: str(size) for name, size in library.data.items() if size is not None}


def _versions(library: Library) -> Mapping[str, str]:
    return {name: " ".join(sorted(versions)) for name, versions in library.versions.items()}


def _forwards(library: Library) -> Mapping[str, str]:
    return {name: stable_name(target) for name, target in library.forwards.items()}


# Each aspect's values, and the value of a name that has none. None means not comparable.
_ASPECTS: dict[str, tuple[Callable[[Library], Mapping[str, str]], str | None]] = {
    "strength": (_strengths, "strong"),
    "kind": (_kinds, "function"),
    "size": (_sizes, None),
    "version": (_versions, "none"),
    "forward": (_forwards, "none"),
}


def _export_changes(old: Library, new: Library, kept: frozenset[str]) -> tuple[ExportChange, ...]:
    found = []
    forwarded = old.forwards.keys() | new.forwards.keys()  # a forward doesn't tell its kind
    for aspect, (values_of, usual) in _ASPECTS.items():
        before, after = values_of(old), values_of(new)
        for name in (before.keys() | after.keys()) & kept:
            was, now = before.get(name, usual), after.get(name, usual)
            if was and now and was != now and not (aspect == "kind" and name in forwarded):
                found.append(ExportChange(symbol=name, aspect=aspect, old=was, new=now))
    return tuple(sorted(found, key=lambda change: (change.symbol, change.aspect)))
