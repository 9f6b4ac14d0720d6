"""Each fault is provoked with the real tool, and explained from that tool's own words."""

import os
import re
import shlex
import subprocess
import sys
import zipfile

import pytest

import symscope
from tests.support.tools import run, tool

SOURCES = {
    "main.c": "int answer(void); int main(void) { return answer(); }",
    "answer.c": "int answer(void) { return 0; }",
    "other.c": "int other(void) { return 0; }",
    "relay.c": "int answer(void); int other(void) { return answer(); }",
    "both.c": "int answer(void), other(void); int main(void) { return answer() + other(); }",
    "top.c": "int other(void); int main(void) { return other(); }",
    "data.c": "int counter; int *where(void) { return &counter; }",
    "hidden.c": '__attribute__((visibility("hidden"))) int answer(void) { return 0; }',
    "uses_hidden.c": '__attribute__((visibility("hidden"))) int answer(void);'
    "int main(void) { return answer(); }",
    "huge.c": "char a[3UL << 30], b[3UL << 30]; int main(void) { return a[1] + b[1]; }",
    "string.cc": "namespace std { inline namespace __cxx11 { template <class> struct basic_string;"
    "}} int greet(std::basic_string<char> *); int main() { return greet(0); }",
    "import.cc": "__declspec(dllimport) int answer(int); int main() { return answer(1); }",
    "export.c": "__declspec(dllimport) int answer(void) { return 0; }",
    "tls.c": '__attribute__((tls_model("initial-exec"))) __thread char big[1 << 20];'
    "int answer(void) { return big[0]; }",
    "open.c": "#include <dlfcn.h>\n#include <stdio.h>\n"
    "int main(int n, char **v) { return dlopen(v[1], RTLD_NOW) ? 0 : (puts(dlerror()), 1); }",
    "absent.c": "#include <absent.h>",
    "simd.c": "#include <immintrin.h>",
    "typo.c": "int main(void) { return answr; }",
    "old.map": "V_1 { global: answer; };",
    "new.map": "V_2 { global: answer; };",
}
MAC = "{clang} -target arm64-apple-macos12 -c"
LD64 = "{ld64.lld} -arch arm64 -platform_version macos 12 12"
MSVC = "{clang} -target x86_64-pc-windows-msvc -c"
LINK = "{lld-link} /entry:main /subsystem:console /nodefaultlib"
MINGW = "{x86_64-w64-mingw32-gcc}"
RISCV = "{riscv64-linux-gnu-gcc}"
SHARED = "{gcc} -shared -fPIC"
PIP = "{python} -m pip --isolated install --no-cache-dir --disable-pip-version-check"
UV = "{uv} --no-config --no-cache --offline pip install --python {python}"
LOCAL = "--no-index --find-links . --target site"


def shell(script):
    """Each {name} becomes the path of that tool."""
    return re.sub(
        r"\{([\w.+-]+)\}",
        lambda name: shlex.quote(sys.executable if name[1] == "python" else tool(name[1])),
        script,
    )


@pytest.fixture
def explain(tmp_path):
    """Runs the steps, of which only the last must fail, and explains what that one printed."""

    def explain(*steps, files=None):
        for name, text in (SOURCES | (files or {})).items():
            (tmp_path / name).parent.mkdir(exist_ok=True)
            (tmp_path / name).write_text(text + "\n")
        env = {k: v for k, v in os.environ.items() if not k.startswith(("PIP_", "UV_"))}
        options = {"cwd": tmp_path, "env": env | {"LC_ALL": "C.UTF-8"}, "stdin": subprocess.DEVNULL}
        for step in steps[:-1]:
            run("sh", "-ec", shell(step), **options)
        done = run("sh", "-c", f"exec 2>&1; {shell(steps[-1])}", check=False, **options)
        print(done.stdout)
        assert done.returncode
        (tmp_path / "failed.log").write_text(done.stdout)
        return symscope.explain(tmp_path / "failed.log")

    return explain


def assert_cause(result, kind, subject):
    assert [finding.rule for finding in result.findings] == [kind]
    subjects = result.findings[0].subjects
    assert subject is None or subject in [s.rpartition("/")[2] for s in subjects], subjects
    assert result.first_error is None


def cases(table):
    return pytest.mark.parametrize("case", table.values(), ids=list(table))


