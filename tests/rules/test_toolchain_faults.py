"""Faults that the system's libraries, or the tools that built a file, bring with them."""

import platform
import struct
import sys

import pytest

import symscope
from tests.support import builders
from tests.support.results import only, verdicts
from tests.support.tools import run
from tests.support.wheels import unpack

# As libstdc++ had it before it kept a function in place of the FILE.
OLD_RANDOM_DEVICE = r"""
#include <stdio.h>
void init(FILE **self) __asm__(
    "_ZNSt13random_device7_M_initERKNSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEEE");
void init(FILE **self) { self[0] = fopen("/dev/urandom", "rb"); self[1] = (FILE *)1; }
"""
USES_RANDOM_DEVICE = """#include <random>
static unsigned seed = std::random_device()();"""


@pytest.mark.parametrize(("abi", "crashes"), [(0, True), (1, False)])
def test_libstdcxx_binds_to_a_modules_stray_copy(host_linux, tmp_path, abi, crashes):
    stray = host_linux.extension("first.ext", OLD_RANDOM_DEVICE, flags=["-lstdc++"])
    flags = [f"-D_GLIBCXX_USE_CXX11_ABI={abi}"]
    user = host_linux.extension("second.ext", USES_RANDOM_DEVICE, cxx=True, flags=flags)
    wheels = [host_linux.wheel("first", stray), host_linux.wheel("second", user)]
    site = unpack(tmp_path / "site", *wheels)

    for order, fails in (
        (["first.ext", "second.ext"], crashes),
        (["second.ext", "first.ext"], False),
    ):
        done = run(sys.executable, "-S", "-c", f"import {', '.join(order)}", cwd=site, check=False)
        assert bool(done.returncode) is fails
        for target in (wheels, site):  # with the promised libstdc++, and with the real one
            found = verdicts(symscope.check(target, imports=order))
            assert found == [("error", "captured-system-library")] * fails


def test_the_systems_zlib_takes_a_stray_copy_for_its_next_user(linux):
    libz = linux.library(
        "libz.so.1", "int crc32(void) { return 0; } int gzopen(void) { return 0; }"
    )
    stray = linux.extension("first.ext", "int crc32(void) { return 1; }", needs=[libz])
    user = linux.extension("second.ext", "CALLS(gzopen)", needs=[libz])
    first, second = linux.wheel("first", stray), linux.wheel("second", user)

    assert only(symscope.check(first), "captured-system-library").severity == "note"
    assert ("warning", "captured-system-library") in verdicts(symscope.check([first, second]))


def versioned(linux, folder, file, version, name):
    """A module that takes a name from a make-believe system library."""
    script = folder / "versions"
    script.write_text(f"{version} {{ {name}; }};")
    flags = [f"-Wl,--version-script={script}", "-fno-builtin"]
    library = linux.library(file, f"int {name}(void) {{ return 0; }}", flags=flags)
    return linux.extension("pkg.ext", f"CALLS({name})", needs=[library], flags=["-fno-builtin"])


@pytest.mark.parametrize(
    ("file", "version", "name", "exists"),
    [
        ("libc.so.6", "GLIBC_2.14", "memcpy", True),
        ("libpthread.so.0", "GLIBC_2.2.5", "pthread_create", True),  # it has moved to libc
        ("libc.so.6", "GLIBC_2.2.5", "getrandom", False),  # that came in 2.25
        ("libm.so.6", "GLIBC_2.14", "memcpy", False),  # libm has no such version
        ("libc.so.6", "VENDOR_1", "memcpy", False),
        ("libc.so.6", "GLIBC_PRIVATE", "__libc_dlopen_mode", False),  # gone since 2.34
    ],
)
def test_a_versioned_reference_is_checked_against_its_file(
    linux, tmp_path, file, version, name, exists
):
    built = versioned(linux, tmp_path, file, version, name)

    found = verdicts(symscope.check(linux.wheel("pkg", built)))

    assert found == [("error", "missing-symbol")] * (not exists)
    if platform.machine() == "x86_64":
        done = run(sys.executable, "-S", "-c", "import ext", cwd=built.path.parent, check=False)
        assert (done.returncode == 0) is exists


