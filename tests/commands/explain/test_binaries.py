"""`--with`: the binaries name the culprit."""

import pytest

from tests.commands.explain.conftest import sample
from tests.support.tools import run, tool
from tests.support.wheels import published

KERNEL = "xnn_f32_vcopysign_ukernel__neon_u8"


@pytest.mark.real_wheels
@pytest.mark.parametrize(("version", "files"), [("2.6.0", 1), ("2.5.1", 0)])
def test_torch_exports_the_kernel_from_2_6_on(explain, version, files):
    wheel = published(f"torch=={version}", "macosx_14_0_arm64")

    (finding,) = explain(sample("adrp-xnnpack-wheel"), with_=wheel).findings

    assert finding.files == ("torch/lib/libtorch_cpu.dylib",) * files
    assert ("none of the binaries" in finding.message) == (not files)


def test_the_dylib_and_the_shadowed_archive_are_named(explain, macos, tmp_path):
    source = f"int {KERNEL}(void) {{ return 1; }}"
    wheel = macos.wheel("big", macos.library("big/libbig.dylib", f"EXPORT {source}"))
    (tree := tmp_path / "objects").mkdir()
    compiler = (tool("clang"), "--target=arm64-apple-macos12", "-xc", "-c", "-", "-o", "k.o")
    run(*compiler, input=source, cwd=tmp_path)
    run(tool("llvm-ar"), "rcs", tree / "libkernels.a", tmp_path / "k.o")

    (finding,) = explain(sample("adrp-xnnpack-wheel"), with_=[wheel, tree]).findings

    assert finding.fix == "put libkernels.a on the link line, ahead of libbig.dylib"


def test_a_requirement_is_fetched_for_the_logs_platform(explain, macos, monkeypatch):
    library = macos.library("big/libbig.dylib", f"EXPORT int {KERNEL}(void) {{ return 1; }}")
    wheel = macos.wheel("big", library, tag=f"cp311-cp311-{macos.platform_tag}")
    options = {"with_": "big==1.0", "no_index": True, "find_links": wheel.parent}

    (finding,) = explain(sample("adrp-xnnpack-wheel"), **options).findings

    assert "big/libbig.dylib exports it" in finding.message


def test_each_caller_of_cpuinfo_gets_its_copy(explain, linux):
    copy = "{0} int cpuinfo_get_uarch(void) {{ return 1; }} {0} int cpuinfo_initialize;"
    core = linux.library("pkg/libcore.so", copy.format("EXPORT"))
    borrower = linux.extension("pkg.a", "CALLS(cpuinfo_get_uarch)", needs=[core], rpath="$ORIGIN")
    private = linux.extension("pkg.b", copy.format("HIDDEN"))
    wheel = linux.wheel("pkg", core, borrower, private)

    (finding,) = explain(sample("cpuinfo-get-uarch-riscv64"), with_=wheel).findings

    assert f"{borrower.member} reaches pkg/libcore.so for 1 symbol" in finding.message
    assert f"{private.member} has a copy of its own" in finding.message


def test_the_nameless_dll_is_named(explain, windows):
    absent = windows.library("frob.dll", "EXPORT int f(void) { return 1; }")
    wheel = windows.wheel("pkg", windows.extension("pkg.ext", "CALLS(f)", needs=[absent]))
    log = (
        "ImportError: DLL load failed while importing ext: The specified module could not be found."
    )

    alone, helped = (explain(log, with_=targets).findings[0] for targets in ((), wheel))

    assert (alone.command, helped.command) == ("symscope check ENVIRONMENT", None)
    assert "frob.dll" in helped.message
    assert "frob.dll" in helped.subjects


def test_the_library_with_the_other_string_abi_is_named(explain, linux):
    source = 'EXPORT int old(void) __asm__("_ZN4lexa5Vocab4loadERKSs"); int old(void) { return 1; }'

    (finding,) = explain(
        sample("cxx11-abi-link"), with_=linux.library("liblexa.so", source).path
    ).findings

    assert "liblexa.so has it with the old ABI" in finding.message


def test_the_wheel_that_supplies_a_library_is_to_be_excluded(explain, linux):
    wheel = linux.wheel("lender", linux.library("lender/lib/libc10.so"))

    (finding,) = explain(sample("auditwheel-libc10"), with_=wheel).findings

    assert finding.fix == "pass `--exclude libc10.so` to the repair command, and depend on lender"
