"""Every binding and definition, arranged for the search.

Each name is stored once. Facts come in groups that list their names as gaps between sorted
positions, which compress to almost nothing.
"""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from itertools import pairwise

from symscope.binary.model import Image
from symscope.binary.names import readable
from symscope.binary.patterns import SymbolPattern
from symscope.commands.check.page.process import Process
from symscope.commands.why import answers
from symscope.findings.wording import printable
from symscope.loader.analysis import Analysis

# Beyond this many names, exports that nothing refers to are left out.
MOST_NAMES = 300_000
# Demangling is slow, so the browser outlines all other names itself.
_MOST_DEMANGLED = 1_000
_LONGEST_DEMANGLED = 400


class _Everything(SymbolPattern):
    def select(self, image: Image, names: Iterable[bytes]) -> list[bytes]:
        return list(names)


class SymbolTable:
    """Holds only strings, so that an analysis can be dropped once it is added."""

    def __init__(self) -> None:
        self._installs: list[str] = []
        # By install, asker, target, outcome, reason, earlier imports and part in a capture.
        self._bindings: dict[tuple[int, str, str, str, str, str, str], set[str]] = defaultdict(set)
        # By install, file and strength.
        self._definitions: dict[tuple[int, str, str], set[str]] = defaultdict(set)
        self._installed_exports: set[str] = set()

    def add(self, analysis: Analysis, process: Process) -> None:
        install, everything = len(self._installs), _Everything("*")
        self._installs.append(process.title)
        parts = {(n, f.asker, f.own): "stays" for f in process.flows for n in f.kept}
        parts |= {(n, f.asker, f.winner): "captured" for f in process.flows for n in f.taken}
        for b in answers.bindings(analysis, everything):
            to, after = b.to or "", ", ".join(b.after)
            part = parts.get((b.symbol, b.from_, to), "")
            self._bindings[install, b.from_, to, b.outcome, b.reason, after, part].add(b.symbol)
        installed = {file.path for package in process.packages for file in package.files}
        for d in answers.definitions(analysis, everything):
            self._definitions[install, d.file, " ".join((d.strength, *d.versions))].add(d.symbol)
            if d.file in installed:
                self._installed_exports.add(d.symbol)

    def data(self, sets: Mapping[str, Collection[str]]) -> dict[str, object]:
        """What search.js reads. `sets` are the lists that links open, the weightiest first."""
        wanted = set[str]().union(*self._bindings.values(), *sets.values())
        unused = self._installed_exports - wanted
        has_room = len(wanted) + len(unused) <= MOST_NAMES
        names = sorted(wanted | unused if has_room else wanted)
        positions = {name: position for position, name in enumerate(names)}

        def gaps(members: Iterable[str]) -> list[int]:
            found = sorted(positions[name] for name in members if name in positions)
            return [later - earlier for earlier, later in pairwise([0, *found])]

        def groups(items: Iterable[tuple[tuple[int | str, ...], set[str]]]) -> list[object]:
            return [
                [gaps(members), *(printable(k) if isinstance(k, str) else k for k in key)]
                for key, members in sorted(items, key=lambda item: item[0])
            ]

        return {
            "installs": [*map(printable, self._installs)],
            "names": [*map(printable, names)],
            "readable": {positions[name]: shown for name, shown in _demangled(sets.values())},
            "bindings": groups(self._bindings.items()),
            "definitions": groups(self._definitions.items()),
            "sets": {key: gaps(set(members)) for key, members in sets.items()},
            "leftOut": 0 if has_room else len(unused),
        }


def _demangled(sets: Iterable[Collection[str]]) -> list[tuple[str, str]]:
    """A share of each set, so that one large finding doesn't use up the allowance."""
    ranked = sorted(
        (rank, name)
        for members in sets
        for rank, name in enumerate(sorted(members))
        if len(name) <= _LONGEST_DEMANGLED
    )
    chosen = [*dict.fromkeys(name for _, name in ranked)][:_MOST_DEMANGLED]
    return [(name, printable(shown)) for name in chosen if (shown := readable(name)) != name]
