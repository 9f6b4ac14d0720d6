"""x86-64: finding calls and kinds of instruction in bytes, and the extension that each needs."""

import re
import struct
from collections.abc import Iterable, Iterator
from functools import cache
from itertools import groupby

from symscope.binary.code.architecture import (
    BLOCK,
    Architecture,
    Decoded,
    disassembler,
    positions,
)

_DISPLACEMENT = struct.Struct("<i")
_LONGEST = 15
_BATCH = 96
# Decoding that begins at a wrong byte falls into step within a few instructions.
_RUN_UP = 32

_CALL = re.compile(rb"\xe8(?=(...[\x00-\x1f\xe0-\xff]))", re.DOTALL)
_JUMP = re.compile(rb"\xe9(?=(...[\x00-\x1f\xe0-\xff]))", re.DOTALL)
_SHORT_JUMP = re.compile(rb"\xeb(?=(.))", re.DOTALL)
_SLOT_CALL = re.compile(rb"\xff[\x15\x25](....)", re.DOTALL)
_STUB = re.compile(rb"(?:\xf3\x0f\x1e\xfa)?\xf2?\xff\x25(....)", re.DOTALL)
_PREFIXES = bytes.fromhex("26 2e 36 3e 64 65 66 67 f0 f2 f3") + bytes(range(0x40, 0x50))

# A VEX or EVEX escape byte is far more often the operand byte of a common instruction.
_NO_OPERAND = (
    rb"(?<![\x41\x44\x45\x48\x49\x4c\x4d][\x01\x09\x29\x31\x39\x81\x83\x85\x89\x8b].)"
    rb"(?<!\x0f[\x28\x40-\x4f\x6c\x6e\x7e\x84\x85\x88\x94\x95].)"
)
_MAP_1 = rb"[\x10-\x17\x28-\x2f\x41-\x4b\x50-\x7f\x90-\x93\x98\x99\xae\xc2\xc4-\xc6\xd0-\xfe]"
_NO_DISPLACEMENT = rb"(?![\xf0-\xff]\xff)"
_VEX = (
    rb"\xc5" + _NO_OPERAND + rb"." + _NO_DISPLACEMENT + _MAP_1,
    rb"\xc4"
    + _NO_OPERAND
    + rb"[\x01-\x03\x21-\x23\x41-\x43\x61-\x63\x81-\x83\xa1-\xa3\xc1-\xc3\xe1-\xe3][^\0]",
)
_ESCAPES = (rb"\x0f[\x38\x3a]",)


def _byte_class(mask: int, *values: int) -> bytes:
    return b"[%s]" % b"".join(b"\\x%02x" % byte for byte in range(256) if byte & mask in values)


# Where an instruction of each feature may be, as patterns that begin with a fixed byte.
_PATTERNS: dict[str, tuple[bytes, ...]] = {
    "SSE3": (rb"\x0f(?:[\x7c\x7d\xd0\xf0]|(?<=[\xf2\xf3\x41\x44\x45].)[\x12\x16])",),
    **dict.fromkeys(("SSSE3", "SSE4.1", "SSE4.2"), _ESCAPES),
    **dict.fromkeys(("AES", "PCLMUL"), (rb"\x0f(?:\x38[\xdb-\xdf]|\x3a[\x44\xdf])",)),
    **dict.fromkeys(("MOVBE", "ADX", "SHA"), (rb"\x0f(?:\x38[\xc8-\xcd\xf0\xf1\xf6]|\x3a\xcc)",)),
    "SSE4a": (rb"\x0f(?<=[\x66\xf2\x41\x44\x45].)[\x78\x79][\xc0-\xff]",),
    "POPCNT": (rb"\x0f\xb8",),
    "CMPXCHG16B": (rb"\x0f\xc7[\x08-\x0f\x48-\x4f\x88-\x8f]",),
    **dict.fromkeys(("AVX", "AVX2", "FMA", "F16C", "BMI1", "BMI2"), _VEX),
    "AVX-512": (
        rb"\x62" + _byte_class(0x0F, 1, 2, 3, 5, 6) + _byte_class(4, 4) + rb"[^\x80\xff]",
        rb"\xc5[\xf8-\xfb\x78-\x7b][\x90-\x93]",  # kmov, which all use of masks needs
    ),
}
_FIRST_BYTE = len(rb"\x0f")
_MEMORY_2, _MEMORY_5 = rb"[\x10-\x17\x50-\x57\x90-\x97]", rb"(?:[\x2c\x2d\x6d]|\x6c\x24)"
_SETS_MODE = (rb"\xae(?<=[\x0f\xf8\x78].)" + _MEMORY_2, rb"\xd9" + _MEMORY_5)

