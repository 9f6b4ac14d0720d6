"""platform-too-new, wrong-architecture, unloadable-binary and static-tls."""

import struct
import sys

import pytest

import symscope
from tests.support import builders
from tests.support.builders import PYTHON, Built
from tests.support.results import only, verdicts
from tests.support.tools import run, tool
from tests.support.wheels import unpack


def edited(built, old, new):
    assert old in built.content
    built.path.write_bytes(built.content.replace(old, new))
    return built


@pytest.mark.parametrize(
    ("library", "old", "version", "recent"),
    [
        ("libc.so.6", "GLIBC_2.17 { secure_getenv; };", "GLIBC_2.34", "close_range"),
        (
            "libstdc++.so.6",
            "CXXABI_1.3 { __cxa_rethrow; };",
            "GLIBCXX_3.4.29",
            "_ZSt28__throw_bad_array_new_lengthv",
        ),
        ("libc.so.6", "GLIBC_2.17 { secure_getenv; };", "GLIBC_2.36", "arc4random"),
    ],
)
def test_the_symbols_that_need_more_than_the_tag_are_named(
    linux, tmp_path, library, old, version, recent
):
    script = tmp_path / "versions"
    script.write_text(f"{old} {version} {{ {recent}; }};")
    names = [old.split()[2].rstrip(";"), recent]
    source = "".join(f"int {name}(void) {{ return 1; }}" for name in names)
    system = linux.library(library, source, flags=[f"-Wl,--version-script={script}"])
    calls = " ".join(f"CALLS({name})" for name in names)
    wheel = linux.wheel("pkg", linux.extension("pkg.ext", calls, needs=[system]))

    report = symscope.check(wheel)

    assert verdicts(report) == [("error", "platform-too-new")]
    assert (report.findings[0].symbols, version in report.findings[0].message) == (
        (recent,),
        True,
    )
    assert verdicts(symscope.check(wheel, platform="manylinux_2_36_x86_64")) == []


def test_a_later_minimum_macos_is_a_warning(macos):
    wheel = macos.wheel("pkg", macos.extension("pkg.ext", minimum="14.0"))

    assert verdicts(symscope.check(wheel)) == [("warning", "platform-too-new")]
    assert verdicts(symscope.check(wheel, platform="macosx_14_0_arm64")) == []


def test_chained_fixups_are_an_error_for_a_dyld_that_cannot_parse_them(tmp_path):
    intel = builders.MacOS(tmp_path, "x86_64", chained=True)
    wheel = intel.wheel(
        "pkg", intel.extension("pkg.ext"), tag=f"cp{PYTHON}-cp{PYTHON}-macosx_10_10_x86_64"
    )

    assert verdicts(symscope.check(wheel)) == [("error", "platform-too-new")]


def test_a_library_for_another_processor_is_one_error(linux, tmp_path):
    source = "int core(void) { return 1; }"
    foreign = builders.Linux(tmp_path, "aarch64").library("pkg/libcore.so", source)
    ext = linux.extension(
        "pkg.ext", "CALLS(core)", needs=[linux.library("libcore.so", source)], rpath="$ORIGIN"
    )

    report = symscope.check(linux.wheel("pkg", ext, foreign))

    assert verdicts(report) == [("error", "wrong-architecture")]
    assert report.findings[0].files == (foreign.member,)


def test_builds_for_other_machines_beside_the_right_one_are_meant(linux, tmp_path):
    arm = builders.Linux(tmp_path, "aarch64").library("pkg/arm/libhelper.so")

    assert (
        symscope.check(linux.wheel("pkg", linux.library("pkg/intel/libhelper.so"), arm)).findings
        == ()
    )


def test_a_universal_wheel_needs_both_slices_of_every_file(tmp_path):
    arm, intel = builders.MacOS(tmp_path), builders.MacOS(tmp_path, "x86_64")
    both = Built(f"pkg/whole{arm.module_suffix}", tmp_path / "whole")
    run(
        tool("llvm-lipo"),
        "-create",
        *(x.extension("pkg.whole").path for x in (arm, intel)),
        "-output",
        both.path,
    )
    thin = arm.extension("pkg.thin")

    report = symscope.check(
        arm.wheel("pkg", both, thin, tag=f"cp{PYTHON}-cp{PYTHON}-macosx_12_0_universal2")
    )

    assert verdicts(report) == [("error", "wrong-architecture")]
    assert (report.findings[0].files, "not x86_64" in report.findings[0].message) == (
        (thin.member,),
        True,
    )


@pytest.mark.parametrize(
    ("flags", "expected"),
    [
        (["-march=rv64gc"], []),
        (["-march=rv64gc", "-mabi=lp64"], [("error", "wrong-architecture")]),
        (["-march=rv64gcv_zba"], [("warning", "wrong-architecture")]),
    ],
)
def test_riscv_must_be_rv64gc_with_the_double_float_abi(tmp_path, flags, expected):
    riscv = builders.Linux(tmp_path, "riscv64", "manylinux_2_39")

    assert (
        verdicts(symscope.check(riscv.wheel("pkg", riscv.extension("pkg.ext", flags=flags))))
        == expected
    )


def test_a_module_in_a_pure_wheel_is_a_warning(linux):
    wheel = linux.wheel("pkg", linux.extension("pkg.ext", suffix=".so"), tag="py3-none-any")

    assert verdicts(symscope.check(wheel)) == [("warning", "wrong-architecture")]


@pytest.mark.parametrize("is_needed", [True, False])
def test_another_systems_module_in_a_pure_wheel_is_an_error_only_if_needed(windows, is_needed):
    init = "from . import ext" if is_needed else "try: from . import ext\nexcept ImportError: pass"
    files = {"pkg/__init__.py": init}
    wheel = windows.wheel("pkg", windows.extension("pkg.ext"), files=files, tag="py3-none-any")

    found = verdicts(symscope.check(wheel, platform="linux-x86_64"))

    assert found == [("error", "missing-module")] * is_needed + [("warning", "wrong-architecture")]


