"""Constants, under their names in the System V ABI and its processor supplements."""

from typing import NamedTuple

ET_REL, ET_EXEC, ET_DYN = 1, 2, 3

PT_LOAD, PT_DYNAMIC, PT_INTERP, PT_TLS = 1, 2, 3, 7
PT_NOTE, PT_GNU_EH_FRAME = 4, 0x6474E550
PT_GNU_STACK, PT_GNU_RELRO = 0x6474E551, 0x6474E552
PF_X, PF_W = 1, 2

SHT_SYMTAB, SHT_RELA, SHT_DYNAMIC, SHT_NOBITS, SHT_REL = 2, 4, 6, 8, 9
SHT_RISCV_ATTRIBUTES = 0x70000003
SHF_EXECINSTR = 4
SHN_UNDEF, SHN_ABS = 0, 0xFFF1

DT_NULL, DT_NEEDED, DT_PLTRELSZ, DT_HASH, DT_STRTAB, DT_SYMTAB = 0, 1, 2, 4, 5, 6
DT_RELA, DT_RELASZ, DT_STRSZ, DT_SONAME, DT_RPATH, DT_SYMBOLIC = 7, 8, 10, 14, 15, 16
DT_REL, DT_RELSZ, DT_PLTREL, DT_DEBUG, DT_JMPREL, DT_BIND_NOW = 17, 18, 20, 21, 23, 24
DT_INIT, DT_INIT_ARRAY, DT_INIT_ARRAYSZ = 12, 25, 27
DT_RUNPATH, DT_FLAGS = 29, 30
DT_GNU_HASH, DT_VERSYM, DT_RELACOUNT, DT_RELCOUNT = 0x6FFFFEF5, 0x6FFFFFF0, 0x6FFFFFF9, 0x6FFFFFFA
DT_FLAGS_1, DT_VERDEF, DT_VERNEED = 0x6FFFFFFB, 0x6FFFFFFC, 0x6FFFFFFE

DF_SYMBOLIC, DF_BIND_NOW = 0x2, 0x8
DF_1_NOW, DF_1_NOOPEN, DF_1_NODEFLIB, DF_1_PIE = 0x1, 0x40, 0x800, 0x8000000

STB_LOCAL, STB_GLOBAL, STB_WEAK, STB_GNU_UNIQUE = 0, 1, 2, 10
STT_NOTYPE, STT_OBJECT, STT_FUNC, STT_COMMON, STT_TLS, STT_GNU_IFUNC = 0, 1, 2, 5, 6, 10
STV_DEFAULT, STV_INTERNAL, STV_HIDDEN, STV_PROTECTED = 0, 1, 2, 3

VER_FLG_BASE, VER_FLG_WEAK = 1, 2
VERSYM_HIDDEN, VERSYM_VERSION = 0x8000, 0x7FFF

EM_NONE = 0
EM_386, EM_PPC64, EM_S390, EM_ARM, EM_X86_64 = 3, 21, 22, 40, 62
EM_AARCH64, EM_RISCV, EM_LOONGARCH = 183, 243, 258

EF_ARM_ABI_FLOAT_SOFT, EF_ARM_ABI_FLOAT_HARD = 0x200, 0x400
EF_RISCV_FLOAT_ABI = 0x6

# By machine, whether it has 64 bits, and byte order.
ARCHITECTURES = {
    (EM_386, False, "<"): "x86",
    (EM_X86_64, True, "<"): "x86_64",
    (EM_X86_64, False, "<"): "x32",
    (EM_ARM, False, "<"): "arm",
    (EM_ARM, False, ">"): "armeb",
    (EM_AARCH64, True, "<"): "arm64",
    (EM_AARCH64, True, ">"): "arm64_be",
    (EM_PPC64, True, "<"): "ppc64le",
    (EM_PPC64, True, ">"): "ppc64",
    (20, False, ">"): "ppc",
    (EM_S390, True, ">"): "s390x",
    (EM_RISCV, True, "<"): "riscv64",
    (EM_RISCV, False, "<"): "riscv32",
    (EM_LOONGARCH, True, "<"): "loongarch64",
}


class RelocationTypes(NamedTuple):
    """The dynamic relocations that a loader treats apart from the rest."""

    copy: int
    jump_slot: int
    static_tls: tuple[int, ...]


RELOCATION_TYPES = {
    EM_386: RelocationTypes(5, 7, (14, 37)),
    EM_X86_64: RelocationTypes(5, 7, (18, 23)),
    EM_ARM: RelocationTypes(20, 22, (19,)),
    EM_AARCH64: RelocationTypes(1024, 1026, (1030,)),
    20: RelocationTypes(19, 21, (73,)),
    EM_PPC64: RelocationTypes(19, 21, (69, 70, 71, 72, 73, 95, 96)),
    EM_S390: RelocationTypes(9, 11, (56,)),
    EM_RISCV: RelocationTypes(4, 5, (10, 11)),
    EM_LOONGARCH: RelocationTypes(4, 5, (10, 11)),
}
