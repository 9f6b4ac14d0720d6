"""Which extras and dependency groups of a project or a lock are installed."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass
from pathlib import Path

from packaging.utils import canonicalize_name

from symscope.errors import InputError


@dataclass(frozen=True)
class Parts:
    extras: tuple[str, ...] = ()
    groups: tuple[str, ...] = ()
    all_extras: bool = False
    all_groups: bool = False
    default_groups: bool = True

    def extras_among(self, known: Iterable[str], path: Path) -> set[str]:
        known = _normalised(known)
        return known if self.all_extras else _named("extra", self.extras, known, path)

    def groups_among(self, known: Iterable[str], defaults: Iterable[str], path: Path) -> set[str]:
        known = _normalised(known)
        if self.all_groups:
            return known
        usual = known & _normalised(defaults) if self.default_groups else set()
        return usual | _named("group", self.groups, known, path)


def _normalised(names: Iterable[str]) -> set[str]:
    return set(map(canonicalize_name, names))


def _named(kind: str, names: Iterable[str], known: Collection[str], path: Path) -> set[str]:
    for name in names:
        if canonicalize_name(name) not in known:
            offered = f"only {', '.join(sorted(known))}" if known else "none"
            raise InputError(f"--{kind} {name}: {path} has {offered}")
    return _normalised(names)
