"""The dynamic table, and the string, hash and relocation tables that it points to."""

from array import array
from collections.abc import Iterator
from functools import cached_property

from symscope.binary.elf import constants as c
from symscope.binary.elf.header import ElfFile, Segment
from symscope.binary.model import text
from symscope.binary.source import MalformedBinary, string_at


class Dynamic:
    def __init__(self, file: ElfFile, segment: Segment) -> None:
        self.file = file
        self.values: dict[int, int] = {}
        self._needed: list[int] = []
        what = "the dynamic table"
        offset = file.offset_of(segment.address, what)
        count = segment.file_size // (2 * file.word_size)
        for tag, value in file.source.records(2 * file.word, offset, count, what):
            if tag == c.DT_NULL:
                break
            if tag == c.DT_NEEDED:
                self._needed.append(value)
            self.values[tag] = value

    def offset(self, tag: int, what: str) -> int:
        if tag not in self.values:
            raise MalformedBinary(f"the dynamic table does not say where {what} is")
        return self.file.offset_of(self.values[tag], what)

    def has_flag(self, tag: int, mask: int) -> bool:
        return bool(self.values.get(tag, 0) & mask)

    @cached_property
    def strings(self) -> bytes:
        what = "the dynamic string table"
        size = self.values.get(c.DT_STRSZ, 0)
        return self.file.source.read(self.offset(c.DT_STRTAB, what), size, what)

    def string(self, offset: int) -> str:
        what = "the dynamic string table"
        found = string_at(self.strings, offset, what)
        self.file.source.spend(len(found), what)
        return text(found)

    def string_value(self, tag: int) -> str | None:
        return self.string(self.values[tag]) if tag in self.values else None

    def needed(self) -> list[str]:
        return [self.string(offset) for offset in self._needed]

    def hashed_symbols(self) -> range:
        """The symbols that a look-up can find. No field states the symbol table's length."""
        source = self.file.source
        if c.DT_GNU_HASH in self.values:
            what = "the GNU hash table"
            offset = self.offset(c.DT_GNU_HASH, what)
            bucket_count, first, bloom_size, _ = source.unpack("4I", offset, what)
            buckets = offset + 16 + bloom_size * self.file.word_size
            last = max(source.integers("I", buckets, bucket_count, what), default=0)
            if last < max(first, 1):
                return range(0)
            chains = buckets + 4 * (bucket_count - first)
            while not source.integer("I", chains + 4 * last, what) & 1:
                last += 1
            return range(first, last + 1)
        if c.DT_HASH in self.values:
            what = "the hash table"
            entry = "Q" if self.file.machine == c.EM_S390 and self.file.is_64 else "I"
            return range(source.unpack(2 * entry, self.offset(c.DT_HASH, what), what)[1])
        return range(0)

    def relocations(self) -> Iterator[tuple["array[int]", "array[int]"]]:
        """Each table's symbol indexes and types. RELR tables name no symbols."""
        source, what = self.file.source, "a relocation table"
        for offset, count, words in self._relocation_tables():
            if self.file.is_64:
                halves = source.integers("I", offset, 2 * count * words, what)
                first, second = halves[2 :: 2 * words], halves[3 :: 2 * words]
                yield (second, first) if source.order == "<" else (first, second)
            else:
                infos = source.integers("I", offset, count * words, what)[1::words]
                yield array("I", [i >> 8 for i in infos]), array("I", [i & 0xFF for i in infos])

    def _relocation_tables(self) -> Iterator[tuple[int, int, int]]:
        values = self.values
        plt_words = 3 if values.get(c.DT_PLTREL) == c.DT_RELA else 2
        for tag, size, words, relative in (
            (c.DT_RELA, c.DT_RELASZ, 3, values.get(c.DT_RELACOUNT, 0)),
            (c.DT_REL, c.DT_RELSZ, 2, values.get(c.DT_RELCOUNT, 0)),
            (c.DT_JMPREL, c.DT_PLTRELSZ, plt_words, 0),
        ):
            entry_size = words * self.file.word_size
            # The relative entries, which are most of them, come first and name no symbol.
            count = values.get(size, 0) // entry_size - relative
            if tag in values and count > 0:
                yield self.offset(tag, "a relocation table") + relative * entry_size, count, words
