"""An object's atoms, the pieces from one symbol to the next, which `-dead_strip` keeps or drops."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterator

from symscope.binary.linkable import Reachability
from symscope.binary.macho import constants as c
from symscope.binary.macho.header import MachFile, Section
from symscope.binary.macho.symbols import all_symbols
from symscope.binary.source import Source

ARCHITECTURES = ("arm64", "x86_64")

_ARM64_RELOC_ADDEND = 10
_R_PCREL = 1 << 24
# X86_64_RELOC_SIGNED_1, _2 and _4: the bytes of the instruction that follow its displacement.
_IMMEDIATE_SIZES = {6: 1, 7: 2, 8: 4}
_UNWIND_ENTRY_SIZE = 32
_RUN_AT_LOAD = (c.S_MOD_INIT_FUNC_POINTERS, c.S_MOD_TERM_FUNC_POINTERS)


def reachability(data: bytes) -> Reachability:
    return _Atoms(MachFile(Source.metered(data))).graph()


class _Atoms:
    """An atom is known by its position among the starts, each a section's number and an address."""

    def __init__(self, file: MachFile) -> None:
        self._file = file
        self._symbols = {symbol.position: symbol for symbol in all_symbols(file)}
        self._defined = [s for s in self._symbols.values() if s.type & c.N_TYPE == c.N_SECT]
        self._is_divided = bool(file.flags & c.MH_SUBSECTIONS_VIA_SYMBOLS)
        starts = {(number, section.address) for number, section in enumerate(file.sections, 1)}
        if self._is_divided:
            starts |= {
                (s.section, s.value) for s in self._defined if not s.description & c.N_ALT_ENTRY
            }
        self._starts = sorted(starts)
        self._atom_of = {
            s.name: self._at(s.section, s.value) for s in self._defined if s.type & c.N_EXT
        }

    def graph(self) -> Reachability:
        atoms_used: dict[int, set[int]] = defaultdict(set)
        names_used: dict[int, set[bytes]] = defaultdict(set)
        for user, target in self._references():
            if isinstance(target, bytes):
                names_used[user].add(target)
            else:
                atoms_used[user].add(target)
        kept_sections = {
            number
            for number, section in enumerate(self._file.sections, 1)
            if section.flags & c.S_ATTR_NO_DEAD_STRIP
            or section.flags & c.SECTION_TYPE in _RUN_AT_LOAD
        }
        kept = [atom for atom, (number, _) in enumerate(self._starts) if number in kept_sections]
        kept += [
            self._at(s.section, s.value)
            for s in self._defined
            if s.description & (c.N_NO_DEAD_STRIP | c.REFERENCED_DYNAMICALLY)
        ]
        undivided = () if self._is_divided else range(len(self._starts))
        return Reachability(self._atom_of, atoms_used, names_used, kept, undivided)

    def _at(self, section: int, address: int) -> int:
        return bisect_right(self._starts, (section, address)) - 1

    def _references(self) -> Iterator[tuple[int, int | bytes]]:
        """Each atom with what it refers to: an atom of this object, or a global name."""
        for number, section in enumerate(self._file.sections, 1):
            if section.segment == "__DWARF":
                continue
            targets = list(self._targets(section))
            if section.name != "__compact_unwind":
                yield from ((self._at(number, section.address + at), to) for at, to in targets)
                continue
            # An entry starts with a function, which keeps its personality and its handlers alive.
            functions = {
                at: self._atom_of.get(to) if isinstance(to, bytes) else to for at, to in targets
            }
            for at, target in targets:
                function = functions.get(at - at % _UNWIND_ENTRY_SIZE)
                if function is not None and at % _UNWIND_ENTRY_SIZE:
                    yield function, target

    def _targets(self, section: Section) -> Iterator[tuple[int, int | bytes]]:
        source, what = self._file.source, "relocations"
        for offset, word in source.records("II", *section.relocations, what):
            number, kind = word & 0xFFFFFF, word >> 28
            if word & c.R_EXTERN:
                if symbol := self._symbols.get(number):
                    is_global = symbol.type & c.N_EXT
                    yield (
                        offset,
                        symbol.name if is_global else self._at(symbol.section, symbol.value),
                    )
            elif not (self._file.arch == "arm64" and kind == _ARM64_RELOC_ADDEND):
                # It names only a section. The address within is in the bytes that it patches.
                is_wide = word >> 25 & 3 == 3
                address = source.integer("q" if is_wide else "i", section.offset + offset, what)
                if word & _R_PCREL:
                    address += section.address + offset + 4 + _IMMEDIATE_SIZES.get(kind, 0)
                yield offset, self._at(number, address)
