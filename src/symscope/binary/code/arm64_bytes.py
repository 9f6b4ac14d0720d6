"""arm64: finding calls and kinds of instruction in bytes, and the extension that each needs."""

import re
import struct
from collections.abc import Iterable, Iterator
from functools import cache

from symscope.binary.code.architecture import (
    BLOCK,
    Architecture,
    Decoded,
    disassembler,
    positions,
)

# A mask, and the value that an instruction has under it.
Encoding = tuple[int, int]

# The first that fits names the feature.
_ENCODINGS: dict[str, tuple[Encoding, ...]] = {
    "RCPC": ((0x3FFFFC00, 0x38BFC000),),  # ldapr
    "LSE": ((0x3F200C00, 0x38200000), (0x3FA07C00, 0x08A07C00), (0xBFA07C00, 0x08207C00)),
    "RCPC2": ((0x3F200C00, 0x19000000),),  # ldapur, stlur
    "MOPS": ((0x3B200C00, 0x19000400),),
    "SVE": ((0x1E000000, 0x04000000),),
    "DotProd": ((0x9FE0FC00, 0x0E809400), (0x9FC0F400, 0x0F80E000)),
    "I8MM": ((0xDFE0F400, 0x4E80A400), (0xBFE0FC00, 0x0E809C00)),
    "BF16": ((0xBFE0EC00, 0x2E40EC00), (0xFFFFFC00, 0x1E634000)),
    "RDM": ((0xBF20F400, 0x2E008400),),
    "FP16": ((0xFFE00C00, 0x1EE00800), (0xFFC00000, 0x1FC00000), (0x9F60C400, 0x0E400400)),
    "PAuth": ((0xFFFFFBFF, 0xD65F0BFF), (0xFFFF8000, 0xDAC10000)),  # not those that are hints
    "JSCVT": ((0xFFFFFC00, 0x1E7E0000),),
    "SHA3": ((0xFF000000, 0xCE000000),),
}
_BRANCH = ((0x7C000000, 0x14000000),)  # b and bl
_LOAD = 0xFFC00000, 0xF9400000  # ldr of 64 bits, at an unsigned offset
_PAGE = 0x9F000000, 0x90000000  # adrp
_JUMP_TO_REGISTER = 0xFFFFFC1F, 0xD61F0000
_THROUGH_REGISTER = 0xFFDFFC1F, 0xD61F0000  # br and blr
_LANDING_PAD = 0xD503245F  # bti c
_SETS_MODE = ((0xFFFFFFE0, 0xD51B4400),)  # msr fpcr
_TESTS_PROCESSOR = ((0xFFFFF000, 0xD5380000),)  # mrs of an identification register
_BATCH = 96
_MOST_BETWEEN_PAGE_AND_LOAD = 8
_NONZERO = re.compile(rb"[^\0]")


@cache
def _tables(encodings: tuple[Encoding, ...]) -> list[bytes]:
    """For each byte of a word, a table that gives a bit for each encoding that it fits."""
    return [
        bytes(
            sum(
                (byte & mask >> shift == value >> shift & 0xFF) << bit
                for bit, (mask, value) in enumerate(encodings)
            )
            for byte in range(256)
        )
        for shift in (0, 8, 16, 24)
    ]


def _search(encodings: tuple[Encoding, ...], code: bytes) -> Iterator[int]:
    """A column of bytes is one large number, so that `&` tests all words at once."""
    count, fitting = len(code) // 4, 0
    for first in range(0, len(encodings), 8):
        tables, common = _tables(encodings[first : first + 8]), -1
        for index in (3, 2, 1, 0):
            if common:
                common &= int.from_bytes(code[index : 4 * count : 4].translate(tables[index]))
        fitting |= common
    return (4 * match.start() for match in _NONZERO.finditer(fitting.to_bytes(count)))


def _fits(word: int, encoding: Encoding) -> bool:
    return word & encoding[0] == encoding[1]


def _signed(number: int, bits: int) -> int:
    return (number + (1 << bits - 1)) % (1 << bits) - (1 << bits - 1)


def _page_of(word: int, address: int) -> int:
    return (address >> 12) + _signed((word >> 5 & 0x7FFFF) << 2 | word >> 29 & 3, 21) << 12