# capstone's groups. It puts some instructions in none.
_GROUPS = {
    "avx512": "AVX-512",
    "aes": "AES",
    "pclmul": "PCLMUL",
    "avx2": "AVX2",
    "avx": "AVX",
    "fc16": "F16C",
    "bmi": "BMI1",
    "bmi2": "BMI2",
    "sse3": "SSE3",
    "ssse3": "SSSE3",
    "sse41": "SSE4.1",
    "sse42": "SSE4.2",
    "sse4a": "SSE4a",
    "sha": "SHA",
    "adx": "ADX",
}
_MNEMONICS: dict[str, str | None] = {
    **{name: name.upper() for name in ("popcnt", "cmpxchg16b", "movbe")},
    "palignr": "SSSE3",
    "tzcnt": None,  # older processors run it as `bsf`, which compilers count on
}
_COMMONEST = frozenset("mov lea call test cmp je jne jmp add sub xor push pop".split())
_VECTOR_WIDTH = re.compile(r"[xyz]mm")
_known_features: dict[tuple[object, ...], str | None] = {}


@cache
def _compiled(pattern: bytes) -> re.Pattern[bytes]:
    return re.compile(pattern, re.DOTALL)


@cache
def _patterns_of(features: tuple[str, ...]) -> list[bytes]:
    """Those that begin alike are joined, since each pattern takes a pass over the code."""
    patterns = sorted({pattern for feature in features for pattern in _PATTERNS[feature]})
    groups = groupby(patterns, key=lambda pattern: pattern[:_FIRST_BYTE])
    return [b"%s(?:%s)" % (first, b"|".join(p[_FIRST_BYTE:] for p in own)) for first, own in groups]


def _feature(code: bytes, instruction: Decoded) -> str | None:
    mnemonic, escape = instruction.mnemonic.rpartition(" ")[2], code.lstrip(_PREFIXES)[:1]
    if escape == b"\x62":
        return "AVX-512"
    if escape not in (b"\x0f", b"\xc4", b"\xc5"):
        return None
    if mnemonic in _MNEMONICS:
        return _MNEMONICS[mnemonic]
    key = (mnemonic, *_VECTOR_WIDTH.findall(instruction.operands), "[" in instruction.operands)
    if key not in _known_features:
        detailed = disassembler("x86_64", with_details=True).disasm(code, 0, 1)
        groups = {one.group_name(group) for one in detailed for group in one.groups}
        found = next((feature for group, feature in _GROUPS.items() if group in groups), None)
        if escape != b"\x0f" and found in (None, "AES", "PCLMUL"):
            found = "FMA" if mnemonic.startswith(("vfm", "vfnm")) else "AVX"
        elif not found and code.lstrip(_PREFIXES)[1:2] in (b"\x38", b"\x3a"):
            found = "SSE4.1"
        _known_features[key] = found
    return _known_features[key]


def _targets(pattern: re.Pattern[bytes], code: bytes, origin: int) -> dict[int, int]:
    """Where the displacements that a pattern captures lead, each with the place of its last use."""
    unpack = _DISPLACEMENT.unpack
    return {
        (end := origin + match.end(1)) + unpack(match[1])[0]: end - 5
        for match in pattern.finditer(code)
    }


