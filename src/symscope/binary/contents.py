"""What is inside a binary, beyond what a loader reads: all its symbols, and its data."""

import re
from dataclasses import dataclass, field

from symscope.binary.source import Source

CARGO_SECTION = ".dep-v0"
_PRINTABLE = re.compile(rb"[ -~\t\n]{4,}")


@dataclass
class Contents:
    """Names are without Mach-O's underscore."""

    defined: set[bytes] = field(default_factory=set)  # hidden and local ones too, unless stripped
    imported: set[bytes] = field(default_factory=set)
    needs: set[str] = field(default_factory=set)  # libraries
    data: list[bytes] = field(default_factory=list)
    cargo_data: bytes = b""
    source_files: set[bytes] = field(default_factory=set)  # unless stripped; some lack their folder
    unread: set[str] = field(default_factory=set)  # parts that could not be read, in words

    def add_section(self, name: str, section: Source) -> None:
        data = section.read(0, section.size, name)
        if name == CARGO_SECTION:
            self.cargo_data = data
        else:
            self.data.append(data)

    def strings(self) -> bytes:
        """The runs of text in the data, joined by NUL."""
        return b"\0".join(b"\0".join(_PRINTABLE.findall(part)) for part in self.data)
