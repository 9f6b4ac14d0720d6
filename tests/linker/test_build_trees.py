import re
import sys

import pytest

import symscope
from tests.support.results import cli, only, verdicts
from tests.support.tools import run, tool

GENERATORS = ["Ninja", "Unix Makefiles"]
MACOS = """
set(CMAKE_SYSTEM_NAME Darwin)
set(CMAKE_SYSTEM_VERSION 21)
set(CMAKE_C_COMPILER {clang})
set(CMAKE_C_COMPILER_TARGET arm64-apple-macos12)
set(CMAKE_AR {llvm-ar})
set(CMAKE_RANLIB {llvm-ranlib})
set(CMAKE_INSTALL_NAME_TOOL {llvm-install-name-tool})
set(CMAKE_TRY_COMPILE_TARGET_TYPE STATIC_LIBRARY)
set(CMAKE_SHARED_LINKER_FLAGS_INIT "-fuse-ld=lld -nostdlib -Wl,-fixup_chains")
"""
WINDOWS = """
set(CMAKE_SYSTEM_NAME Windows)
set(CMAKE_CXX_COMPILER ${{CMAKE_CURRENT_LIST_DIR}}/clang-cl)
set(CMAKE_LINKER {lld-link})
set(CMAKE_AR {llvm-lib})
set(CMAKE_RC_COMPILER {llvm-rc})
set(CMAKE_TRY_COMPILE_TARGET_TYPE STATIC_LIBRARY)
set(CMAKE_SHARED_LINKER_FLAGS_INIT "/noentry /nodefaultlib /manifest:no")
set(CMAKE_CXX_STANDARD_LIBRARIES "" CACHE STRING "")
set(CMAKE_CXX_FLAGS_INIT /GS-)
set(CMAKE_BUILD_TYPE Release CACHE STRING "")
"""


def build(bench, generator, project, toolchain="", options=(), language="C"):
    """Returns the build's exit status."""
    tool("ninja")
    header = f"cmake_minimum_required(VERSION 3.21)\nproject(demo {language})\n"
    bench.write("my src/CMakeLists.txt", header + project)
    names = re.findall(r"\{([a-z-]+)\}", toolchain)
    bench.write("toolchain.cmake", toolchain.format_map({name: tool(name) for name in names}))
    configure = [
        "-S",
        "my src",
        "-B",
        "build",
        "-G",
        generator,
        "--toolchain",
        bench.folder / "toolchain.cmake",
    ]
    run(tool("cmake"), *configure, *options, cwd=bench.folder)
    return run(tool("cmake"), "--build", "build", cwd=bench.folder, check=False)


@pytest.mark.parametrize("generator", GENERATORS)
def test_a_shadowed_kernel_in_a_cross_compiled_tree_is_cured_by_the_advice(bench, generator):
    hidden = '__attribute__((visibility("hidden"))) void xnn_kernel(void)'
    bench.write("my src/kernel.c", f"{hidden} {{}}")
    bench.write(
        "my src/config.c", f"{hidden}; void *config; void init(void) {{ config = xnn_kernel; }}"
    )
    bench.write("my src/torch.c", "void xnn_kernel(void) {}")
    bench.write("my src/module.c", "void init(void); void PyInit_module(void) { init(); }")
    project = """
    add_library(XNNPACK STATIC config.c)
    add_library(microkernels-prod STATIC kernel.c)
    add_library(torch_cpu SHARED torch.c)
    add_library(portable_lib SHARED module.c)
    target_link_libraries(portable_lib XNNPACK {})
    """

    build(bench, generator, project.format("torch_cpu microkernels-prod"), MACOS)
    report = symscope.link(bench.folder / "build")
    cured = build(bench, generator, project.format("microkernels-prod torch_cpu"), MACOS)

    assert verdicts(report) == [("error", "direct-reference-to-import")]
    assert report.findings[0].fix == (
        "in `target_link_libraries(portable_lib …)`, put microkernels-prod before torch_cpu"
    )
    assert (cured.returncode, verdicts(symscope.link(bench.folder / "build"))) == (0, [])