def test_a_plug_in_that_lacks_a_name_of_its_own_wheels_library_is_a_warning(linux):
    core = linux.library("pkg/libcore.so", "int core_open(void) { return 0; }")
    ext = linux.extension("pkg.ext", needs=[core], rpath="$ORIGIN")

    def found(name):
        plug_in = linux.library("pkg/libplug.so", f"CALLS({name})", needs=[core], rpath="$ORIGIN")
        return verdicts(symscope.check(linux.wheel("pkg", core, ext, plug_in)))

    assert found("core_gone") == [("warning", "missing-symbol")]
    assert found("host_callback") == []  # whatever loads it may have that


def test_a_plug_in_for_another_release_of_a_bundled_library_is_a_warning(macos):
    built_with = macos.library("pkg/libcore.dylib", "int gone(void) { return 0; }")
    shipped = macos.library("pkg/libcore.dylib", "int other(void) { return 0; }")
    options = {"rpath": "@loader_path"}
    plug_in = macos.library("pkg/libplug.dylib", "CALLS(gone)", needs=[built_with], **options)
    ext = macos.extension("pkg.ext", needs=[shipped], **options)

    report = symscope.check(macos.wheel("pkg", shipped, ext, plug_in))

    assert verdicts(report) == [("warning", "missing-symbol")]


@pytest.mark.parametrize("has_checksum", [False, True])
def test_a_fips_openssl_without_its_checksum(linux, has_checksum):
    crypto = linux.library("pkg/libcrypto.so.1.1", 'char text[] = "FATAL FIPS SELFTEST FAILURE";')
    ext = linux.extension("pkg.ext", needs=[crypto], rpath="$ORIGIN")
    files = {"pkg/.libcrypto.so.1.1.hmac": "00"} if has_checksum else {}

    report = symscope.check(linux.wheel("pkg", crypto, ext, files=files))

    assert verdicts(report) == [("warning", "fips-self-test")] * (not has_checksum)


@pytest.mark.parametrize(
    ("linker", "tag", "crashes"),
    [(1015, "11_0", True), (1022, "11_0", False), (1015, "12_0", False)],
)
def test_xcode_15_0s_weak_binds_before_macos_12(tmp_path, linker, tag, crashes):
    macos = builders.MacOS(tmp_path, "x86_64")
    source = "WEAK int helper(void) { return 1; } CALLS(helper)"
    built = macos.extension("pkg.ext", source, minimum="11.0")
    # LC_BUILD_VERSION ends with the SDK, the number of tools, and each tool with its version.
    before, mark, after = built.content.partition(struct.pack("<II", 14 << 16, 1))
    content = before + mark + struct.pack("<II", 3, linker << 16 | 7 << 8) + after[8:]
    wheel = macos.wheel(
        "pkg", files={built.member: content}, tag=f"cp311-cp311-macosx_{tag}_x86_64"
    )

    assert verdicts(symscope.check(wheel)) == [("error", "faulty-linker")] * crashes


def mutex_user(windows, runtime, toolset):
    built = windows.extension("pkg.ext", "CALLS(_Mtx_lock)", needs=[runtime])
    content = bytearray(built.content)
    optional_header = content.index(b"PE\0\0") + 24
    content[optional_header + 2 : optional_header + 4] = toolset
    return {built.member: bytes(content)}


@pytest.mark.parametrize(
    ("toolset", "held", "crashes"),
    [((14, 42), 29, True), ((14, 42), 40, False), ((14, 38), 29, False)],
)
def test_the_visual_cxx_runtime_that_a_wheel_needs(windows, tmp_path, toolset, held, crashes):
    runtime = windows.library(
        "msvcp140.dll", "EXPORT int _Mtx_lock(void) { return 0; }", version=f"14,{held},0,0"
    )
    wheel = windows.wheel("pkg", files=mutex_user(windows, runtime, toolset))
    system = tmp_path / "root/Windows/System32"
    system.mkdir(parents=True)
    (system / "msvcp140.dll").write_bytes(runtime.content)

    note = only(symscope.check(wheel), "cxx-runtime")
    assert (note.severity, f"runtime 14.{toolset[1]} or later" in note.headline) == ("note", True)
    on_system = symscope.check(wheel, sysroot=tmp_path / "root")
    assert verdicts(on_system) == [("error", "cxx-runtime")] * crashes
