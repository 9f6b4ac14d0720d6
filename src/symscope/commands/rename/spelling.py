"""What a platform and a compiler add to the name that the programmer wrote."""

import re
from enum import Enum
from typing import NamedTuple


class Decoration(Enum):
    """What comes before a C name."""

    NONE = b""
    UNDERSCORE = b"_"  # Mach-O
    X86_WINDOWS = b"_@"  # `_name`, `_name@8` and `@name@8`


# Cells that hold another symbol's address, and so must follow its name.
_POINTER = re.compile(rb"(?:__imp_|\.refptr\.|DW\.ref\.)*")
# A thread-local variable is only these where TLS is emulated, as in MinGW's GCC.
_COMPANION = re.compile(rb"(?:__emutls_[vt]\.|__odr_asan(?:_gen_|\.))?")
_IDENTIFIER = re.compile(rb"[A-Za-z_]\w*")


class Spelling(NamedTuple):
    pointer: bytes
    lead: bytes
    core: bytes
    tail: bytes  # a symbol version, or the size of the arguments

    def with_core(self, core: bytes) -> bytes:
        return self.pointer + self.lead + core + self.tail


def spelling_of(name: bytes, decoration: Decoration) -> Spelling:
    start = _end_of(_POINTER, name, 0)
    is_decorated = start < len(name) and name[start] in decoration.value
    end = _end_of(_COMPANION, name, start + is_decorated)
    core, at, tail = (name[end:], b"", b"") if b"?" in name else name[end:].partition(b"@")
    return Spelling(name[:start], name[start:end], core, at + tail)


def _end_of(pattern: re.Pattern[bytes], name: bytes, start: int) -> int:
    found = pattern.match(name, start)
    return found.end() if found else start


def is_mangled(core: bytes) -> bool:
    """Whether a name is C++'s. MSVC's `_TI1?AVError@@` counts, with a type in its middle."""
    return core.startswith(b"_Z") or b"?" in core


def is_identifier(core: bytes) -> bool:
    return bool(_IDENTIFIER.fullmatch(core))
