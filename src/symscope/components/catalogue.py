"""Which library a symbol belongs to: a catalogue entry, else its C prefix or outer namespace."""

import re
from collections import defaultdict
from collections.abc import Iterable
from functools import cache
from pathlib import Path

from symscope.binary.model import Image, text
from symscope.binary.names import by_scope, is_cxx, scopes
from symscope.components.entries import Component as Component
from symscope.components.entries import entries_in, library_symbols
from symscope.components.symbols import SymbolIndex, is_scoped
from symscope.platforms import data

# `foo` of foo_open, fooOpen, FooOpen and FOOOpen.
_C_PREFIX = re.compile(
    rb"_*([A-Za-z0-9]+(?=_+[A-Za-z0-9])|[A-Z]+(?=[A-Z][a-z])|[A-Z]?[a-z0-9]+|\w+)"
)
_RUNTIME_NAMESPACES = frozenset((b"std", b"__gnu_cxx", b"__cxxabiv1", b"__gnu_internal"))
_ALLOCATION = re.compile(
    rb"_Z(n[wa]|d[la])|(malloc|calloc|realloc|reallocarray|free|cfree|memalign|posix_memalign"
    rb"|aligned_alloc|valloc|pvalloc|mallinfo2?|mallopt)$"
)
# Made by linkers and compilers, so every image has its own.
_TOOLCHAIN = re.compile(
    rb"(_init|_fini|_end|_edata|_etext|__bss_\w+|_bss_end__|__end__|__data_start|data_start"
    rb"|__dso_handle|_DYNAMIC|_GLOBAL_OFFSET_TABLE_|_IO_stdin_used|main|rust_eh_personality)$"
    rb"|__(start|stop)_|__(cxa|gxx|gcov|llvm|asan|tsan|odr_asan|emutls)_|_Unwind_|_Z[TG]|DW\.ref\."
    rb"|Py(Init|ModExport)U?_|__pyx_module_is_main"
)


@cache
def symbol_index() -> SymbolIndex:
    families = entries_in(Path(__file__).with_name("catalogue.toml"))
    return SymbolIndex([*families, *library_symbols()])


def component_of(name: bytes) -> Component:
    """`name` is without Mach-O's underscore. An unknown library is named after its prefix."""
    if known := symbol_index().owner_of(name):
        return known
    path = scopes(name) if is_cxx(name) else ()
    if is_scoped(name, path):
        return _unlisted(path[0])
    prefix = _C_PREFIX.match(path[0] if path else name)
    return _unlisted(prefix[1] if prefix else name)


@cache
def _unlisted(prefix: bytes) -> Component:
    return Component(text(prefix))


def is_standard(name: bytes) -> bool:
    """Whether a name is in the C++ standard library's namespaces."""
    return is_cxx(name) and not _RUNTIME_NAMESPACES.isdisjoint(scopes(name)[:1])


def is_emitted_by_its_users(name: bytes) -> bool:
    """A template or a function's static, which some linkers and LTO turn into a strong symbol."""
    path = scopes(name) if name.startswith(b"_Z") else ()
    return bool(path) and (name.startswith(b"_ZZ") or b"%d%sI" % (len(path[-1]), path[-1]) in name)


def belongs_to_no_library(name: bytes) -> bool:
    """Names that are meant to be shared or replaced, whoever defines them."""
    return _is_everyones(name) or component_of(name).role == "allocator"


def of_some_library(names: Iterable[bytes]) -> set[bytes]:
    """The names for which `belongs_to_no_library` is false, found a namespace at a time."""
    groups = {start: own for start, own in by_scope(names).items() if not is_standard(start)}
    owned = symbol_index().by_owner(groups)
    allocating = (own for owner, own in owned.items() if owner.role == "allocator")
    rest = set[bytes]().union(*groups.values()).difference(*allocating)
    return {name for name in rest if not _is_from_the_toolchain(name)}


def _is_everyones(name: bytes) -> bool:
    return _is_from_the_toolchain(name) or is_standard(name)


def _is_from_the_toolchain(name: bytes) -> bool:
    return bool(
        _TOOLCHAIN.match(name) or name in data.symbol_list("libgcc_s") or _ALLOCATION.match(name)
    )


def group(image: Image, names: Iterable[bytes]) -> dict[Component, set[bytes]]:
    """An image's raw names by library, without those that belong to none."""
    groups = defaultdict(set)
    for name in names:
        plain = image.plain_name(name)
        if not _is_everyones(plain) and (component := component_of(plain)).role != "allocator":
            groups[component].add(name)
    return groups
