"""Telling which program a command runs, and reading its words in that program's dialect."""

import os
import re
import sys
from collections.abc import Sequence
from pathlib import Path, PureWindowsPath

from symscope.binary import elf, macho
from symscope.binary.coff.object import is_object as is_coff
from symscope.binary.model import Format
from symscope.linker.command import Command, Linker
from symscope.linker.dialects import apple, driver, gnu, microsoft
from symscope.linker.dialects.words import expand
from symscope.platforms.machine import platforms_of_tag

_LAUNCHERS = frozenset(
    "ccache sccache distcc icecc buildcache env time nice xcrun wine wine64".split()
)
_MOST_LAUNCHERS = 200  # with the variables that they set
_VERSION = r"(-[\d.]+|-posix|-win32)*"
_DRIVER = re.compile(
    rf"(.*-)?(gcc|g\+\+|cc|c\+\+|clang|clang\+\+|gfortran|flang(-new)?|i[cf]x|icp[xc]|icc|ifort"
    rf"|nvcc|hipcc|mpi(cc|cxx|c\+\+|f90|fort)){_VERSION}"
)
_LINKERS = {
    rf"ld64\.lld{_VERSION}": Linker.LLD_MACHO,
    rf"(.*-)?ld\.lld{_VERSION}|(ld\.)?mold": Linker.LLD,
    rf"lld-link{_VERSION}": Linker.LLD_COFF,
    r"x?i?link": Linker.MSVC,
    r"ld64|ld-classic|ld-prime|.*-darwin[\d.]*-ld": Linker.APPLE,
    r"(.*-)?(ld(\.bfd|\.gold)?|gold)": Linker.GNU,
}
_FLAVOURS = {"gnu": "ld.lld", "darwin": "ld64.lld", "link": "lld-link"}


def parse(words: Sequence[str], folder: Path) -> Command | None:
    """Read a command in its program's dialect. None if the command doesn't link."""
    if any("\0" in word for word in words):
        return None  # no program can be given one
    words = _without_launchers(words)
    if not words:
        return None
    program, rest = _name_of(words[0]), words[1:]
    if program.startswith("lld") and rest[:1] == ["-flavor"] and len(rest) > 1:
        program, rest = _FLAVOURS.get(rest[1], program), rest[2:]
    if re.fullmatch(rf"cl|clang-cl{_VERSION}|icx-cl", program) or "--driver-mode=cl" in rest:
        return _from_driver(driver.read_cl(expand(rest, folder, is_windows=True)), folder)
    if _DRIVER.fullmatch(program):
        return _from_driver(driver.read(program, expand(rest, folder, "\\" in words[0])), folder)
    linker = next((v for pattern, v in _LINKERS.items() if re.fullmatch(pattern, program)), None)
    if linker is None or (linker.is_microsoft and rest[:1] and rest[0].lower()[1:] == "lib"):
        return None
    if program == "ld" and ("-arch" in rest or _format_of(rest, folder) is Format.MACHO):
        linker = Linker.APPLE
    prefix = re.match(r"(\w+(?:-\w+)+)-ld", program)
    command = Command(folder, linker, triplet=prefix[1] if prefix else None)
    # The linkers that are named by their target are built from ld64's public source.
    command.is_classic = linker is Linker.APPLE and program not in ("ld", "ld-prime")
    return _read(command, rest)


def _name_of(program: str) -> str:
    return PureWindowsPath(program).name.lower().removesuffix(".exe")


def _without_launchers(words: Sequence[str]) -> list[str]:
    rest = list(words)
    for _ in range(_MOST_LAUNCHERS):
        if not rest:
            break
        name = _name_of(rest[0])
        is_wrapper = name == "cmake" or "symscope" in name or rest[1:3] == ["-m", "symscope"]
        if is_wrapper and "--" in rest:  # such as `cmake -E vs_link_dll … --`
            rest = rest[rest.index("--") + 1 :]
        elif (name == "cmake" and rest[1:3] == ["-E", "env"]) or (
            name == "xcrun" and rest[1:2] in (["-sdk"], ["--sdk"])
        ):
            rest = rest[3:]
        elif name in _LAUNCHERS or name == "zig" or re.match(r"\w+=", rest[0]):
            rest = rest[1:]
        else:
            break
    return rest


def _from_driver(call: driver.DriverCall, folder: Path) -> Command | None:
    if call.only_compiles:
        return None
    triplet, words = call.triplet or "", call.linker_words
    is_lld = bool(re.search("lld|mold", call.linker_name))
    found = None if triplet else _format_of(words, folder)
    is_apple = found is Format.MACHO or re.search("apple|darwin|macos", triplet)
    if is_apple or (not triplet and not found and (call.looks_apple or sys.platform == "darwin")):
        linker = Linker.LLD_MACHO if is_lld else Linker.APPLE
        words = ["-dylib" if word == "-shared" else word for word in words]
    elif triplet.endswith(("msvc", "windows")) or (
        found is Format.PE and any(map(_is_msvc_option, words))
    ):
        linker = Linker.LLD_COFF if is_lld else Linker.MSVC
        words = _as_microsoft(words)
    else:
        linker = Linker.LLD if is_lld else Linker.GNU
    platforms = platforms_of_tag(f"linux_{triplet.partition('-')[0]}")
    command = Command(folder, linker, triplet=call.triplet, sysroot=call.sysroot)
    command.runtimes, command.uncompiled = call.runtimes, call.uncompiled
    command.exports_all = call.exports_all
    command.os = "macOS" if "macos" in triplet else None
    _read(command, words)
    command.arch = command.arch or (platforms[0].arch if platforms else None)
    return command


def _is_msvc_option(word: str) -> bool:
    return bool(
        re.match(r"[/-](machine|implib|subsystem|pdb|libpath|defaultlib):", word, re.IGNORECASE)
    )


def _as_microsoft(words: list[str]) -> list[str]:
    """What clang, called like gcc, tells link.exe."""
    prefixes = {"-o": "/out:", "-L": "/libpath:", "-l": ""}
    found, stream = [], iter(words)
    for word in stream:
        if word[:2] in prefixes and ":" not in word[:12].replace(":/", "").replace(":\\", ""):
            value = word[2:] or next(stream, "")
            needs_suffix = word[:2] == "-l" and not value.lower().endswith(".lib")
            found.append(prefixes[word[:2]] + value + ".lib" * needs_suffix)
        else:
            found.append("/dll" if word == "-shared" else word)
    return found


def _read(command: Command, words: Sequence[str]) -> Command:
    linker = command.linker
    dialect = apple if linker.is_apple else microsoft if linker.is_microsoft else gnu
    dialect.read(expand(words, command.folder, linker.is_microsoft), command)
    return command


def _format_of(words: Sequence[str], folder: Path) -> Format | None:
    """The format of a command's objects, which tells what program `cc` or `ld` is."""
    for path in (folder / word for word in words if word.endswith((".o", ".obj"))):
        if os.path.isfile(path):
            with path.open("rb") as stream:
                head = stream.read(20)
            kinds = {Format.ELF: elf.recognises, Format.MACHO: macho.recognises, Format.PE: is_coff}
            if found := next((kind for kind, fits in kinds.items() if fits(head)), None):
                return found
    return None