def _search(patterns: Iterable[bytes], code: bytes) -> Iterator[int]:
    return (m.start() for pattern in patterns for m in _compiled(pattern).finditer(code))


class X86Bytes(Architecture):
    def decode(self, address: int) -> list[Decoded]:
        code = self.program.read(address, _BATCH)
        found = list(map(Decoded._make, disassembler(self.name).disasm_lite(code, address)))
        if not found and re.match(_PATTERNS["AVX-512"][0], code):
            return [Decoded(address, 6, "ud2", "(an EVEX instruction that is newer than capstone)")]
        return found

    def feature_of(self, instruction: Decoded) -> str | None:
        if instruction.mnemonic in _COMMONEST:
            return None
        found = _feature(self.program.read(instruction.address, instruction.size), instruction)
        return found if found in self.lacking else None

    def is_superseded(self, instruction: Decoded, feature: str) -> bool:
        """With AVX, compilers give every SSE instruction its VEX form."""
        is_sse = "xmm" in instruction.operands and instruction.mnemonic[0] != "v"
        return is_sse and (feature == "AVX-512" or _PATTERNS[feature] is _VEX)

    def slot_of_stub(self, address: int) -> int | None:
        match = _STUB.match(self.program.read(address, _LONGEST))
        return match and address + match.end() + _DISPLACEMENT.unpack(match[1])[0]

    def may_call(self, code: bytes, start: int) -> dict[int, int]:
        jumps = _targets(_JUMP, code, start)
        # A short jump can only leave from near either end.
        for first, last in {(0, 130), (max(len(code) - 130, 0), len(code))}:
            for match in _SHORT_JUMP.finditer(code, first, last):
                jumps[start + match.end(1) + (match[1][0] ^ 0x80) - 0x80] = start + match.start()
        inside = range(start, start + len(code))
        return {to: at for to, at in jumps.items() if to not in inside} | _targets(
            _CALL, code, start
        )

    def may_call_slots(self, code: bytes, start: int) -> Iterable[int]:
        return _targets(_SLOT_CALL, code, start)

    def may_refer(self, target: int, part: range, is_slot: bool) -> Iterator[int]:
        openers = b"\x05\x0d\x15\x1d\x25\x2d\x35\x3d" if is_slot else b"\xe8\xe9"
        at = part.start + 1
        while at + 4 <= part.stop:
            # The displacement falls as `at` rises, and keeps its upper half for one block.
            upper, lower = divmod(target - at - 4, BLOCK)
            code = self.program.read(at - 1, min(lower + 5, part.stop - at + 1))
            find, needle, found = code.find, (upper % BLOCK).to_bytes(2, "little"), 2
            while (found := find(needle, found + 1)) > 0:
                is_match = (
                    code[found - 2] == (lower - found + 3) % 256 and code[found - 3] in openers
                )
                if is_match and code[found - 1] == lower - found + 3 >> 8:
                    yield at + found - 4
            at += lower + 1

    def may_lack(self, code: bytes, features: tuple[str, ...]) -> Iterator[int]:
        return _search(_patterns_of(features), code)

    def may_set_mode(self, code: bytes) -> Iterator[int]:
        return _search(_SETS_MODE, code)

    def may_test_processor(self, code: bytes) -> Iterator[int]:
        return positions(code, b"\x0f\xa2")

    def instruction_around(self, address: int) -> Decoded | None:
        start = max(address - _RUN_UP, self.program.function_around(address).start)
        while start <= address:
            code = self.program.read(start, address - start + _LONGEST)
            for at, size, mnemonic, operands in disassembler(self.name).disasm_lite(code, start):
                start = at + size
                if start > address:
                    return Decoded(at, size, mnemonic, operands)
            if start == address and (found := self.decode(address)):
                return found[0]
            start += 1
        return None
