"""Which of the wheel's exports must stay."""

from collections import Counter, defaultdict
from collections.abc import Sequence

from symscope.binary.model import MODULE_ENTRY_PREFIXES, Format, Image, Lookup, Trait, Use
from symscope.binary.names import is_cxx
from symscope.binary.patterns import SymbolPattern
from symscope.commands.fix.lookups import Lookups
from symscope.commands.fix.state import State, installed_libraries
from symscope.components.catalogue import belongs_to_no_library
from symscope.loader.analysis import Analysis
from symscope.loader.model import Library, Loaded, Outcome

# HPy's loader also asks a module for its context and its versions.
_ENTRY_POINTS = (*MODULE_ENTRY_PREFIXES, b"HPyInit", b"get_required_hpy")
_TYPE_INFO = (b"_ZTI", b"_ZTS")


class Needs:
    """The exports that must stay, by file. What is `required` is never hidden.

    What is `shared` is defined by another binary too, and the two use one definition. Hiding it
    would not stop a load, but would give each its own copy.

    What is `doubtful` is required only because a computed lookup might produce its name.
    """

    def __init__(self, state: State, keep: Sequence[SymbolPattern], lookups: Lookups) -> None:
        self.required: dict[str, set[bytes]] = defaultdict(set)
        self.shared: dict[str, set[bytes]] = defaultdict(set)
        self.doubtful: dict[str, set[bytes]] = defaultdict(set)
        self._state, self._lookups = state, lookups
        for _, file, library in state.libraries():
            image = library.image
            self.required[file] |= {name for p in keep for name in p.select(image, image.exports)}
            self.required[file] |= {
                name
                for name in image.exports
                if (plain := image.plain_name(name)).startswith(_ENTRY_POINTS)
                or lookups.spells(plain)
            }
            self.required[file] |= _looked_up_by_itself(image)
        for analysis in state.analyses:
            self._note_bindings(analysis)
            self._note_unbound_references(analysis)
            self._note_type_info(analysis)
        self.computed_at: set[str] = set()  # the places of the lookups that leave doubt
        for _, file, library in state.libraries():
            self._note_computed_lookups(file, library.image)

    def of(self, file: str) -> set[bytes]:
        return self.required[file] | self.shared[file]

    def _note_computed_lookups(self, file: str, image: Image) -> None:
        for name in image.exports.keys() - self.required[file]:
            if lookup := next(self._lookups.that_may_compute(image.plain_name(name)), None):
                self.doubtful[file].add(name)
                self.computed_at.add(lookup.place)
        self.required[file] |= self.doubtful[file]

    def _note_bindings(self, analysis: Analysis) -> None:
        holds, seen = self._state.holds, set()
        for loaded, _, _ in analysis.each_loaded():
            asker = loaded.library
            for group in loaded.bindings:
                target = group.target
                if group.outcome is not Outcome.BOUND or target is None or target is asker:
                    continue
                if (holds(asker) or holds(target)) and (asker, target, group.names) not in seen:
                    seen.add((asker, target, group.names))
                    self._note_binding(analysis, loaded, target, group.names)

    def _note_binding(
        self, analysis: Analysis, loaded: Loaded, target: Library, names: frozenset[bytes]
    ) -> None:
        asker, holds = loaded.library, self._state.holds
        closure = [member.library for member in loaded.closure()]
        is_sibling = asker.owner is target.owner
        if holds(target):
            imported = names - asker.exported
            if not is_sibling and target not in closure:  # it has only captured what others offer
                imported = imported.difference(*(library.exported for library in closure))
            by_ordinal = {target.image.ordinals.get(name, name) for name in imported}
            self.required[analysis.display(target)] |= by_ordinal
        both = {name for name in names & asker.exported if not _is_inline_code(asker.image, name)}
        # With another package's library, only what the language or the runtime means to share.
        if not is_sibling and asker.owner:
            is_related = target in closure or not target.owner
            is_related |= any(need.name == asker.image.name for need in target.image.needs)
            vague, plain = asker.with_traits(Trait.VAGUE), asker.image.plain_name
            both = {
                name
                for name in (both if is_related else ())
                if belongs_to_no_library(plain(name)) or (name in vague and is_cxx(plain(name)))
            }
        for library in filter(holds, (asker, target)):
            self.shared[analysis.display(library)] |= both

    def _note_unbound_references(self, analysis: Analysis) -> None:
        """Plug-ins, test data and loads that fail here may use a sibling in ways not modelled."""
        own = list(filter(self._state.holds, installed_libraries(analysis)))
        wanted: set[bytes] = set()
        for library in own:
            wanted |= library.image.referenced - library.exported
        for library in own:
            self.required[analysis.display(library)] |= wanted & library.exported

    def _note_type_info(self, analysis: Analysis) -> None:
        """A `catch` in one library matches a `throw` in another by the address of these."""
        libraries = installed_libraries(analysis)
        own = list(filter(self._state.holds, libraries))
        names = {library.image.name for library in own} - {None}
        needed = {need.name for library in own for need in library.image.needs}
        related = [
            library
            for library in libraries
            if library in own
            or library.image.name in needed
            or any(need.name in names for need in library.image.needs)
        ]
        holders = Counter(
            name
            for library in related
            for name in library.exported
            if library.image.plain_name(name).startswith(_TYPE_INFO)
        )
        crossing = {name for name, times in holders.items() if times > 1}
        for library in own:
            self.shared[analysis.display(library)] |= crossing & library.exported


def _is_inline_code(image: Image, name: bytes) -> bool:
    """Any copy of an inline function or a template is as good as another."""
    traits, plain = image.exports[name], image.plain_name(name)
    is_allocation = plain.startswith((b"_Znw", b"_Zna", b"_Zdl", b"_Zda"))
    is_weak_code = traits & (Trait.WEAK | Trait.DATA) == Trait.WEAK
    return is_weak_code and is_cxx(plain) and not is_allocation


def _looked_up_by_itself(image: Image) -> set[bytes]:
    """The exports that the loader needs in order to load the file itself."""
    if image.format is Format.ELF:
        copies = (group.names for group in image.references if group.use is Use.COPY)
        stand_ins = {name for name, traits in image.exports.items() if traits & Trait.ADDRESS_ONLY}
        return stand_ins.union(*copies)
    if image.format is Format.PE or image.chained_fixups:
        return set()
    by_name = (
        group.names & image.exports.keys()
        for group in image.references
        if group.use is not Use.OVERRIDE and group.lookup is not Lookup.LIBRARY
    )
    return set().union(*by_name)
