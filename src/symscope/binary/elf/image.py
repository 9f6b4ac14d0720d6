"""An ELF file as an `Image`."""

import re
from collections.abc import Callable
from functools import partial

from symscope.binary.elf import constants as c
from symscope.binary.elf.dynamic import Dynamic
from symscope.binary.elf.header import ElfFile, Section
from symscope.binary.elf.references import Relocations
from symscope.binary.elf.symbols import DynamicSymbols
from symscope.binary.elf.versions import Versions
from symscope.binary.model import NO_MACHINE, SMALLEST_PAGE, Format, Image, Kind, Need, text
from symscope.binary.source import MalformedBinary, Source

# glibc gives these an executable stack unless PT_GNU_STACK says otherwise.
_STACK_EXECUTABLE_BY_DEFAULT = {c.EM_386, c.EM_X86_64, c.EM_ARM, c.EM_S390}
_RISCV_FLOAT_ABIS = {0: "soft", 2: "single", 4: "double", 6: "quad"}
_RISCV_ARCH_ATTRIBUTE = re.compile(rb"\x05(rv(?:32|64)[a-z0-9_]+)\0")


def recognises(head: bytes) -> bool:
    return head.startswith(b"\x7fELF")


def read_images(source: Source) -> tuple[Image, ...]:
    file = ElfFile(source)
    image = partial(Image, Format.ELF, file.arch or f"machine {file.machine}")
    if file.machine == c.EM_NONE and file.type == c.ET_DYN:
        return (Image(Format.ELF, NO_MACHINE, Kind.LIBRARY),)
    if file.arch is None or file.type not in (c.ET_EXEC, c.ET_DYN):
        return (image(Kind.INERT),)
    sections = _sections_if_sound(file)
    # A debug companion keeps the program headers, but none of the code that they describe.
    code = [s for s in sections if s.flags & c.SHF_EXECINSTR]
    if code and all(s.type == c.SHT_NOBITS for s in code):
        return (image(Kind.INERT),)
    for segment in file.segments:
        if segment.type == c.PT_LOAD and segment.file_size:
            file.source.require(segment.offset, segment.file_size, "a loadable segment")
    host_code = partial(
        image, float_abi=_float_abi(file), instruction_set=_instruction_set(file, sections)
    )
    table = file.segment(c.PT_DYNAMIC)
    if table is None:
        if file.type == c.ET_DYN:
            raise MalformedBinary("a shared object without a dynamic table")
        return (host_code(Kind.EXECUTABLE),)
    if not table.file_size:
        return (image(Kind.INERT),)
    return (_with_dynamic_facts(host_code, Dynamic(file, table)),)


def _with_dynamic_facts(image: Callable[..., Image], dynamic: Dynamic) -> Image:
    file = dynamic.file
    versions = Versions(dynamic)
    relocations = Relocations(dynamic)
    symbols = DynamicSymbols(dynamic, versions, relocations.highest_symbol)
    needed = dynamic.needed()
    references, uses_own_static_tls = relocations.references(symbols, versions, needed)
    interpreter = _interpreter(file)
    is_marked_executable = file.type == c.ET_EXEC or dynamic.has_flag(c.DT_FLAGS_1, c.DF_1_PIE)
    # Old linkers don't flag a PIE. A library that can be run, like libc, has no DT_DEBUG.
    is_executable = is_marked_executable or bool(interpreter and c.DT_DEBUG in dynamic.values)
    rpath, runpath = dynamic.string_value(c.DT_RPATH), dynamic.string_value(c.DT_RUNPATH)
    stack, tls = file.segment(c.PT_GNU_STACK), file.segment(c.PT_TLS)
    return image(
        kind=Kind.EXECUTABLE if is_executable else Kind.LIBRARY,
        name=dynamic.string_value(c.DT_SONAME),
        needs=tuple(Need(name) for name in needed),
        rpaths=tuple(rpath.split(":")) if rpath else (),
        runpaths=None if runpath is None else tuple(runpath.split(":")) if runpath else (),
        exports=symbols.exports,
        data_sizes=symbols.data_sizes,
        references=references,
        symbol_names=symbols.table.names,
        relocated=relocations.packed_symbols(),
        versions=symbols.versions,
        defined_versions=tuple(versions.defined),
        version_needs=symbols.version_needs(),
        interpreter=interpreter,
        symbolic=c.DT_SYMBOLIC in dynamic.values or dynamic.has_flag(c.DT_FLAGS, c.DF_SYMBOLIC),
        binds_now=c.DT_BIND_NOW in dynamic.values
        or dynamic.has_flag(c.DT_FLAGS, c.DF_BIND_NOW)
        or dynamic.has_flag(c.DT_FLAGS_1, c.DF_1_NOW),
        skips_default_paths=dynamic.has_flag(c.DT_FLAGS_1, c.DF_1_NODEFLIB),
        refuses_dlopen=is_marked_executable or dynamic.has_flag(c.DT_FLAGS_1, c.DF_1_NOOPEN),
        executable_stack=bool(stack.flags & c.PF_X)
        if stack
        else file.machine in _STACK_EXECUTABLE_BY_DEFAULT,
        broken_alignment=_broken_alignment(file),
        tls_size=tls.memory_size if tls else 0,
        tls_alignment=tls.alignment if tls else 0,
        uses_own_static_tls=uses_own_static_tls,
    )


def _sections_if_sound(file: ElfFile) -> list[Section]:
    try:
        return file.sections()
    except MalformedBinary:
        return []  # loaders never read them, and some stripping tools cut them off


def _broken_alignment(file: ElfFile) -> int:
    """Every segment must also keep to the smallest page, whatever it asks for."""
    loads = [segment for segment in file.segments if segment.type == c.PT_LOAD]
    asked = ((s, size) for s in loads for size in (SMALLEST_PAGE, max(s.alignment, SMALLEST_PAGE)))
    return min((size for s, size in asked if (s.address - s.offset) % size), default=0)


def _interpreter(file: ElfFile) -> str | None:
    segment = file.segment(c.PT_INTERP)
    if segment is None or not segment.file_size:
        return None
    return text(file.source.string(segment.offset, "the interpreter's name"))


def _float_abi(file: ElfFile) -> str | None:
    if file.machine == c.EM_RISCV:
        return _RISCV_FLOAT_ABIS[file.flags & c.EF_RISCV_FLOAT_ABI]
    if file.machine == c.EM_ARM and file.flags & c.EF_ARM_ABI_FLOAT_SOFT:
        return "soft"
    return "hard" if file.machine == c.EM_ARM and file.flags & c.EF_ARM_ABI_FLOAT_HARD else None


def _instruction_set(file: ElfFile, sections: list[Section]) -> str | None:
    if file.machine != c.EM_RISCV:
        return None
    # The segment and the section share one type number, and either may be missing.
    places = [(s.offset, s.size) for s in sections if s.type == c.SHT_RISCV_ATTRIBUTES]
    places += [(s.offset, s.file_size) for s in file.segments if s.type == c.SHT_RISCV_ATTRIBUTES]
    for offset, size in places:
        if offset + size <= file.source.size:
            attributes = file.source.read(offset, size, "the RISC-V attributes")
            if match := _RISCV_ARCH_ATTRIBUTE.search(attributes):
                return text(match[1])
    return None
