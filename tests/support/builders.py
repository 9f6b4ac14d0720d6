"""Compiling small libraries and extension modules for each system, from inline C or C++."""

import platform
import sys
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from tests.support import conda
from tests.support.tools import run, tool, unavailable
from tests.support.wheels import pack

PYTHON = "{}{}".format(*sys.version_info[:2])

# CALLS(f) declares a function and calls it, so that the file has a reference to it.
PRELUDE = r"""
#ifdef __cplusplus
#define C_LINKAGE extern "C"
#else
#define C_LINKAGE
#endif
#ifdef _WIN32
#define EXPORT __declspec(dllexport)
#else
#define EXPORT __attribute__((visibility("default")))
#endif
#define WEAK __attribute__((weak))
#define HIDDEN __attribute__((visibility("hidden")))
#define CALLS(f) int f(void); HIDDEN_CALLER int call_##f(void) { return f(); }
#define HIDDEN_CALLER __attribute__((used)) static
"""

# A real, empty module, written without Python's headers so that it compiles for any system.
MODULE = r"""
C_LINKAGE void *PyModuleDef_Init(void *);
static struct { long long base[5]; const char *name; void *rest[7]; } module_def = {{1}, "NAME"};
C_LINKAGE EXPORT void *PyInit_NAME(void) { return PyModuleDef_Init(&module_def); }
"""
WINDOWS_MODULE = "C_LINKAGE EXPORT void *PyInit_NAME(void) { return 0; }"
SYSTEM_STUB = """--- !tapi-tbd
tbd-version: 4
targets: [arm64-macos, x86_64-macos]
install-name: /usr/lib/libSystem.B.dylib
exports:
  - targets: [arm64-macos, x86_64-macos]
    symbols: [dyld_stub_binder, _malloc, _free, __tlv_bootstrap]
...
"""


def _is_for_compiler(flag):
    return str(flag).startswith(("-O", "-march=", "-mavx")) or flag == "-g"


@dataclass(frozen=True)
class Built:
    member: str  # its place below site-packages
    path: Path

    @property
    def content(self):
        return self.path.read_bytes()


class Builder:
    """Files are named by their place in site-packages, such as `pkg/libcore.so`."""

    platform_tag: str
    module_suffix: str
    module_source = MODULE

    def __init__(self, folder):
        self.folder = Path(folder)
        self._count = 0

    def library(self, member, source="", **options):
        """Options: needs, rpath, name (its SONAME or install name), flags, cxx and objc."""
        self._count += 1
        output = (
            self.folder / f"build-{self.platform_tag}-{self._count}" / PurePosixPath(member).name
        )
        output.parent.mkdir(parents=True)
        suffix = (
            ".cpp" if options.pop("cxx", False) else ".m" if options.pop("objc", False) else ".c"
        )
        file = output.parent / f"source{suffix}"
        file.write_text(PRELUDE + source)
        self._link(file, output, **options)
        return Built(member, output)

    def extension(self, module, source="", suffix=None, **options):
        """`module` is a dotted name."""
        entry = self.module_source.replace("NAME", module.rpartition(".")[2])
        member = module.replace(".", "/") + (suffix or self.module_suffix)
        return self.library(member, source + "\n" + entry, **options)

    def wheel(self, name, *built, files=None, tag=None, **options):
        """Each top-level folder gets an `__init__.py` unless `files` has one."""
        members = {item.member: item.content for item in built} | (files or {})
        for top in {member.partition("/")[0] for member in members if "/" in member}:
            if top.isidentifier():
                members.setdefault(f"{top}/__init__.py", "")
        tag = tag or f"cp{PYTHON}-cp{PYTHON}-{self.platform_tag}"
        return pack(self.folder / "wheels", name, members, tag, **options)


