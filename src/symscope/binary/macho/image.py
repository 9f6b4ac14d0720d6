"""Each slice of a Mach-O file as an `Image`."""

from symscope.binary.macho import constants as c
from symscope.binary.macho.binds import read_references
from symscope.binary.macho.exports import read_exports
from symscope.binary.macho.header import (
    MachFile,
    build_version,
    is_thin,
    is_universal,
    linker_version,
    slices,
)
from symscope.binary.macho.objc import class_names
from symscope.binary.macho.signature import signature_fault
from symscope.binary.macho.validation import header_faults
from symscope.binary.model import Format, Image, Kind
from symscope.binary.source import Source

_KINDS = {c.MH_EXECUTE: Kind.EXECUTABLE, c.MH_DYLIB: Kind.LIBRARY, c.MH_BUNDLE: Kind.BUNDLE}


def recognises(head: bytes) -> bool:
    return is_thin(head) or is_universal(head)


def read_images(source: Source) -> tuple[Image, ...]:
    # A universal file may hold static archives instead.
    thin = [part for part in slices(source) if is_thin(part.read(0, 4, "a slice"))]
    return tuple(_read_slice(MachFile(part)) for part in thin)


def _read_slice(file: MachFile) -> Image:
    if file.type not in _KINDS or not file.is_host_code:
        return Image(Format.MACHO, file.arch, Kind.INERT)
    for segment in file.segments:
        file.source.require(segment.offset, segment.file_size, f"segment {segment.name}")
    needs = tuple(file.needs())
    exports, forwards = read_exports(file, needs)
    os, minimum_os, sdk = build_version(file)
    has_plain_pointers = file.arch in ("arm64", "x86_64") and file.type != c.MH_EXECUTE
    return Image(
        Format.MACHO,
        file.arch,
        _KINDS[file.type],
        name=next(iter(file.strings(c.LC_ID_DYLIB)), None),
        needs=needs,
        rpaths=tuple(file.strings(c.LC_RPATH)),
        exports=exports,
        forwards=forwards,
        references=read_references(file, len(needs)),
        coalesces=bool(file.flags & c.MH_WEAK_DEFINES),
        chained_fixups=file.first(c.LC_DYLD_CHAINED_FIXUPS) is not None,
        os=os,
        minimum_os=minimum_os,
        sdk=sdk,
        linker_version=linker_version(file),
        header_faults=header_faults(file, sdk) if os in (None, "macOS") else (),
        # Only Apple silicon insists on a signature.
        signature_fault=signature_fault(file) if file.arch == "arm64" else None,
        objc_classes=class_names(file) if has_plain_pointers else (),
    )
