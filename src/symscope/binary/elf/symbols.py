"""The dynamic symbol table, and what a file exports."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import cache, partial
from itertools import compress, repeat
from operator import and_, gt
from typing import cast

from symscope.binary.elf import constants as c
from symscope.binary.elf.dynamic import Dynamic
from symscope.binary.elf.header import ElfFile
from symscope.binary.elf.versions import Versions
from symscope.binary.model import SymbolVersion, Trait, VersionNeed
from symscope.binary.source import MalformedBinary, strings_at

# glibc, which has the most, defines one name in about six.
_MOST_VERSIONS = 256
_BINDING_TRAITS = {c.STB_GLOBAL: 0, c.STB_WEAK: Trait.WEAK, c.STB_GNU_UNIQUE: Trait.UNIQUE}
_VISIBILITY_TRAITS = {c.STV_DEFAULT: 0, c.STV_PROTECTED: Trait.PROTECTED}
_TYPE_TRAITS = {
    c.STT_NOTYPE: 0,
    c.STT_FUNC: 0,
    c.STT_OBJECT: Trait.DATA,
    c.STT_COMMON: Trait.DATA,
    c.STT_TLS: Trait.DATA | Trait.MUTABLE | Trait.TLS,
    c.STT_GNU_IFUNC: Trait.IFUNC,
}
# By `st_info << 2 | visibility`. A combination that is absent is no definition for a loader.
_TRAITS = {
    (binding << 4 | kind) << 2 | visibility: binding_traits | type_traits | visibility_traits
    for binding, binding_traits in _BINDING_TRAITS.items()
    for kind, type_traits in _TYPE_TRAITS.items()
    for visibility, visibility_traits in _VISIBILITY_TRAITS.items()
}
# Tables for `bytes.translate`, from `st_info`.
_IS_FUNCTION = bytes(not _TRAITS.get(info << 2, Trait.DATA) & Trait.DATA for info in range(256))
_IS_NO_FUNCTION = bytes(not flag for flag in _IS_FUNCTION)
_FUNCTION_TRAITS = bytes(_TRAITS.get(info << 2, 0) for info in range(256))
_DATA_OR_ADDRESS = Trait.DATA | Trait.ADDRESS_ONLY


class SymbolColumns:
    """A symbol table, one sequence a field."""

    def __init__(self, file: ElfFile, offset: int, count: int, strings: bytes) -> None:
        what = "the symbol table"
        size = 24 if file.is_64 else 16
        raw = file.source.read(offset, count * size, what)

        def column(code: str, width: int, start: int) -> Sequence[int]:
            table = file.source.integers(code, offset, count * size // width, what)
            return table[start // width :: size // width]

        info_at, value_at = (4, 8) if file.is_64 else (12, 4)
        self.names = strings_at(strings, column("I", 4, 0), "the string table")
        self.infos = raw[info_at::size]
        self.others = raw[info_at + 1 :: size]
        self.sections = column("H", 2, info_at + 2)
        self.values = column(file.word, file.word_size, value_at)
        self.sizes = column(file.word, file.word_size, value_at + file.word_size)


class DynamicSymbols:
    """Tables have up to a million rows, so they are worked on a column at a time."""

    def __init__(self, dynamic: Dynamic, versions: Versions, highest_used: int) -> None:
        self._file = dynamic.file
        self._version_tables = versions
        self.versions: dict[bytes, tuple[SymbolVersion, ...]] = {}
        self.data_sizes: dict[bytes, int] = {}

        hashed = dynamic.hashed_symbols()
        count = max(hashed.stop, highest_used + 1)
        offset = dynamic.offset(c.DT_SYMTAB, "the symbol table")
        self.table = SymbolColumns(self._file, offset, count, dynamic.strings)
        self._version_entries: Sequence[int] = [1] * count
        if c.DT_VERSYM in dynamic.values:
            what = "the symbol version table"
            offset = dynamic.offset(c.DT_VERSYM, what)
            self._version_entries = self._file.source.integers("H", offset, count, what)
        # The version of each row that has one, which few do.
        named = {*versions.names, *(entry | c.VERSYM_HIDDEN for entry in versions.names)}
        rows = compress(range(count), map(named.__contains__, self._version_entries))
        self.versioned = {row: self._version_entries[row] & c.VERSYM_VERSION for row in rows}
        self._read_exports(slice(hashed.start, hashed.stop))

    def _read_exports(self, hashed: slice) -> None:
        table = self.table
        names, entries = table.names[hashed], self._version_entries[hashed]
        infos, others = table.infos[hashed], table.others[hashed]
        sections, values, sizes = table.sections[hashed], table.values[hashed], table.sizes[hashed]
        # Most are ordinary functions, which one byte describes. The others are looked at in turn.
        traits: list[int | None] = list(infos.translate(_FUNCTION_TRAITS))
        is_function = infos.translate(_IS_FUNCTION)
        rows: Iterable[int] = range(len(names))
        if not others.strip(b"\0") and all(sections) and all(compress(values, is_function)):
            rows = compress(rows, infos.translate(_IS_NO_FUNCTION))
        regions, is_export = _Regions(self._file), [True] * len(names)
        traits_of = cache(partial(_traits_of, regions))
        for row in rows:
            place = bisect_right(regions.starts, values[row])
            traits[row] = own = traits_of(infos[row], others[row], sections[row], place)
            if own is None:
                is_export[row] = False
            elif own & _DATA_OR_ADDRESS == Trait.DATA:
                self.data_sizes[names[row]] = sizes[row]
        exports = compress(zip(names, traits, strict=True), is_export)
        self.exports = cast(dict[bytes, int], dict(exports))
        has_namesakes = len(self.exports) < is_export.count(True)
        if not has_namesakes and max(entries, default=0) <= 1:
            return
        wanted = is_export if has_namesakes else map(and_, is_export, map(gt, entries, repeat(1)))
        versioned = compress(zip(names, traits, entries, strict=True), wanted)
        self._read_versions(cast(Iterable[tuple[bytes, int, int]], versioned))

    def _read_versions(self, rows: Iterable[tuple[bytes, int, int]]) -> None:
        plain = self._version_tables.describe
        describe = cache(
            lambda entry, traits: (plain(entry)._replace(unique=bool(traits & Trait.UNIQUE)),)
        )
        met: dict[bytes, int] = {}
        for name, traits, entry in rows:
            if name in met:
                earlier = self.versions.get(name) or describe(1, met[name])
                if len(earlier) > _MOST_VERSIONS:
                    raise MalformedBinary(f"a symbol is defined over {_MOST_VERSIONS} times")
                self.versions[name] = earlier + describe(entry, traits)
                if entry & c.VERSYM_HIDDEN:
                    continue  # the default version's traits stand for the name
            elif entry > 1:
                self.versions[name] = describe(entry, traits)
            met[name] = traits
        self.exports.update(met)

    def version_needs(self) -> tuple[VersionNeed, ...]:
        versions, names = self._version_tables, defaultdict(set)
        for row, entry in self.versioned.items():
            if entry in versions.libraries:
                names[versions.libraries[entry], versions.names[entry]].add(self.table.names[row])
        return tuple(
            VersionNeed(library, version, optional, frozenset(names[library, version]))
            for library, version, optional, _ in versions.needed
        )


def _traits_of(regions: "_Regions", info: int, other: int, section: int, place: int) -> int | None:
    """None if it is no definition. `place` counts the regions that start at or below its value."""
    traits, address = _TRAITS.get(info << 2 | other & 3), regions.starts[place - 1]
    if traits is None or not (address or section == c.SHN_ABS or traits & Trait.TLS):
        return None
    if section == c.SHN_UNDEF:
        return None if traits & Trait.TLS else traits | Trait.ADDRESS_ONLY
    return traits | regions.data_traits(address) if traits & Trait.DATA else traits


class _Regions:
    """The address space, cut wherever a symbol's traits may change. Zero is a region of its own."""

    def __init__(self, file: ElfFile) -> None:
        loads = [s for s in file.segments if s.type == c.PT_LOAD]
        self._writable = [
            range(s.address, s.address + s.memory_size) for s in loads if s.flags & c.PF_W
        ]
        self._zeroed = [range(s.address + s.file_size, s.address + s.memory_size) for s in loads]
        relro = file.segment(c.PT_GNU_RELRO)
        self._frozen = (
            range(relro.address, relro.address + relro.memory_size) if relro else range(0)
        )
        spans = (*self._writable, *self._zeroed, self._frozen)
        self.starts = sorted({0, 1, *(end for span in spans for end in (span.start, span.stop))})

    def data_traits(self, address: int) -> int:
        """Data is mutable if it stays writable once relocation is done."""
        if address in self._frozen or not any(address in span for span in self._writable):
            return 0
        return Trait.MUTABLE | Trait.ZEROED * any(address in span for span in self._zeroed)
