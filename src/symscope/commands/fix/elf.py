"""Edits to an ELF file. All but a longer run path change a few bytes in place."""

import shutil
import struct
import subprocess
import sysconfig
import tempfile
from pathlib import Path

from symscope.binary.elf import constants as c
from symscope.binary.elf.dynamic import Dynamic
from symscope.binary.elf.header import ElfFile
from symscope.binary.elf.symbols import SymbolColumns
from symscope.binary.source import Source
from symscope.findings.edits import Edit, UnsafeEdit

PT_NULL, PT_NOTE, PF_R = 0, 4, 4
# GCC builds a trampoline on the stack for a nested function. Either the constants that it is
# built from are in the file, or the name of the function that makes it visible to the processor.
_TRAMPOLINE_SIGNS = {
    c.EM_X86_64: (b"\x49\xba", b"\x49\xff\xe3\x90"),
    c.EM_AARCH64: (b"\x20\x02\x1f\xd6", b"\x91\x00\x00\x58"),
    c.EM_RISCV: (b"__riscv_flush_icache",),
    c.EM_PPC64: (b"__trampoline_setup",),
}


def apply(content: bytes, edit: Edit, is_musl: bool) -> tuple[bytes, list[str]]:
    """The new content, and what was done besides rebinding."""
    file, data, changes = ElfFile(Source(content)), bytearray(content), []
    table = file.segment(c.PT_DYNAMIC)
    if table is None:
        raise UnsafeEdit("it has no dynamic table")
    dynamic = Dynamic(file, table)
    if is_musl and edit.pin - edit.hide:
        raise UnsafeEdit("musl cannot bind a name to its own definition while others import it")
    if edit.hide or edit.pin:
        _bind_locally(data, dynamic, edit, is_musl)
    if is_musl and edit.hide:
        changes.append("musl needs local binding, so this file can no longer be linked against")
    if edit.clear_stack:
        _clear_stack(data, file)
        changes.append("no longer asks for an executable stack")
    if edit.reach:
        entries = sorted({f"$ORIGIN/{folder}".removesuffix("/.") for _, folder in edit.reach})
        changes += [f"added the run path {entry}" for entry in entries]
        return _with_run_paths(data, dynamic, entries), changes
    return bytes(data), changes


def _bind_locally(data: bytearray, dynamic: Dynamic, edit: Edit, is_musl: bool) -> None:
    file = dynamic.file
    offset = dynamic.offset(c.DT_SYMTAB, "the symbol table")
    table = SymbolColumns(file, offset, dynamic.hashed_symbols().stop, dynamic.strings)
    size, info_at = (24, 4) if file.is_64 else (16, 12)
    for index, name in enumerate(table.names):
        if table.sections[index] == c.SHN_UNDEF or not (name in edit.hide or name in edit.pin):
            continue
        at = offset + index * size + info_at
        binding, kind = divmod(data[at], 16)
        if is_musl:  # it ignores visibility
            binding = c.STB_LOCAL
        elif binding == c.STB_GNU_UNIQUE:  # one of those is shared whatever the scope
            binding = c.STB_GLOBAL
        data[at] = binding << 4 | kind
        data[at + 1] = data[at + 1] & ~3 | (c.STV_HIDDEN if name in edit.hide else c.STV_PROTECTED)


def _clear_stack(data: bytearray, file: ElfFile) -> None:
    signs = _TRAMPOLINE_SIGNS.get(file.machine)
    if signs is None:
        raise UnsafeEdit("code that runs on the stack cannot be recognised for this processor")
    if all(sign in data for sign in signs):
        raise UnsafeEdit("it seems to run code on the stack, as GCC's nested functions do")
    start = file.source.integer(file.word, 24 + file.word_size, "the ELF header")
    size, flags_at = (56, 4) if file.is_64 else (32, 24)
    kinds = [segment.type for segment in file.segments]
    # Without a header for the stack, one that loading does without makes room.
    kind = next((k for k in (c.PT_GNU_STACK, PT_NULL, PT_NOTE) if k in kinds), None)
    if kind is None:
        raise UnsafeEdit("it has no program header to spare for the stack")
    at = start + size * max(index for index, other in enumerate(kinds) if other == kind)
    if kind != c.PT_GNU_STACK:
        data[at : at + size] = bytes(size)
    struct.pack_into(f"{file.source.order}I", data, at, c.PT_GNU_STACK)
    struct.pack_into(f"{file.source.order}I", data, at + flags_at, PF_R | c.PF_W)


def _with_run_paths(data: bytearray, dynamic: Dynamic, entries: list[str]) -> bytes:
    program = shutil.which("patchelf", path=sysconfig.get_path("scripts")) or shutil.which(
        "patchelf"
    )
    if program is None:
        raise UnsafeEdit("a longer run path takes patchelf: pip install 'symscope[patchelf]'")
    has_runpath = c.DT_RUNPATH in dynamic.values
    old = dynamic.string_value(c.DT_RUNPATH if has_runpath else c.DT_RPATH)
    value = ":".join(dict.fromkeys([*(old.split(":") if old else ()), *entries]))
    # A new DT_RUNPATH would cut the file off from the run paths that it inherits.
    flags = [] if has_runpath else ["--force-rpath"]
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "binary")
        path.write_bytes(data)
        command = [program, *flags, "--set-rpath", value, str(path)]
        done = subprocess.run(command, capture_output=True, text=True, errors="replace")
        if done.returncode:
            raise UnsafeEdit(f"patchelf failed: {done.stderr.strip()}")
        return path.read_bytes()
