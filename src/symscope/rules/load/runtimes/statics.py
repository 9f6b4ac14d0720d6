"""Static data that the loader merges between unrelated packages."""

import re
from collections import defaultdict
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

from symscope.binary.model import Trait
from symscope.components.catalogue import Component, group
from symscope.findings.edits import Edit
from symscope.findings.records import Finding
from symscope.findings.rule import Rule
from symscope.findings.wording import count, listing, package, samples
from symscope.loader.analysis import Analysis
from symscope.loader.model import Library, Loaded, Outcome
from symscope.rules.causes import captures, fix_command

_IN_FREE_FUNCTION = re.compile(rb"_ZZ\d")


class _Shared(NamedTuple):
    asker: Library
    winner: Library
    component: Component
    names: set[bytes]

    @property
    def is_harmless(self) -> bool:
        """Headers are written to be shared, and a free function's static is no library's state."""
        plain = self.asker.image.plain_name
        is_loose = all(_IN_FREE_FUNCTION.match(plain(name)) for name in self.names)
        return self.component.role == "headers" or is_loose

    @property
    def packages(self) -> frozenset[str]:
        return frozenset(package(library.owner) for library in (self.asker, self.winner))


def check(analysis: Analysis, rule: Rule[Analysis]) -> Iterator[Finding]:
    # However many packages hold the library, it is one cause.
    by_library: dict[tuple[Component, bool], list[_Shared]] = defaultdict(list)
    for rows in _by_packages(analysis).values():
        gravest = min(rows, key=_rank)
        by_library[gravest.component, gravest.is_harmless] += rows
    return (_finding(analysis, rule, sorted(rows, key=_rank)) for rows in by_library.values())


def sharing_packages(analysis: Analysis) -> set[frozenset[str]]:
    """The pairs that get a warning."""
    found = _by_packages(analysis).items()
    return {pair for pair, rows in found if not all(row.is_harmless for row in rows)}


def _rank(row: _Shared) -> tuple[bool, bool, int, str]:
    return row.is_harmless, not row.component.is_listed, -len(row.names), row.component.name


@lru_cache(maxsize=1)
def _by_packages(analysis: Analysis) -> dict[frozenset[str], list[_Shared]]:
    split = {
        (component, cause.first.own.owner)
        for cause in captures.causes(analysis)
        if cause.is_split
        for component in cause.components
    }
    found = defaultdict(list)
    for row in _between_strangers(analysis):
        owners = (row.asker.owner, row.winner.owner)
        if split.isdisjoint((row.component, owner) for owner in owners):
            found[row.packages].append(row)
    return found


def _between_strangers(analysis: Analysis) -> Iterator[_Shared]:
    closures = {x.library: {m.library for m in x.closure()} for x in analysis.coexisting}
    merged: dict[tuple[Library, Library], set[bytes]] = defaultdict(set)
    for loaded, load, scenario in analysis.distinctly_bound:
        if scenario.is_reached and not load.fails:
            for winner, names in _shared_state(loaded):
                merged[loaded.library, winner] |= names
    for (asker, winner), shared in merged.items():
        own, theirs = closures.get(asker, {asker}), closures.get(winner, {winner})
        is_related = winner in own or asker in theirs or captures.are_identical(asker, winner)
        if is_related or not any(map(analysis.is_subject, (asker, winner))):
            continue
        # The statics in the headers of a library that both link to are meant to be one.
        common = [library for library in own & theirs if library.owner]
        for component, found in group(asker.image, shared).items():
            if not any(_is_home_of(library, component) for library in common):
                yield _Shared(asker, winner, component, found)


def _shared_state(loaded: Loaded) -> Iterator[tuple[Library, set[bytes]]]:
    asker = loaded.library
    for bindings in loaded.bindings if asker.owner else ():
        winner = bindings.target
        if bindings.outcome is Outcome.BOUND and winner and winner.owner not in (None, asker.owner):
            own = bindings.names & asker.exported
            if names := asker.among(asker.among(own, Trait.MUTABLE), Trait.VAGUE):
                yield winner, names


def _is_home_of(library: Library, component: Component) -> bool:
    namespaces = component.namespaces or (component.name,)
    scopes = (b"".join(b"%d%s" % (len(p), p.encode()) for p in n.split("::")) for n in namespaces)
    prefixes = tuple(library.image.raw_name(b"_ZN" + scope) for scope in scopes)
    return any(name.startswith(prefixes) for name in library.strong)


def _finding(analysis: Analysis, rule: Rule[Analysis], rows: list[_Shared]) -> Finding:
    asker, winner, component, names = rows[0]
    packages = sorted({name for row in rows for name in row.packages})
    components = listing(row.component.name for row in rows)
    return rule.finding(
        "note" if rows[0].is_harmless else "warning",
        [*packages, "statics"],
        f"{listing(packages)} each have their own {components}, but share its static data",
        evidence=[
            f"{analysis.display(asker)} takes {count(len(names), 'variable')}",
            f"from {analysis.display(winner)}: {samples(asker.image, names)}",
        ],
        why="the loader merges the statics of inline functions and templates across the process. "
        "If the two versions differ, each then works on an object that the other laid out.",
        fix=[
            f"build {component.name} with -fvisibility=hidden, or export only the entry point",
            fix_command.VISIBILITY_SETTINGS,
            *(
                ()
                if rows[0].is_harmless
                else fix_command.advice(analysis, asker.owner, [winner.owner])
            ),
        ],
        files=[analysis.display(library) for row in rows for library in (row.asker, row.winner)],
        symbols=[name for row in rows for name in row.names],
        edits=[
            (analysis.display(library), Edit(unshare=frozenset(row.names)))
            for row in rows
            for library in (row.asker, row.winner)
        ],
    )