@pytest.mark.parametrize("generator", GENERATORS)
def test_a_wrong_export_macro_in_a_failed_windows_build_is_cured_by_the_advice(bench, generator):
    (bench.folder / "clang-cl").symlink_to(tool("clang"))
    macros = """
    #ifdef xpu_ops_EXPORTS
    #define TORCH_XPU_API __declspec(dllexport)
    #else
    #define TORCH_XPU_API __declspec(dllimport)
    #endif
    #define TORCH_API
    """
    header = """TORCH_XPU_API int xpu_init();
    namespace at {{ struct {} add_xpu {{ void impl(int); }}; }}
    """
    bench.write("my src/macros.h", macros)
    include = '#include "macros.h"\n#include "ops.h"\n'
    bench.write(
        "my src/kernels.cpp",
        include + "void at::add_xpu::impl(int) {} int xpu_init() { return 0; }",
    )
    bench.write(
        "my src/register.cpp",
        include + "__declspec(dllexport) void add() { at::add_xpu().impl(1); }",
    )
    project = """
    add_library(xpu_ops SHARED kernels.cpp)
    add_library(torch_xpu SHARED register.cpp)
    target_link_libraries(torch_xpu xpu_ops)
    """

    bench.write("my src/ops.h", header.format("TORCH_API"))
    failed = build(bench, generator, project, WINDOWS, language="CXX")
    report = symscope.link(bench.folder / "build")
    bench.write("my src/ops.h", header.format("TORCH_XPU_API"))
    cured = build(bench, generator, project, WINDOWS, language="CXX")

    assert (failed.returncode != 0, verdicts(report)) == (True, [("error", "not-exported")])
    assert report.findings[0].fix == "replace TORCH_API with TORCH_XPU_API at ops.h:2"
    assert (cured.returncode, verdicts(symscope.link(bench.folder / "build"))) == (0, [])


NATIVE = """
add_library(core SHARED core.c)
add_executable(app app.c)
add_executable(later app.c)
add_dependencies(app core)
add_dependencies(later app)
"""


@pytest.fixture
def native(bench):
    bench.write("my src/core.c", "int core(void) { return 0; }")
    bench.write("my src/app.c", "int core(void); int main(void) { return core(); }")
    return bench


@pytest.mark.parametrize("generator", GENERATORS)
def test_a_forgotten_library_is_named_by_its_target(native, generator):
    assert build(
        native, generator, NATIVE, options=["-DCMAKE_NINJA_FORCE_RESPONSE_FILE=1"]
    ).returncode

    report = symscope.link(native.folder / "build")

    finding = next(f for f in report.findings if f.id.startswith("undefined-symbol:app"))
    assert finding.fix == "in `target_link_libraries(app …)`, add core"
    assert {step.target for step in report.links} == {"core", "app", "later"}


def test_as_a_linker_launcher_it_explains_and_passes_the_status_on(native):
    launcher = f"-DCMAKE_C_LINKER_LAUNCHER={sys.executable};-m;symscope;link;--run;--"

    done = build(native, "Ninja", NATIVE, options=[launcher])

    assert done.returncode
    assert (native.folder / "build/libcore.so").exists()
    assert "error[undefined-symbol]" in done.stdout
    assert "undefined reference" in done.stdout
    assert len(symscope.link(native.folder / "build").links) == 3


def test_run_runs_a_command_that_it_cannot_check():
    result = cli("link", "--run", "--", sys.executable, "-c", "raise SystemExit(7)")

    assert (result.exit_code, "not checked" in result.stderr) == (7, True)


def test_a_ninja_build_that_cmake_did_not_write(bench):
    bench.object("my main.o", "int f(void); int main(void) { return f(); }")
    bench.archive("libf.a", f="int f(void) { return 0; }")
    bench.write(
        "rules.ninja",
        "rule link\n  command = $cc -o $out @$out.rsp $\n    $libs\n"
        "  rspfile = $out.rsp\n  rspfile_content = $first $in\n",
    )
    bench.write(
        "build.ninja",
        "cc = gcc\ninclude rules.ninja\nname = f\n"
        "build good: link my$ main.o | libf.a\n  libs = lib${name}.a\n"
        "build bad: link my$ main.o || good\n  first = libf.a\n",
    )

    report = symscope.link(bench.folder)

    assert [step.members for step in report.links] == [("libf.a(f.o)",), ()]
    assert only(report, "undefined-symbol").fix == "put libf.a after my main.o on the link line"


def test_a_link_that_is_not_understood_is_never_clean(bench):
    unknown = "rule c_LINKER\n command = my-wrapper $in -o $out\nbuild a.so: c_LINKER a.o\n"
    bench.write("build.ninja", unknown)
    with pytest.raises(symscope.InputError, match="links no program"):
        symscope.link(bench.folder)

    bench.object("a.o", "int a;")
    known = "rule link\n command = ld.lld -shared $in -o $out\nbuild b.so: link a.o\n"
    bench.write("build.ninja", unknown + known)

    assert [item.files for item in symscope.link(bench.folder).unchecked] == [("a.so",)]
