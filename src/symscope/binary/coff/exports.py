"""The export table. An export that has only an ordinal is named like `#7`."""

from symscope.binary.coff import constants as c
from symscope.binary.coff.header import PeFile
from symscope.binary.model import Forward, Trait, text

_WHAT = "the export table"


class Exports:
    def __init__(self, file: PeFile) -> None:
        self._file = file
        self._directory = file.directory(c.EXPORT_TABLE)
        self.library_name: str | None = None
        self.traits: dict[bytes, int] = {}
        self.forwards: dict[bytes, Forward] = {}
        self.ordinals: dict[bytes, bytes] = {}
        self.names_by_address: dict[int, bytes] = {}
        if self._directory:
            self._read()

    def _read(self) -> None:
        file = self._file
        header = file.at(self._directory.start, _WHAT).unpack("7I", 12, _WHAT)
        own_name, base, address_count, name_count, addresses_at, names_at, slots_at = header
        self.library_name = text(file.string(own_name, _WHAT)) if own_name else None
        addresses = self._table("I", addresses_at, address_count)
        names = [file.string(at, _WHAT) for at in self._table("I", names_at, name_count)]
        for name, slot in zip(names, self._table("H", slots_at, name_count), strict=True):
            if slot < address_count and addresses[slot]:
                self._add(name, addresses[slot])
                self.names_by_address[addresses[slot]] = name
                self.ordinals.setdefault(b"#%d" % (base + slot), name)
        for slot, address in enumerate(addresses):
            ordinal = b"#%d" % (base + slot)
            if address and ordinal not in self.ordinals:
                self._add(ordinal, address)

    def _table(self, code: str, address: int, count: int) -> list[int]:
        if not count:
            return []
        return self._file.at(address, _WHAT).integers(code, 0, count, _WHAT).tolist()

    def _add(self, name: bytes, address: int) -> None:
        self.traits[name] = 0
        if address in self._directory:
            library, _, original = self._file.string(address, _WHAT).rpartition(b".")
            suffix = "" if b"." in library else ".dll"
            self.forwards[name] = Forward(text(library) + suffix, original)
        elif (section := self._file.section_at(address)) and not (
            section.flags & c.IMAGE_SCN_MEM_EXECUTE
        ):
            mutable = Trait.MUTABLE if section.flags & c.IMAGE_SCN_MEM_WRITE else 0
            self.traits[name] = Trait.DATA | mutable