# Each case is a kind, a subject, and the steps. LD stands for the driver with each linker.
ELF = {
    "undefined": ("undefined-reference", "answer", "LD main.c"),
    "string-abi": (
        "cxx11-abi-mismatch", "greet(std::__cxx11::basic_string<char>*)", "LD string.cc",
    ),
    "duplicate": ("duplicate-symbol", "answer", "LD main.c answer.c answer.c"),
    "library": ("library-not-found-at-link", "absent", "LD main.c -labsent"),
    "non-pic": ("non-pic-relocation", "data.o", "{gcc} -fno-pic -c data.c", "LD -shared data.o"),
    "processor": ("wrong-architecture", "answer.o", f"{RISCV} -c answer.c", "LD main.c answer.o"),
    "32-bit": ("wrong-architecture", "answer.o", "{gcc} -m32 -c answer.c", "LD main.c answer.o"),
    "skipped": (
        "wrong-architecture", "libanswer.so",
        f"{RISCV} -shared answer.c -o libanswer.so", "LD main.c -L. -lanswer",
    ),
    "overflow": ("relocation-overflow", None, "LD huge.c"),
}  # fmt: skip


@cases(ELF)
@pytest.mark.parametrize("linker", ["bfd", "gold", "lld", "mold"])
def test_elf_linkers(explain, linker, case):
    kind, subject, *steps = case
    driver = f"{{clang}} --ld-path={{ld.{linker}}}"
    assert_cause(explain(*(step.replace("LD ", f"{driver} ") for step in steps)), kind, subject)