class Linux(Builder):
    """Needs no libc, so it builds for any architecture."""

    def __init__(self, folder, arch="x86_64", libc="manylinux_2_28"):
        super().__init__(folder)
        self.arch = arch
        self.platform_tag = f"{libc}_{arch}"
        abi = "musl" if libc.startswith("musl") else "gnu"
        self.module_suffix = f".cpython-{PYTHON}-{arch}-linux-{abi}.so"

    def _compiler(self, file):
        tool("ld.lld")
        triple = {"ppc64le": "powerpc64le", "ppc64": "powerpc64"}.get(self.arch, self.arch)
        abi = "gnueabihf" if self.arch == "armv7l" else "gnu"
        return [tool("clang"), f"--target={triple}-linux-{abi}", "-fuse-ld=lld", "-nostdlib"]

    def _link(self, file, output, needs=(), rpath=None, name=None, flags=()):
        run(
            *self._compiler(file),
            *("-shared", "-fPIC", "-fsemantic-interposition", file, "-o", output),
            f"-Wl,-soname,{name or output.name},--no-as-needed",
            *([f"-Wl,-rpath,{rpath}"] if rpath else []),
            *(need.path for need in needs),
            *flags,
        )


class HostLinux(Linux):
    """Links with the host's GCC and libc, so that the result really runs."""

    def __init__(self, folder):
        if sys.platform != "linux":
            unavailable("this test runs Linux binaries")
        super().__init__(folder, platform.machine(), "manylinux_2_39")

    def _compiler(self, file):
        return [tool("g++" if file.suffix == ".cpp" else "gcc")]


class MacOS(Builder):
    module_suffix = f".cpython-{PYTHON}-darwin.so"

    def __init__(self, folder, arch="arm64", chained=False, by_apple=False):
        super().__init__(folder)
        self.linker = conda.apple("ld") if by_apple else tool("ld64.lld")
        self.arch, self.chained = arch, chained
        self.platform_tag = f"macosx_12_0_{arch}"

    def _link(self, file, output, needs=(), rpath=None, name=None, flags=(), minimum="12.0"):
        system = output.parent / "libSystem.tbd"
        system.write_text(SYSTEM_STUB)
        target = f"--target={self.arch}-apple-macos{minimum}"
        compiling = ["-fno-stack-protector", *filter(_is_for_compiler, flags)]
        flags = [flag for flag in flags if not _is_for_compiler(flag)]
        run(tool("clang"), target, *compiling, "-c", file, "-o", file.with_suffix(".o"))
        kind = (
            []
            if "-bundle" in flags
            else ["-dylib", "-install_name", name or f"@rpath/{output.name}"]
        )
        run(
            self.linker,
            *("-arch", self.arch, "-platform_version", "macos", minimum, "14.0", *kind),
            *(
                "-fixup_chains" if self.chained else "-no_fixup_chains",
                "-undefined",
                "dynamic_lookup",
            ),
            *(["-rpath", rpath] if rpath else []),
            *(file.with_suffix(".o"), "-o", output, *(need.path for need in needs), *flags, system),
        )


class Windows(Builder):
    module_source = WINDOWS_MODULE

    def __init__(self, folder, arch="x86_64"):
        super().__init__(folder)
        self.arch = arch
        self.platform_tag = "win_amd64" if arch == "x86_64" else f"win_{arch}"
        self.module_suffix = f".cp{PYTHON}-{self.platform_tag}.pyd"

    def _link(self, file, output, needs=(), flags=(), version=None):
        if version:
            script = file.with_suffix(".rc")
            script.write_text(f"1 VERSIONINFO FILEVERSION {version} {{}}")
            run(tool("llvm-rc"), "/no-preprocess", script.name, cwd=script.parent)
            flags = [*flags, file.with_suffix(".res")]
        compiling = [f"--target={self.arch}-pc-windows-msvc", *filter(_is_for_compiler, flags)]
        flags = [flag for flag in flags if not _is_for_compiler(flag)]
        entry = [] if any(str(flag).startswith("/entry:") for flag in flags) else ["/noentry"]
        run(tool("clang"), *compiling, "-c", file, "-o", file.with_suffix(".obj"))
        run(
            tool("lld-link"),
            *("/dll", *entry, "/nodefaultlib", "/opt:noref", f"/out:{output}"),
            f"/implib:{output.with_suffix('.lib')}",
            *(file.with_suffix(".obj"), *(need.path.with_suffix(".lib") for need in needs), *flags),
        )
