"""Relocatable Mach-O objects."""

from functools import partial

from symscope.binary.linkable import Directives, Linkage, ObjectFile
from symscope.binary.macho import atoms
from symscope.binary.macho import constants as c
from symscope.binary.macho.header import MachFile, build_version
from symscope.binary.macho.symbols import external_symbols
from symscope.binary.model import Format, text
from symscope.binary.source import Source

LC_LINKER_OPTION = 0x2D

# An undefined symbol carries no visibility here: only such a relocation shows "hidden".
_DIRECT = {
    "arm64": {3: "ADRP"},
    "x86_64": dict.fromkeys((1, 6, 7, 8), "X86_64_RELOC_SIGNED"),
}
_OBJC_SECTIONS = ("__objc_classlist", "__objc_catlist")


def read_object(data: bytes) -> ObjectFile | None:
    """None for any other kind of Mach-O file."""
    file = MachFile(Source.metered(data))
    if file.type != c.MH_OBJECT:
        return None
    found = ObjectFile(Format.MACHO, file.arch, os=build_version(file)[0])
    if file.arch in atoms.ARCHITECTURES:
        found.reachability = partial(atoms.reachability, data)
    symbols = external_symbols(file)
    code = {n for n, s in enumerate(file.sections, 1) if s.flags & c.S_ATTR_PURE_INSTRUCTIONS}
    for symbol in symbols:
        linkage = Linkage.HIDDEN if symbol.type & c.N_PEXT else 0
        if symbol.type & c.N_TYPE != c.N_UNDF:
            if symbol.description & c.N_WEAK_DEF:
                may_be_hidden = symbol.description & c.N_WEAK_REF
                linkage |= Linkage.WEAK | (Linkage.MAY_BE_HIDDEN if may_be_hidden else 0)
            found.defined[symbol.name] = linkage | Linkage.FUNCTION * (symbol.section in code)
        elif symbol.value:
            found.defined[symbol.name] = linkage | Linkage.COMMON
            found.common_sizes[symbol.name] = symbol.value
        else:
            found.undefined[symbol.name] = Linkage.WEAK if symbol.description & c.N_WEAK_REF else 0
    imported = {s.position: s.name for s in symbols if s.name in found.undefined}
    direct = _DIRECT.get(file.arch, {})
    for section in file.sections:
        found.has_objc |= section.name in _OBJC_SECTIONS
        if imported and section.flags & (c.S_ATTR_PURE_INSTRUCTIONS | c.S_ATTR_SOME_INSTRUCTIONS):
            offset, count = section.relocations
            for word in dict.fromkeys(
                file.source.integers("I", offset, 2 * count, "relocations")[1::2]
            ):
                if word & c.R_EXTERN and word >> 28 in direct and word & 0xFFFFFF in imported:
                    found.direct[imported[word & 0xFFFFFF]] = direct[word >> 28]
    options = [
        body.read(12, body.size - 12, "a linker option") for body in file.all(LC_LINKER_OPTION)
    ]
    if options:
        words = (text(option.strip(b"\0").replace(b"\0", b" ")) for option in options)
        found.directives = Directives(libraries=tuple(words))
    return found
