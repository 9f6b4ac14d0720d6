"""A symbol as some tool printed it, and what its spelling tells."""

import re
from collections.abc import Iterator
from functools import cached_property

from symscope.binary.names import readable
from symscope.components.catalogue import Component, component_of
from symscope.components.system_packages import package_of_symbol
from symscope.platforms import data

_MSVC = re.compile(r'"(?P<shown>.*?)" \((?P<raw>\S+?)\)')
_TAIL = re.compile(r"@@?[A-Z][A-Z_]*[\d._a-z]*$|, version \S+$| referenced in function .*| \(.*")
_IMPORT = re.compile(r"^(__imp_|__declspec\(dllimport\) )")
_SPECIAL = re.compile(r"^(vtable|typeinfo name|typeinfo|VTT|non-virtual thunk) (for|to) ")
_OLD_STRING = re.compile(r"std::(string\b|basic_string<)")
_NEW_STRING = re.compile(r"__cxx11|abi:cxx11")
# Reserved names of the runtimes, and what their absence means.
_RUNTIMES = {
    r"(__gxx_personality|__cxa_|__cxxabiv1|operator (new|delete)|std::)": (
        "it is the C++ runtime's: link with c++ and not cc, against a runtime at least as new as "
        "the compiler's"
    ),
    r"(GOMP_|omp_|__kmpc_)": "it is the OpenMP runtime's: pass -fopenmp to the link too",
    r"_gfortran_": "it is libgfortran's: link with -lgfortran",
    r"__atomic_": "this processor needs libatomic for it: link with -latomic",
    r"__(a|t|ub|m)san_": "it is a sanitizer's: pass the same -fsanitize to the link, or preload it",
    r"__isoc23_": "it needs glibc 2.38 or later",
    r"__\w+_chk$": "it is glibc's, which musl lacks",
    r"_?Py[A-Z_]": (
        "it is of Python's C API: a module must be built for the Python that imports it, and "
        "only a program links libpython"
    ),
}


class Name:
    def __init__(self, printed: str) -> None:
        both = _MSVC.match(printed)
        self.printed = both["raw"] if both else _TAIL.sub("", printed).strip("'\"`")
        self.is_imported = bool(_IMPORT.match(self.printed))
        self.raw = _IMPORT.sub("", self.printed)
        self._shown = _IMPORT.sub("", both["shown"]) if both else None

    @cached_property
    def readable(self) -> str:
        return self._shown or readable(self.raw[:2000])

    @cached_property
    def qualified(self) -> str:
        """The name without its return type, parameters and template arguments."""
        name = _SPECIAL.sub("", self.readable.replace("(anonymous namespace)", "{anonymous}"))
        while (shorter := re.sub(r"<[^<>]*>|\[abi:\w+\]", "", name)) != name:
            name = shorter
        head = name.partition("(")[0].strip()
        return (head if "operator " in head else head.rpartition(" ")[2].lstrip("*&")) or name

    @property
    def for_lookup(self) -> bytes:
        """A mangled stand-in that the catalogue gives to the same library as the symbol."""
        parts = self.qualified.encode().split(b"::")
        if len(parts) == 1:
            return parts[0]
        return b"_ZN%bE" % b"".join(b"%d%b" % (len(part), part) for part in parts)

    @property
    def string_abi(self) -> str | None:
        """Which of libstdc++'s two `std::string`s it is about, if it is some library's function."""
        if self.qualified.startswith("std::") or self.raw.startswith("?") or self._shown:
            return None
        if _NEW_STRING.search(self.readable):
            return "new"
        is_gnu = "__cdecl" not in self.readable and "class std::" not in self.readable
        return "old" if is_gnu and _OLD_STRING.search(self.readable) else None

    @property
    def spellings(self) -> tuple[str, ...]:
        """The name with and without the underscore that Mach-O puts before a C name."""
        return tuple(dict.fromkeys((self.qualified, self.qualified.removeprefix("_"))))

    @cached_property
    def library(self) -> Component | None:
        found = (component_of(name) for name in (self.for_lookup, self.for_lookup[1:]))
        own = next(found)
        own = own if own.is_listed or not self.raw.startswith("_") else next(found)
        return own if own.is_listed else None

    def lessons(self) -> Iterator[str]:
        if self.readable != self.raw and not self._shown:
            yield f"the symbol is {self.readable[:300]}"
        if self.is_imported:
            yield "it is declared dllimport, so only a DLL's import library can supply it"
        if self.readable.startswith(("vtable for", "typeinfo for")):
            yield "a class has these where its first virtual function is defined, and RTTI is on"
        for start, lesson in _RUNTIMES.items():
            if any(re.match(start, spelling) for spelling in self.spellings):
                yield lesson
                return
        if self.library:
            yield f"it belongs to {self.library.name}"
        elif self.raw.encode() in data.symbol_list("libm"):
            yield "it belongs to the maths library: -lm"
        elif owner := package_of_symbol(self.qualified):
            yield f"it belongs to {owner}"
