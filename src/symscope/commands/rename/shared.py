"""Definitions that belong to the toolchain or to the whole process, and so keep their names."""

import re

from symscope.binary.linkable import Linkage
from symscope.binary.names import scopes
from symscope.components.catalogue import is_standard
from symscope.platforms import data

# Something outside finds these by name. A private `free` would be handed the C library's blocks.
_PROCESS_WIDE = re.compile(
    rb"(main|wmain|w?WinMain|DllMain|JNI_On(Unl|L)oad|_init|_fini|__dso_handle|_fltused"
    rb"|malloc|calloc|realloc|reallocarray|free|cfree|memalign|posix_memalign|aligned_alloc"
    rb"|valloc|pvalloc|malloc_usable_size|rust_eh_personality|__clang_call_terminate)$"
    rb"|Py(Init|ModExport)U?_|Java_|OBJC_|_OBJC_|_Unwind_|__x86[._]"
    rb"|__(cxa|gxx|gcov|llvm|asan|tsan|msan|ubsan|sanitizer|emutls|covrec|stack_chk)_"
)
# What compilers and the headers of Microsoft's C library put in a COMDAT of every object.
_EMITTED_EVERYWHERE = re.compile(
    rb"__|_[A-Z]|_(real|[xyz]mm)$|_?v?(f|s|sn|sc|c)?w?(printf|scanf)(_[cpsl])*$"
)


def is_runtime(core: bytes, linkage: int) -> bool:
    """Whether a C name is not the library's own."""
    return bool(
        _PROCESS_WIDE.match(core)
        or core in data.symbol_list("libgcc_s")
        or (linkage & Linkage.SHAREABLE and _EMITTED_EVERYWHERE.match(core))
    )


def outermost_scope(core: bytes) -> bytes | None:
    """The namespace, global class or global function of a C++ name, unless it is the runtime's."""
    path = () if is_standard(core) else scopes(core)
    return path[0] if path and not path[0].startswith(b"__") else None