class Arm64Bytes(Architecture):
    def decode(self, address: int) -> list[Decoded]:
        code = self.program.read(address, _BATCH)
        found = list(map(Decoded._make, disassembler(self.name).disasm_lite(code, address)))
        unknown = Decoded(address, 4, ".inst", f"{self._word(address):#010x}")
        return found or ([unknown] if self.feature_of(unknown) else [])

    def instruction_around(self, address: int) -> Decoded | None:
        return next(iter(self.decode(address)), None)

    def _word(self, address: int) -> int:
        return int.from_bytes(self.program.read(address, 4), "little")

    def feature_of(self, instruction: Decoded) -> str | None:
        word = self._word(instruction.address)
        for feature, encodings in _ENCODINGS.items():
            if any(_fits(word, encoding) for encoding in encodings):
                return feature if feature in self.lacking else None
        return None

    def is_superseded(self, instruction: Decoded, feature: str) -> bool:
        """Whatever is newer than Armv8.0 has LSE, and needs no loops around exclusive loads."""
        return instruction.mnemonic.startswith(("ldxr", "ldaxr"))

    def slot_of_stub(self, address: int) -> int | None:
        address += 4 * (self._word(address) == _LANDING_PAD)
        page, load, *rest = struct.unpack("<4I", self.program.read(address, 16).ljust(16, b"\0"))
        is_scratch = load & 31 in (16, 17)
        if is_scratch and _fits(page, _PAGE) and _fits(load, _LOAD):
            jumps = any(_fits(word, _JUMP_TO_REGISTER) for word in rest)
            return _page_of(page, address) + 8 * (load >> 10 & 0xFFF) if jumps else None
        return None

    def may_call(self, code: bytes, start: int) -> dict[int, int]:
        words = struct.unpack_from(f"<{len(code) // 4}I", code)
        places = {at + 4 * _signed(words[at // 4], 26): at for at in _search(_BRANCH, code)}
        return {start + to: start + at for to, at in places.items() if not 0 <= to < len(code)}

    def may_call_slots(self, code: bytes, start: int) -> Iterable[int]:
        # Only Windows' compilers and -fno-plt write such calls.
        if any(True for _ in _search((_THROUGH_REGISTER,), code)):
            words = struct.unpack_from(f"<{len(code) // 4}I", code)
            for at in _search((_PAGE,), code):
                for word in words[at // 4 + 1 : at // 4 + 3]:
                    if _fits(word, _LOAD):
                        yield _page_of(words[at // 4], start + at) + 8 * (word >> 10 & 0xFFF)

    def may_refer(self, target: int, part: range, is_slot: bool) -> Iterator[int]:
        return self._loads_of(target, part) if is_slot else self._branches_to(target, part)

    def _loads_of(self, slot: int, part: range) -> Iterator[int]:
        load = (0xFFFFFC00, _LOAD[1] | slot % 4096 // 8 << 10)
        for start in part[::BLOCK]:
            for at in _search((load,), self.program.read(start, min(BLOCK, part.stop - start))):
                for before in range(start + at - 4 * _MOST_BETWEEN_PAGE_AND_LOAD, start + at, 4):
                    word = self._word(before)
                    if _fits(word, _PAGE) and _page_of(word, before) == slot >> 12 << 12:
                        yield before

    def _branches_to(self, target: int, part: range) -> Iterator[int]:
        at = part.start
        while at < part.stop:
            # The offset falls as `at` rises, and keeps its third byte for 65,536 instructions.
            upper, lower = divmod((target - at) // 4 % (1 << 26), 1 << 16)
            code = self.program.read(at, min(4 * lower + 4, part.stop - at))
            for opcode in (0x14, 0x94):
                for found in positions(code, (opcode << 8 | upper).to_bytes(2, "little")):
                    if (
                        found % 4 == 2
                        and code[found - 2] + 256 * code[found - 1] == lower - found // 4
                    ):
                        yield at + found - 2
            at += 4 * lower + 4

    def may_lack(self, code: bytes, features: tuple[str, ...]) -> Iterator[int]:
        return _search(tuple(one for feature in features for one in _ENCODINGS[feature]), code)

    def may_set_mode(self, code: bytes) -> Iterator[int]:
        return _search(_SETS_MODE, code)

    def may_test_processor(self, code: bytes) -> Iterator[int]:
        return _search(_TESTS_PROCESSOR, code)
