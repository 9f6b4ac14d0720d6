"""From findings, and from the request to hide, to the edits that should settle them."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

from symscope.binary.model import Format, Kind
from symscope.binary.patterns import SymbolPattern
from symscope.commands.fix.needs import Needs
from symscope.commands.fix.state import State
from symscope.components.catalogue import group
from symscope.findings.edits import Edit, Edits, combined
from symscope.loader.model import Library


def cures(state: State, needs: Needs) -> dict[str, Edits]:
    """By finding, the gravest first. A note is left alone: that is how the wheel has always run."""
    found: dict[str, list[Edits]] = defaultdict(list)
    for analysis, findings in state.findings_by_analysis.items():
        own = {file: library for owner, file, library in state.libraries() if owner is analysis}
        for finding in findings:
            for file, edit in finding.edits:
                if file in own and own[file].image.format is not Format.PE:
                    found[finding.id].append({file: _settled(edit, file, own[file], needs)})
    return {name: edits for name in state.findings if (edits := combined(found[name]))}


def requested(
    state: State, needs: Needs, patterns: Sequence[SymbolPattern]
) -> tuple[Edits, dict[str, set[bytes]]]:
    """The edits that hide what matches, and for each file the matches that have to stay."""
    edits = []
    kept: dict[str, set[bytes]] = defaultdict(set)
    for _, file, library in state.libraries():
        image = library.image
        if image.kind is not Kind.EXECUTABLE:
            names = frozenset(n for p in patterns for n in p.select(image, image.exports))
            edits.append({file: Edit(hide=names - needs.of(file))})
            kept[file] |= names & needs.of(file)
    return combined(edits), kept


def _settled(edit: Edit, file: str, library: Library, needs: Needs) -> Edit:
    """A rule's edit, changed so that it hides no name that something needs."""
    image, required = library.image, needs.required[file]
    offending = library.exported & (edit.withdraw | (edit.unshare - needs.shared[file]))
    spare: set[bytes] = set()
    # A library's other exports are its interface, which more than the inputs may use.
    if offending and image.entry_points:
        everything = group(image, image.exports)
        spare.update(*(everything[component] for component in group(image, offending)))
    return replace(
        edit,
        hide=(edit.hide | offending | (spare - needs.of(file))) - required,
        pin=(edit.pin | offending) & required & image.referenced,
        withdraw=frozenset(),
        unshare=frozenset(),
    )