LIBANSWER = f"{SHARED} answer.c -o libanswer.so"
LIBRELAY = f"{SHARED} relay.c -o librelay.so"
LINKERS = {
    "bfd-dso": (
        "dso-missing-from-command-line", "libanswer.so",
        LIBANSWER, f"{LIBRELAY} -L. -lanswer", "{gcc} both.c -L. -lrelay -Wl,-rpath-link,.",
    ),
    "bfd-needed": (
        "library-not-found-at-link", "libanswer.so",
        LIBANSWER, f"{LIBRELAY} -L. -lanswer", "rm libanswer.so", "{gcc} top.c -L. -lrelay",
    ),
    "bfd-archive": ("library-not-found-at-link", "libabsent.a", "{gcc} main.c libabsent.a"),
    "clang-archive": ("library-not-found-at-link", "libabsent.a", "{clang} main.c libabsent.a"),
    "bfd-hidden": ("hidden-symbol", "answer", "{gcc} uses_hidden.c"),
    "lld-hidden": ("hidden-symbol", "answer", "{clang} -fuse-ld=lld uses_hidden.c"),
    "bfd-hidden-dso": ("hidden-symbol", "answer", LIBRELAY, "{gcc} top.c hidden.c librelay.so"),
    "lld-hidden-dso": (
        "hidden-symbol", "answer", LIBRELAY, "{clang} -fuse-ld=lld top.c hidden.c librelay.so",
    ),
    "lld-shlib": (
        "undefined-reference", "answer", LIBRELAY, "{clang} -fuse-ld=lld top.c librelay.so",
    ),
    "bfd-lto": (
        "toolchain-mismatch", "answer.o",
        "{gcc} -flto -c answer.c", "{gcc} -fno-lto -fno-use-linker-plugin main.c answer.o",
    ),
    "riscv-non-pic": (
        "non-pic-relocation", "data.o", f"{RISCV} -fno-pic -c data.c", f"{RISCV} -shared data.o",
    ),
    "riscv-host-object": (
        "wrong-architecture", "answer.o", "{gcc} -c answer.c", f"{RISCV} main.c answer.o",
    ),
    "riscv-float-abi": (
        "wrong-architecture", "answer.o",
        f"{RISCV} -mabi=lp64 -c answer.c", f"{RISCV} main.c answer.o",
    ),
    "mingw-undefined": ("undefined-reference", "answer", f"{MINGW} main.c"),
    "mingw-duplicate": ("duplicate-symbol", "answer", f"{MINGW} main.c answer.c answer.c"),
    "mingw-library": ("library-not-found-at-link", "absent", f"{MINGW} main.c -labsent"),
    "mingw-dllimport": ("wrong-export-macro", None, f"{MINGW} import.cc"),
    "mingw-definition": ("wrong-export-macro", None, f"{MINGW} -xc++ -c export.c"),
    "ld64-undefined": ("undefined-reference", "_answer", f"{MAC} main.c", f"{LD64} main.o"),
    "ld64-duplicate": (
        "duplicate-symbol", "_answer",
        f"{MAC} answer.c hidden.c", f"{LD64} -dylib answer.o hidden.o",
    ),
    "ld64-library": (
        "library-not-found-at-link", "absent", f"{MAC} main.c", f"{LD64} main.o -labsent",
    ),
    "ld64-framework": (
        "library-not-found-at-link", "Absent", f"{MAC} main.c", f"{LD64} main.o -framework Absent",
    ),
    "ld64-processor": (
        "wrong-architecture", "answer.o",
        f"{MAC} main.c", f"{MAC} -target x86_64-apple-macos12 answer.c", f"{LD64} main.o answer.o",
    ),
    "ld64-bundle": (
        "module-library-linked", "answer.so",
        f"{MAC} main.c answer.c", f"{LD64} -bundle answer.o -o answer.so",
        f"{LD64} main.o answer.so",
    ),
    "link-undefined": ("undefined-reference", "answer", f"{MSVC} main.c", f"{LINK} main.o"),
    "link-duplicate": (
        "duplicate-symbol", "answer",
        f"{MSVC} main.c answer.c", "cp answer.o again.o", f"{LINK} main.o answer.o again.o",
    ),
    "link-library": (
        "library-not-found-at-link", "absent", f"{MSVC} main.c", f"{LINK} main.o absent.lib",
    ),
    "link-processor": (
        "wrong-architecture", "answer.o", f"{MSVC} main.c",
        f"{MSVC} -target aarch64-pc-windows-msvc answer.c", f"{LINK} main.o answer.o",
    ),
    "link-dllimport": ("wrong-export-macro", None, f"{MSVC} import.cc", f"{LINK} import.o"),
    "link-definition": ("wrong-export-macro", None, f"{MSVC} export.c"),
    "link-runtime": (
        "runtime-library-mismatch", "RuntimeLibrary", f"{MSVC} main.c answer.c",
        f"{LINK} main.o answer.o /failifmismatch:RuntimeLibrary=MT "
        "/failifmismatch:RuntimeLibrary=MD",
    ),
}  # fmt: skip
COMPILERS = {
    "gcc-header": ("header-not-found", "absent.h", "{gcc} -c absent.c"),
    "clang-header": ("header-not-found", "absent.h", "{clang} -c absent.c"),
    "gcc-intrinsics": ("unsupported-processor", "immintrin.h", f"{RISCV} -c simd.c"),
    "clang-intrinsics": (
        "unsupported-processor", None, f"{MAC} -ffreestanding -ferror-limit=1 simd.c",
    ),
    "gcc-flag": ("unsupported-processor", "-mavx2", f"{RISCV} -mavx2 -c main.c"),
    "gcc-native": ("unsupported-processor", "-march=native", f"{RISCV} -march=native -c main.c"),
    "clang-flag": ("unsupported-processor", "-mavx2", f"{MAC} -mavx2 main.c"),
    "gcc-standard": ("build-tool-version", None, "{gcc} -std=c++97 -c string.cc"),
    "clang-standard": ("build-tool-version", None, "{clang} -std=c++97 -c string.cc"),
    "gcc-full": ("disk-full", None, "{gcc} -S main.c -o - >/dev/full"),
}  # fmt: skip
IMPORT = "{python} -c 'import module'"
LOADERS = {
    "glibc-version": (
        "symbol-version-not-found", "V_2", f"{LIBANSWER} -Wl,--version-script=new.map",
        "{gcc} main.c -L. -lanswer -Wl,-rpath,.", f"{LIBANSWER} -Wl,--version-script=old.map",
        "./a.out",
    ),
    "import-library": (
        "library-not-found-at-load", "libanswer.so",
        LIBANSWER, f"{SHARED} relay.c -L. -lanswer -o module.so", IMPORT,
    ),
    "import-symbol": (
        "undefined-symbol-at-import", "answer", f"{SHARED} relay.c -o module.so", IMPORT,
    ),
    "import-entry": (
        "wrong-python-abi", "PyInit_module", f"{SHARED} answer.c -o module.so", IMPORT,
    ),
    "import-32-bit": (
        "wrong-architecture", "module.so", f"{SHARED} -m32 -nostdlib answer.c -o module.so", IMPORT,
    ),
    "import-text": ("unloadable-binary", "module.so", "cp open.c module.so", IMPORT),
    "import-empty": ("unloadable-binary", "module.so", "touch module.so", IMPORT),
    "import-program": (
        "unloadable-binary", "module.so", "{gcc} main.c answer.c -o module.so", IMPORT,
    ),
}  # fmt: skip


