"""What a link gets from its toolchain and system, when those files are not at hand."""

import os
import re
from functools import cache
from pathlib import Path

from symscope.binary.model import Format
from symscope.binary.names import is_cxx
from symscope.components.catalogue import is_standard
from symscope.linker.command import Command
from symscope.platforms import data
from symscope.platforms.machine import host_platform
from symscope.platforms.promises import is_in_system32, macos_runtimes

# Made by the linker, or kept in the start-up objects and compiler support libraries.
_LINKER_MADE = re.compile(
    rb"_?(__(start|stop)_|_*(dso_handle|mh_\w+_header|ImageBase|ehdr_start|executable_start|bss_start"
    rb"|(preinit|init|fini)_array_|global_pointer|rela?_iplt_|guard_|safe_se_|buildid|enclave_config)"
    rb"|GLOBAL_OFFSET_TABLE_|DYNAMIC$|TLS_MODULE_BASE_|(end|edata|etext)$|objc_msgSend\$)"
    rb"|\.TOC\.|(section|segment)\$|dyld_stub_binder|_(save|rest)[gfv]"
)
_SUPPORT = re.compile(
    rb"__[a-z]|_Unwind_|_ITM_|(atexit|at_quick_exit|pthread_atfork|_mcount|mcount)$"
)
_CXX_SUPPORT = re.compile(
    rb"_Z(n[wa]|d[la]|T[IS]P?K?D?[a-z]$)|__(cxa|gxx)_|__dynamic_cast|\?\?(_[UV]|[23])@|.*type_info@@"
)
_EXTRAS = {
    "fortran": re.compile(rb"_gfortran_|_Fortran|for_|.*q$"),
    "gpu": re.compile(rb"cuda[A-Z]|hip[A-Z]"),
    "mpi": re.compile(rb"P?MPI[XR]?_|o?mpi_|_ZN?K?(T[VI]N)?3MPI"),
    "openmp": re.compile(rb"(GOMP|GOACC|omp|kmpc?)_"),
}
_RUNTIME_OF = {
    **dict.fromkeys("c pthread dl rt util gcc gcc_s gcc_eh atomic System".split(), "c"),
    **dict.fromkeys("stdc++ c++ c++abi supc++ stdc++fs".split(), "c++"),
    **dict.fromkeys("gomp omp iomp5".split(), "openmp"),
    "gfortran": "fortran",
    "m": "m",
}
_MICROSOFT_RUNTIMES = re.compile(
    r"(lib)?(cmt|cpmt|ucrt|vcruntime)d?|msvc(rt|prt)d?|oldnames|uuid|vcompd?"
)
_MINGW_RUNTIMES = re.compile(r"mingw\w+|moldname|winpthread")


def runtime_of(library: str) -> str | None:
    """The language runtime that `-l` of this name means."""
    return _RUNTIME_OF.get(library)


def is_windows_library(key: str) -> bool:
    dll = f"{key}.dll"
    is_sdk = is_in_system32(dll, None) or key == "winspool"
    return is_sdk or bool(_MICROSOFT_RUNTIMES.fullmatch(key) or _MINGW_RUNTIMES.fullmatch(key))


def is_linker_made(name: bytes) -> bool:
    return bool(_LINKER_MADE.match(name))


def is_cxx_runtime_name(plain: bytes) -> bool:
    return bool(is_standard(plain) or _CXX_SUPPORT.match(plain) or b"@std@@" in plain)


def may_be_systems(plain: bytes) -> bool:
    """Whether a system library may define a name.

    They have C interfaces, so most C++ names fail.
    """
    return not is_cxx(plain) or is_cxx_runtime_name(plain)


@cache
def _listed(*lists: str) -> frozenset[bytes]:
    return frozenset().union(*map(data.symbol_list, lists))


def is_math_name(name: bytes) -> bool:
    return name in _listed("libm") and name not in _listed("libc")


def runtime_supplies(runtimes: set[str], binary_format: Format | None, name: bytes) -> bool:
    """Whether the libraries that a driver adds define a name."""
    if not runtimes:
        return False
    plain = name[1:] if binary_format is Format.MACHO else name
    if "c++" in runtimes and is_cxx_runtime_name(plain):
        return True
    if any(pattern.match(plain) for runtime, pattern in _EXTRAS.items() if runtime in runtimes):
        return True
    if binary_format is Format.MACHO:
        libsystem = macos_runtimes()[0]
        return name in libsystem.exports or bool(libsystem.claims and libsystem.claims.match(name))
    if is_math_name(name):
        return not runtimes.isdisjoint(("m", "c++", "fortran"))
    is_cxx_only = name in _listed("libstdc++") and name not in _listed("libc")
    return name in _listed("libc", "musl") or (bool(_SUPPORT.match(name)) and not is_cxx_only)


def default_folders(command: Command, binary_format: Format | None, arch: str | None) -> list[Path]:
    """Where the linker looks for a library after the command's own folders."""
    if command.linker.is_microsoft:
        return [Path(folder) for folder in os.getenv("LIB", "").split(";") if folder]
    if command.linker.is_apple:
        root = command.sysroot or os.getenv("SDKROOT")
        return [command.path_of(root) / "usr/lib"] if root else []
    host = host_platform()
    processor = {"arm64": "aarch64", "x86": "i386", "ppc64le": "powerpc64le"}.get(arch or "", arch)
    triplet = f"{processor}-w64-mingw32" if binary_format is Format.PE else f"{processor}-linux-gnu"
    usual = (
        f"usr/lib/{triplet}",
        f"lib/{triplet}",
        "usr/local/lib",
        "usr/lib64",
        "lib64",
        "usr/lib",
        "lib",
    )
    if command.sysroot:
        return [command.path_of(command.sysroot) / folder for folder in usual]
    if not host.is_linux:
        return []
    compilers = sorted(Path("/usr/lib").glob(f"gcc*/{triplet}/*"), reverse=True)
    if arch == host.arch and binary_format is not Format.PE:
        extra = [Path(folder) for folder in os.getenv("LIBRARY_PATH", "").split(":") if folder]
        return [*extra, *compilers, *(Path("/", folder) for folder in usual)]
    return [*compilers, Path(f"/usr/{triplet}/lib"), Path(f"/usr/lib/{triplet}")]
