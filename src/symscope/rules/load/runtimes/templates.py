"""Two copies of a compiled library, whose templates dyld merges while the rest stays apart."""

from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from symscope.binary.names import is_cxx
from symscope.components.catalogue import Component, group
from symscope.findings.edits import Edit
from symscope.findings.records import Finding
from symscope.findings.rule import Rule
from symscope.findings.wording import count, listing, package, samples
from symscope.loader.analysis import Analysis
from symscope.loader.model import Library, Loaded, Reason
from symscope.rules.causes import captures, fix_command
from symscope.rules.causes.near_matches import has_versioned_namespace
from symscope.rules.load.runtimes import statics


class _Mix(NamedTuple):
    asker: Library
    winner: Library
    component: Component
    merged: set[bytes]
    duplicated: set[bytes]


def check(analysis: Analysis, rule: Rule[Analysis]) -> Iterator[Finding]:
    by_packages: dict[frozenset[str], list[_Mix]] = defaultdict(list)
    for loaded, load, scenario in analysis.distinctly_bound:
        for mix in _mixes(loaded) if scenario.is_reached and not load.fails else ():
            pair = (mix.asker, mix.winner)
            if any(map(analysis.is_subject, pair)) and not captures.are_identical(*pair):
                by_packages[frozenset(package(x.owner) for x in pair)].append(mix)
    explained = _explained(analysis) if by_packages else set()
    for packages, mixes in by_packages.items():
        if packages not in explained:
            yield _finding(analysis, rule, sorted(packages), mixes)


def _explained(analysis: Analysis) -> set[frozenset[str]]:
    """The pairs of packages whose copies meet in a graver way."""
    captured = (cause.first for cause in captures.causes(analysis) if cause.is_reached)
    pairs = {frozenset(package(x.owner) for x in (c.own, c.winner)) for c in captured}
    return pairs | statics.sharing_packages(analysis)


def _mixes(loaded: Loaded) -> Iterator[_Mix]:
    """Templates alone are meant to merge. Strong definitions on both sides show two copies."""
    asker, plain = loaded.library, loaded.image.plain_name
    for bindings in loaded.bindings if asker.owner else ():
        winner = bindings.target
        if bindings.reason is not Reason.FIRST_WEAK or not winner or winner.owner is asker.owner:
            continue
        if any(member.library is winner for member in loaded.closure()):
            continue
        both = (name for name in asker.strong & winner.strong if is_cxx(plain(name)))
        duplicated = group(asker.image, both)
        names = (name for name in bindings.names if not has_versioned_namespace(plain(name)))
        for component, merged in group(asker.image, names).items() if duplicated else ():
            if component in duplicated and component.role not in ("headers", "runtime"):
                yield _Mix(asker, winner, component, merged, duplicated[component])


def _finding(
    analysis: Analysis, rule: Rule[Analysis], packages: list[str], mixes: list[_Mix]
) -> Finding:
    mixes.sort(key=lambda mix: (-len(mix.merged), mix.component.name))
    asker, winner, component, merged, duplicated = mixes[0]
    return rule.finding(
        "warning",
        [*packages, "templates"],
        f"{listing(packages)} each have their own {component.name}, but share its templates",
        evidence=[
            f"{analysis.display(asker)} takes {count(len(merged), 'weak symbol')}",
            f"from {analysis.display(winner)}: {samples(asker.image, merged, 1)}",
            f"and keeps its own copy of {count(len(duplicated), 'symbol')} that both define",
        ],
        why="dyld merges weak definitions across the process, so the package imported second runs "
        "code of both copies. It works only while the two agree.",
        fix=[
            f"build {component.name} with -fvisibility=hidden, or export only the entry point",
            fix_command.VISIBILITY_SETTINGS,
            *fix_command.advice(analysis, asker.owner, [winner.owner]),
        ],
        files=[analysis.display(x) for mix in mixes for x in (mix.asker, mix.winner)],
        symbols=[name for mix in mixes for name in mix.merged],
        edits=[
            (analysis.display(library), Edit(unshare=frozenset(mix.merged)))
            for mix in mixes
            for library in (mix.asker, mix.winner)
        ],
    )
