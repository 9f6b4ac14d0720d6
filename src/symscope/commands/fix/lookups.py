"""The names that a wheel may look up while it runs: with ctypes, cffi or `dlsym`.

No symbol table records these. So every name that the wheel spells out counts, and so does every
name that one of its computed lookups could produce.
"""

import posixpath
import re
from bisect import bisect_left
from collections.abc import Iterator
from pathlib import Path

from symscope.binary.linkable import STATIC_SUFFIXES
from symscope.binary.read import SNIFF_LENGTH, looks_native
from symscope.binary.read_contents import read_contents
from symscope.binary.source import MalformedBinary
from symscope.commands.fix.handles import ComputedLookup, computed_lookups
from symscope.components.catalogue import is_standard
from symscope.inputs.install.files import READ_ERRORS, WheelMember
from symscope.inputs.install.wheel import UnreadableWheel, Wheel

_WORD = re.compile(rb"\w+")
_C_STRING_END = re.compile(rb"(?<!\w)\w++(?=\0)")
_DLSYM = frozenset((b"dlsym", b"dlvsym", b"GetProcAddress", b"g_module_symbol", b"lt_dlsym"))
# Modules of Cython, mypyc and Nuitka, and C that drives ctypes or cffi.
_RUNS_PYTHON = (b"cython_runtime", b"mypyc", b"nuitka", b"ctypes", b"cffi")
_PYTHON_ARCHIVES = (".zip", ".egg", ".pyz", ".whl")
# Headers are for compilers, unless the wheel has one of these.
_HEADERS, _HEADER_READERS = (".h", ".hh", ".hpp"), (b"cffi", b"cdef", b"cppyy", b"pycparser")
# The fixed start of a name that is built: "z_", "z_%s", f"z_{x}" or "z" + x. Then its fixed end.
_START = re.compile(rb"""["'\0](_*[A-Za-z]\w++)(?:(?<=_)["'\0]|%[sd(]|\{|["']\s*\+)""")
_END = re.compile(rb"""(?:%s|\}|\+\s*["'])(_[A-Za-z]\w*+)["'\0]""")


class Lookups:
    def __init__(self, path: Path) -> None:
        self._words: set[bytes] = set()
        self._in_headers: set[bytes] = set()
        self._starts: set[bytes] = set()
        self._ends: set[bytes] = set()
        self._c_strings: list[bytes] = []  # reversed, since a linker shares the ends of strings
        self._sources: dict[str, bytes] = {}
        self._compiled: dict[str, bytes] = {}  # Python without its source
        self._binaries: list[str] = []
        self._calls_dlsym = False
        self.computed: list[ComputedLookup] = []
        wheel = Wheel.at(path)
        with wheel.archive as archive:
            for name, member in wheel.members.items():
                try:
                    self._read(wheel, name, WheelMember(archive, "", member))
                except READ_ERRORS as error:
                    raise UnreadableWheel(path, f"{name} is damaged ({error})") from error
        self.computed += computed_lookups(self._sources, self._compiled, self._binaries)
        if not self._words.isdisjoint(_HEADER_READERS):
            self._words |= self._in_headers
        self._c_strings.sort()
        self._prefixes, self._suffixes = tuple(self._starts), tuple(self._ends)
        # Compiled Python stores names with no separator, or with one that may be a letter.
        runs = {run for content in self._compiled.values() for run in _WORD.findall(content)}
        self._compiled_text = b" ".join(runs)

    def spells(self, name: bytes) -> bool:
        """Whether the wheel holds the name, or the fixed part of a name that is built like it."""
        return (
            self._words.issuperset(_WORD.findall(name))
            or name.startswith(self._prefixes)
            or name.endswith(self._suffixes)
            or (self._calls_dlsym and self._ends_a_c_string(name))
            or name in self._compiled_text
        )

    def that_may_compute(self, name: bytes) -> Iterator[ComputedLookup]:
        """Names of the C++ standard library are too intricate to be built from nothing."""
        for lookup in self.computed:
            if name.startswith(lookup.prefix) and (lookup.prefix or not is_standard(name)):
                yield lookup

    def _ends_a_c_string(self, name: bytes) -> bool:
        at = bisect_left(self._c_strings, name[::-1])
        return any(string.startswith(name[::-1]) for string in self._c_strings[at : at + 1])

    def _read(self, wheel: Wheel, name: str, file: WheelMember) -> None:
        if ".dist-info/" in name or name.endswith(STATIC_SUFFIXES) or _has_source(wheel, name):
            return
        if looks_native(file.read(SNIFF_LENGTH)) and self._read_binary(name, file):
            return
        with file.mapped() as content:
            words = self._in_headers if name.endswith(_HEADERS) else self._words
            words.update(word[0] for word in _WORD.finditer(content))
            if name.endswith((".py", ".pyw")) or re.match(rb"#!.*python", content[:200]):
                self._sources[name] = content[:]
                self._add_templates(content[:])
            elif name.endswith(".pyc"):
                self._compiled[name] = content[:]
            elif name.endswith(_PYTHON_ARCHIVES) and content.find(b".py") >= 0:
                self.computed.append(ComputedLookup(name))

    def _read_binary(self, name: str, file: WheelMember) -> bool:
        """False if it only begins like one."""
        try:
            with file.mapped() as content:
                contents = read_contents(content)
        except MalformedBinary:
            return False
        data = b"\0".join([b"", *contents.data])
        self._binaries.append(posixpath.basename(name))
        self._c_strings += (string[::-1] for string in set(_C_STRING_END.findall(data)))
        if not _DLSYM.isdisjoint(contents.imported):
            self._calls_dlsym = True
            self._add_templates(data)
        if any(mark in data for mark in _RUNS_PYTHON):
            self._compiled[name] = data
        return bool(contents.defined or contents.imported)

    def _add_templates(self, content: bytes) -> None:
        self._starts.update(_START.findall(content))
        self._ends.update(_END.findall(content))


def _has_source(wheel: Wheel, name: str) -> bool:
    """Python ignores a file in __pycache__ whose source is gone."""
    return name.endswith(".pyc") and ("__pycache__/" in name or name[:-1] in wheel.members)