def test_an_executable_stack_is_an_error(linux):
    ext = linux.extension("pkg.ext", flags=["-Wl,-z,execstack"])

    assert verdicts(symscope.check(linux.wheel("pkg", ext))) == [("error", "unloadable-binary")]


def test_an_edit_after_signing_breaks_the_signature(macos):
    ext = edited(
        macos.extension("pkg.ext", 'HIDDEN const char *word = "before";'), b"before", b"after!"
    )

    report = symscope.check(macos.wheel("pkg", ext))

    assert verdicts(report) == [("error", "unloadable-binary")]
    assert "does not match 1 of" in report.findings[0].message


@pytest.mark.parametrize(("sdk", "severity"), [("14.0", "warning"), ("15.4", "error")])
def test_a_duplicate_rpath_is_refused_with_a_recent_sdk(tmp_path, sdk, severity):
    intel = builders.MacOS(tmp_path, "x86_64")
    flags = [
        "-rpath",
        "@loader_path/a",
        "-rpath",
        "@loader_path/b",
        "-platform_version",
        "macos",
        "12.0",
        sdk,
    ]
    ext = edited(intel.extension("pkg.ext", flags=flags), b"@loader_path/b", b"@loader_path/a")

    assert verdicts(symscope.check(intel.wheel("pkg", ext))) == [(severity, "unloadable-binary")]


def with_tls(linux, name, size, model="initial-exec"):
    source = f"static __thread char block[{size}]; HIDDEN char *get(void) {{ return block; }}"
    return linux.wheel(name, linux.extension(f"{name}.ext", source, flags=[f"-ftls-model={model}"]))


def test_two_packages_that_exhaust_static_tls_really_fail(host_linux, tmp_path):
    wheels = [with_tls(host_linux, name, 1200) for name in ("one", "two")]

    assert verdicts(symscope.check(wheels[0])) == []
    assert verdicts(symscope.check(wheels)) == [("error", "static-tls")]
    site = unpack(tmp_path / "site", *wheels)
    assert (
        "static TLS"
        in run(sys.executable, "-c", "import one.ext, two.ext", cwd=site, check=False).stderr
    )


def test_static_tls_that_only_three_packages_exhaust_is_a_warning(linux):
    wheels = [with_tls(linux, name, 700) for name in ("one", "two", "three")]

    assert only(symscope.check(wheels), "static-tls").severity == "warning"


def test_dynamic_tls_has_no_limit_and_musl_has_no_static_tls(linux, musl):
    assert symscope.check(with_tls(linux, "pkg", 9000, "global-dynamic")).findings == ()
    assert verdicts(symscope.check(with_tls(musl, "pkg", 8))) == [("error", "static-tls")]


@pytest.mark.parametrize("name", ["audio{}bit-asio.dll", "audio{}.dll"])
def test_a_twin_that_differs_only_in_its_word_size_is_meant(windows, name):
    source = "EXPORT int play(void) { return 1; }"
    own, twin = (windows.library(f"pkg/{name.format(bits)}", source) for bits in (64, 32))
    twin = edited(twin, b"PE\0\0\x64\x86", b"PE\0\0\x4c\x01")

    assert verdicts(symscope.check(windows.wheel("pkg", own, twin))) == []
    assert verdicts(symscope.check(windows.wheel("pkg", twin))) == [("error", "wrong-architecture")]


def test_a_system_name_that_came_after_the_tags_macos_is_named(macos):
    name = "/usr/lib/libSystem.B.dylib"
    system = macos.library("libSystem.B.dylib", "int mknodat(void) { return 1; }", name=name)
    wheel = macos.wheel("pkg", macos.extension("pkg.ext", "CALLS(mknodat)", needs=[system]))

    finding = only(symscope.check(wheel), "platform-too-new")

    assert (finding.severity, finding.symbols) == ("warning", ("_mknodat",))
    assert verdicts(symscope.check(wheel, platform="macosx_13_0_arm64")) == []


def with_loadable_segment(built, index, shift=0, alignment=0x1000):
    """Moves a segment's address, and sets the alignment that it asks for."""
    content = bytearray(built.content)
    table, count = struct.unpack_from("<32xQ16xH", content)
    headers = range(table, table + 56 * count, 56)
    at = [at for at in headers if content[at : at + 4] == b"\1\0\0\0"][index]
    (address,) = struct.unpack_from("<Q", content, at + 16)
    struct.pack_into("<Q", content, at + 16, address + shift)
    struct.pack_into("<Q", content, at + 48, alignment)
    built.path.write_bytes(content)
    return built


def test_a_segment_off_its_page_is_an_error_and_really_fails(host_linux, tmp_path):
    wheel = host_linux.wheel(
        "pkg", with_loadable_segment(host_linux.extension("pkg.ext"), 1, shift=8)
    )

    assert verdicts(symscope.check(wheel)) == [("error", "unloadable-binary")]
    site = unpack(tmp_path / "site", wheel)
    assert "aligned" in run(sys.executable, "-c", "import pkg.ext", cwd=site, check=False).stderr


def test_a_segment_off_its_own_alignment_is_an_error_only_before_glibc_2_35(linux):
    wheel = linux.wheel(
        "pkg", with_loadable_segment(linux.extension("pkg.ext"), -1, alignment=0x200000)
    )

    assert verdicts(symscope.check(wheel)) == [("error", "unloadable-binary")]
    assert verdicts(symscope.check(wheel, platform="manylinux_2_35_x86_64")) == []
