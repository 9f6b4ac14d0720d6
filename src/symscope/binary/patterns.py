"""Matching a SYMBOL as users write it: raw, demangled, or a glob of either."""

import re
from collections.abc import Iterable
from fnmatch import translate

from symscope.binary.model import Image, text
from symscope.binary.names import is_cxx, readable, scopes

# Words of a demangled name that the mangled one abbreviates or leaves out.
_UNSPELT = re.compile(
    r"^(std|operator|basic_\w+|allocator|string|[io]+stream|char_traits|const|unsigned|void|int|bool"
    r"|char|long|short|float|double|vtable|typeinfo|name|for|guard|variable|new|delete|public|private"
    r"|protected|virtual|static|class|struct|enum|anonymous|namespace|non|thunk|to|__\w+)$"
)


class SymbolPattern:
    def __init__(self, pattern: str) -> None:
        self._pattern = pattern
        self._glob = re.compile(translate(pattern)).match
        # A few raw words rule out nearly every name, at a fraction of the cost of demangling it.
        head = re.split(r"[(<\[]", pattern)[0]
        words = re.findall(r"\w+", head)
        self._words = [word.encode() for word in words if not _UNSPELT.match(word)]
        self._needs_demangling = bool(re.search(r"[(<~ ]|::|operator", pattern))

    def select(self, image: Image, names: Iterable[bytes]) -> list[bytes]:
        for word in self._words:
            names = [name for name in names if word in name or word[1:] in name]
        return [name for name in names if self._matches(image, name)]

    def _matches(self, image: Image, name: bytes) -> bool:
        plain = image.plain_name(name)
        if self._fits(text(name)) or self._fits(text(plain)):
            return True
        if not is_cxx(plain):
            return False
        if self._fits(text(b"::".join(scopes(plain)))):
            return True
        return self._needs_demangling and self._fits_demangled(readable(text(plain)))

    def _fits_demangled(self, shown: str) -> bool:
        # Spacing differs among demanglers, and MSVC's names begin with access and return type.
        squeezed, wanted = shown.replace(" ", ""), self._pattern.replace(" ", "")
        is_tail = "(" in wanted and shown.endswith(f" {self._pattern}")
        return (
            squeezed == wanted or is_tail or any(map(self._fits, (shown, shown.partition("(")[0])))
        )

    def _fits(self, name: str) -> bool:
        return name == self._pattern or self._glob(name) is not None