@cases(LINKERS | COMPILERS | LOADERS)
def test_toolchains(explain, case):
    kind, subject, *steps = case
    assert_cause(explain(*steps), kind, subject)


PROGRAM = "CC -shared -fPIC answer.c -o libanswer.so; CC main.c -L. -lanswer -Wl,-rpath,."
OPEN = "CC open.c; ./a.out ./module.so"
LIBC = {
    "library": ("library-not-found-at-load", "libanswer.so", PROGRAM, "rm libanswer.so", "./a.out"),
    "symbol": (
        "undefined-symbol-at-import", "answer", PROGRAM, "CC -shared other.c -o libanswer.so",
        "./a.out",
    ),
    "open-symbol": (
        "undefined-symbol-at-import", "answer", "CC -shared -fPIC relay.c -o module.so", OPEN,
    ),
    "open-absent": ("library-not-found-at-load", "module.so", OPEN),
    "static-tls": ("static-tls", "module.so", "CC -shared -fPIC tls.c -o module.so", OPEN),
}  # fmt: skip


@cases(LIBC)
@pytest.mark.parametrize("compiler", ["{gcc}", "{musl-gcc}"])
def test_loaders(explain, compiler, case):
    kind, subject, *steps = case
    assert_cause(explain(*(step.replace("CC ", f"{compiler} ") for step in steps)), kind, subject)


# A kind, a subject, and the project's text.
CMAKE = {
    "config": ("package-not-found", "Absent", "find_package(Absent REQUIRED)"),
    "module": ("package-not-found", "ZLIB", "find_package(ZLIB REQUIRED)"),
    "pkg-config": (
        "package-not-found", "absent",
        "find_package(PkgConfig)\npkg_check_modules(A REQUIRED absent)",
    ),
    "library": ("package-not-found", "absent", "find_library(A absent REQUIRED)"),
    "openssl": ("openssl-missing", "OpenSSL", "find_package(OpenSSL REQUIRED)"),
    "version": ("build-tool-version", "CMake", "cmake_minimum_required(VERSION 99.0)"),
    "compiler": ("compiler-missing", None, "set(CMAKE_CXX_COMPILER absent)\nenable_language(CXX)"),
    "module-linked": (
        "module-library-linked", "m",
        "enable_language(C)\nadd_library(m MODULE answer.c)\n"
        "add_executable(a main.c)\ntarget_link_libraries(a m)",
    ),
    "embed": (
        "development-embed-missing", "Python::Python",
        "enable_language(C)\nadd_executable(a main.c)\ntarget_link_libraries(a Python::Python)",
    ),
}  # fmt: skip


@cases(CMAKE)
def test_cmake(explain, case):
    kind, subject, text = case
    project = f"cmake_minimum_required(VERSION 3.20)\nproject(demo NONE)\n{text}"
    empty = "-DCMAKE_FIND_ROOT_PATH=empty -DCMAKE_FIND_ROOT_PATH_MODE_INCLUDE=ONLY"
    command = f"{{cmake}} -B build {empty} -DCMAKE_FIND_ROOT_PATH_MODE_PROGRAM=NEVER"
    assert_cause(explain(command, files={"CMakeLists.txt": project}), kind, subject)


MESON = {
    "dependency": ("package-not-found", "absent", "project('a')\ndependency('absent')"),
    "library": (
        "package-not-found", "absent",
        "project('a', 'c')\nmeson.get_compiler('c').find_library('absent')",
    ),
    "header": (
        "header-not-found", "absent.h",
        "project('a', 'c')\nmeson.get_compiler('c').has_header('absent.h', required: true)",
    ),
    "program": ("compiler-missing", "absent", "project('a')\nfind_program('absent')"),
    "compiler": ("compiler-missing", "absent", "project('a', 'fortran')"),
    "version": ("build-tool-version", "Meson", "project('a', meson_version: '>=99')"),
}  # fmt: skip


@cases(MESON)
def test_meson(explain, case):
    kind, subject, text = case
    assert_cause(
        explain("FC=absent {meson} setup build", files={"meson.build": text}), kind, subject
    )


