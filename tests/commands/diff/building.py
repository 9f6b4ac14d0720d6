"""Releases of a small package, and code that is built against them."""

from tests.support import builders
from tests.support.tools import run, tool

_TRIPLES = {
    builders.Linux: "x86_64-linux-gnu",
    builders.MacOS: "arm64-apple-macos12",
    builders.Windows: "x86_64-pc-windows-msvc",
}
_CORE = {
    builders.Linux: "dep/libcore.so",
    builders.MacOS: "dep/libcore.dylib",
    builders.Windows: "dep/core.dll",
}


def functions(*names):
    return "".join(f"EXPORT int {name}(void) {{ return 0; }}\n" for name in names)


def core(system, source, **options):
    return system.library(_CORE[type(system)], source, **options)


def release(system, version, *names):
    return system.wheel("dep", core(system, functions(*names)), version=version)


def raw(system, *names):
    return tuple("_" * isinstance(system, builders.MacOS) + name for name in names)


def compiled(system, member, source, *flags):
    path = system.folder / member
    path.parent.mkdir(parents=True, exist_ok=True)
    target = f"--target={_TRIPLES[type(system)]}"
    code = builders.PRELUDE + source
    run(tool("clang"), target, "-xc", *flags, "-c", "-", "-o", path, input=code)
    return path


def archive(system, member, source, *flags):
    path = system.folder / member
    run(tool("llvm-ar"), "rcs", path, compiled(system, f"{member}.o", source, *flags))
    return path
