"""Compiler drivers: what they pass on to the linker, and what they add."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field

from symscope.linker.dialects import apple

_SOURCE = re.compile(r".*\.(c|cc|cpp|cxx|c\+\+|m|mm|s|S|f|f90|F90|cu)$")
# The driver's own options with a value, none of which concerns the linker.
_OWN_WITH_VALUE = frozenset(
    """x I D U B include isystem iquote idirafter iframework imacros MF MT MQ Xclang Xassembler
    Xpreprocessor mllvm specs gcc-toolchain resource-dir ccbin Xcompiler gencode param""".split()
)
_PASSED_WITH_VALUE = frozenset("o L l T u e z F arch".split())
_PASSED = re.compile(
    r"-([LlTF].+|shared|r|pie|no-pie|bundle|all_load|ObjC|dead_strip|(weak|hidden|needed|reexport)-l.+)$"
)
_APPLE_ONLY = frozenset(
    "-dynamiclib -bundle -framework -install_name -arch -undefined -force_load -all_load".split()
)


@dataclass
class DriverCall:
    linker_words: list[str] = field(default_factory=list)
    triplet: str | None = None
    sysroot: str | None = None
    linker_name: str = ""
    looks_apple: bool = False
    runtimes: set[str] = field(default_factory=set)
    uncompiled: list[str] = field(default_factory=list)
    only_compiles: bool = False
    exports_all: bool = False


def read(program: str, words: Iterable[str]) -> DriverCall:
    call = DriverCall(runtimes={"c"})
    if prefix := re.match(r"(\w+(?:-[\w.]+)+?)-(?:gcc|g\+\+|c\+\+|cc|clang|gfortran)", program):
        call.triplet = prefix[1]
    if "++" in program or program.startswith(("icpx", "icpc", "nvcc", "hipcc", "mpicxx")):
        call.runtimes.add("c++")
    if re.search("fortran|flang|ifx|ifort|mpif", program):
        call.runtimes.add("fortran")
    if program.startswith(("nvcc", "hipcc", "mpi")):
        call.runtimes.add("mpi" if program.startswith("mpi") else "gpu")
    stream, passed = iter(words), call.linker_words
    is_bare = False
    for word in stream:
        option, _, joined = word.lstrip("-").partition("=")
        call.looks_apple |= word in _APPLE_ONLY or option == "mmacosx-version-min"
        if not word.startswith("-"):
            (call.uncompiled if _SOURCE.match(word) else passed).append(word)
        elif word.startswith("-Wl,"):
            passed += word[4:].split(",")
        elif option in ("Xlinker", "for-linker"):
            passed.append(joined or next(stream, ""))
        elif option == "target":
            call.triplet = joined or next(stream, "")
        elif option in ("sysroot", "isysroot"):
            call.sysroot = joined or next(stream, "")
        elif option in ("fuse-ld", "ld-path"):
            call.linker_name = joined
        elif option in ("nostdlib", "nodefaultlibs"):
            is_bare = True
        elif option in ("fopenmp", "qopenmp", "fiopenmp"):
            call.runtimes.add("openmp")
        elif option in ("c", "S", "E"):
            call.only_compiles = True
        elif option in ("dynamiclib", "mdll"):
            passed.append("-shared")
        elif option == "rdynamic":
            call.exports_all = True
        elif option in ("static", "static-pie"):
            passed.insert(0, "-static")
        elif option in _OWN_WITH_VALUE and not joined:
            next(stream, "")
        elif word[1:] in _PASSED_WITH_VALUE or word[1:] in apple.VALUE_COUNTS:
            passed += [word, *(next(stream, "") for _ in range(apple.VALUE_COUNTS.get(option, 1)))]
        elif _PASSED.match(word):
            passed.append(word)
    if is_bare:
        call.runtimes.clear()
    return call


def read_cl(words: Iterable[str]) -> DriverCall:
    """Read a call of cl or clang-cl, whose linker options follow `/link`."""
    call = DriverCall(triplet="windows-msvc")
    stream = iter(words)
    for word in stream:
        option = word[1:] if word[:1] in "/-" else ""
        if option == "link":
            call.linker_words += stream
        elif option in ("LD", "LDd"):
            call.linker_words.append("/dll")
        elif option.startswith("Fe"):
            call.linker_words.append(f"/out:{option[2:].lstrip(':')}")
        elif option.startswith("fuse-ld="):
            call.linker_name = option
        elif option == "c":
            call.only_compiles = True
        elif _SOURCE.match(word):
            call.uncompiled.append(word)
        elif word.lower().endswith((".obj", ".o", ".lib", ".a", ".def")) and not option.startswith(
            "F"
        ):
            call.linker_words.append(word)
    return call