def write_wheel(folder, tag, metadata="", module=None):
    files = {
        "demo-1.0.dist-info/METADATA": "Metadata-Version: 2.1\nName: demo\nVersion: 1.0\n"
        + metadata,
        "demo-1.0.dist-info/WHEEL": f"Wheel-Version: 1.0\nRoot-Is-Purelib: false\nTag: {tag}\n",
        **({"demo/module.so": module} if module else {}),
    }
    record = "demo-1.0.dist-info/RECORD"
    with zipfile.ZipFile(folder / f"demo-1.0-{tag}.whl", "w") as wheel:
        for name, content in files.items():
            wheel.writestr(name, content)
        wheel.writestr(record, "".join(f"{name},,\n" for name in [*files, record]))


# The package to blame, what is asked for, and the one wheel's tag and metadata.
WHEELS = {
    "absent": ("absent", "absent", "py3-none-any"),
    "version": ("demo", "'demo>=2'", "py3-none-any"),
    "platform": ("demo", "demo", "py3-none-win_arm64"),
    "abi": ("demo", "demo", "cp36-cp36m-manylinux1_x86_64"),
    "file": ("demo", "./demo-*.whl", "py3-none-win_arm64"),
    "python": ("demo", "demo", "py3-none-any", "Requires-Python: >=3.99\n"),
}


# pip has the same words for the first four.
@pytest.mark.parametrize(
    ("installer", "case"),
    [pytest.param(UV, name, id=f"uv-{name}") for name in WHEELS]
    + [pytest.param(PIP, name, id=f"pip-{name}") for name in ("platform", "file", "python")],
)
def test_no_wheel(explain, tmp_path, installer, case):
    package, wanted, *wheel = WHEELS[case]
    write_wheel(tmp_path, *wheel)
    assert_cause(explain(f"{installer} {LOCAL} {wanted}"), "no-matching-wheel", package)


@pytest.mark.parametrize(
    ("installer", "package", "kind"),
    [(PIP, "absent", "missing-build-requirement"), (UV, "torch", "torch-missing-build-isolation")],
    ids=["pip", "uv"],
)
def test_build_isolation(explain, installer, package, kind):
    files = {
        "demo/pyproject.toml": "[build-system]\nrequires=[]\nbuild-backend='b'\nbackend-path=['.']",
        "demo/b.py": f"def get_requires_for_build_wheel(*_, **__):\n    import {package}",
    }
    assert_cause(explain(f"{installer} {LOCAL} ./demo", files=files), kind, package)


AUDITWHEEL = {
    "library": (
        "repair-cannot-locate-library", "libanswer.so", "manylinux_2_34_x86_64",
        f"{LIBANSWER}; {SHARED} relay.c -L. -lanswer -Wl,--no-as-needed -o module.so",
    ),
    "too-new": (
        "repair-platform-too-new", "manylinux_2_17_x86_64", "manylinux_2_17_x86_64",
        f"{SHARED} open.c -o module.so",
    ),
    "processor": ("wrong-architecture", None, "auto", f"{RISCV} -shared -fPIC open.c -o module.so"),
}  # fmt: skip


@cases(AUDITWHEEL)
def test_auditwheel(explain, tmp_path, case):
    kind, subject, platform, build = case
    for name, text in SOURCES.items():
        (tmp_path / name).write_text(text)
    run("sh", "-ec", shell(build), cwd=tmp_path)
    write_wheel(tmp_path, "py3-none-linux_x86_64", module=(tmp_path / "module.so").read_bytes())
    # Nothing gets as far as being patched, and Debian 12's patchelf is too old for auditwheel.
    command = f"{{auditwheel}} repair --patcher none --plat {platform} demo-*.whl"
    assert_cause(explain(command), kind, subject)


ORDINARY = {
    "gcc": "{gcc} -c typo.c",
    "clang": "{clang} -c typo.c",
    "source": "{clang} -c nowhere.c",
    "option": "{gcc} -c -mistake main.c",
    "warning": f"{RISCV} -shared answer.c -o libm.so; "
    "{gcc} main.c answer.c -L. -lm; {gcc} typo.c",
}


@cases(ORDINARY)
def test_an_ordinary_error_gets_no_diagnosis(explain, case):
    result = explain(case)
    assert not result.findings
    assert result.first_error
