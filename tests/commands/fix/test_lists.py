import sys
from pathlib import Path

import lief

import symscope
from tests.commands.fix import apple, pools
from tests.support.tools import run, tool
from tests.support.wheels import unpack

FAILURE = "struct Failure { int code; }; struct Private { virtual ~Private() {} };"
CORE = FAILURE + 'Private spare; extern "C" void fail() { throw Failure{7}; }'
CATCHER = """
extern "C" void fail(); extern "C" int unused() { return 0; }
extern "C" int attempt() { try { fail(); } catch (Failure &f) { return f.code; } return 0; }
"""
MARKED = (
    "EXPORT int level = 1; EXPORT int used(void) { return 2; } EXPORT int spare(void) { return 3; }"
)


def test_modules_rebuilt_with_version_scripts_work_and_export_nothing_else(host_linux):
    def build(core_flags=(), ext_flags=()):
        core = host_linux.library("pkg/libcore.so", CORE, cxx=True, flags=core_flags)
        options = {"cxx": True, "needs": [core], "rpath": "$ORIGIN", "flags": ext_flags}
        return core, host_linux.extension("pkg.ext", FAILURE + CATCHER, **options)

    symscope.fix(host_linux.wheel("pkg", *build()), keep="attempt", emit="lists")
    built = build(*([f"-Wl,--version-script=lists/pkg.{n}.map"] for n in ("libcore", "ext")))

    names = (run(tool("llvm-nm"), "-DUj", item.path).stdout.split() for item in built)
    assert list(map(set, names)) == [
        {"fail", "_ZTI7Failure", "_ZTS7Failure"},
        {"PyInit_ext", "attempt", "_ZTI7Failure", "_ZTS7Failure"},
    ]
    code = "import ctypes, pkg.ext; print(ctypes.CDLL(pkg.ext.__file__).attempt())"
    site = unpack("site", host_linux.wheel("pkg", *built))
    assert run(sys.executable, "-c", code, cwd=site).stdout == "7\n"


def test_symbol_versions_survive(linux):
    Path("old.map").write_text("V1 { pool_create; }; V2 { pool_threads; spare; } V1;")
    source = pools.NEW + "int spare;"
    core = linux.library("pkg/libcore.so", source, flags=["-Wl,--version-script=old.map"])
    ext = linux.extension("pkg.ext", pools.USER, needs=[core], rpath="$ORIGIN")

    symscope.fix(linux.wheel("pkg", core, ext), emit=".")

    core = linux.library(core.member, source, flags=["-Wl,--version-script=pkg.libcore.map"])
    exported = run(tool("llvm-nm"), "-DUj", core.path).stdout.split()
    assert exported == ["pool_create@@V1", "pool_threads@@V2"]


def test_apples_list(macos):
    def build(*flags):
        return macos.extension("pkg.ext", pools.WEAK_NEW + pools.USER, flags=flags)

    symscope.fix(macos.wheel("pkg", build()), keep="thr*", emit=".")

    ext = build("-exported_symbols_list", "pkg.ext.exp")
    assert apple.exports(ext.path) == [{"_PyInit_ext", "_threads"}]
    assert symscope.check(macos.wheel("pkg", ext)).findings == ()


def test_a_def_file(windows):
    core = windows.library("pkg/core.dll", MARKED)
    user = "__declspec(dllimport) extern int level; int get(void) { return level; } CALLS(used)"
    ext = windows.extension("pkg.ext", user, needs=[core])

    symscope.fix(windows.wheel("pkg", core, ext), emit=".")

    assert Path("pkg.core.def").read_text().split() == ["EXPORTS", "level", "DATA", "used"]
    core = windows.library(core.member, MARKED.replace("EXPORT", ""), flags=["/def:pkg.core.def"])
    parsed = lief.PE.parse(str(core.path))
    assert [entry.name for entry in parsed.get_export().entries] == ["level", "used"]
    assert symscope.check(windows.wheel("pkg", core, ext)).findings == ()


def test_a_dll_rebuilt_with_its_def_file_works_under_wine(windows, wine):
    core = windows.library("pkg/core.dll", MARKED)
    user = """
    __declspec(dllimport) extern int level; int used(void);
    EXPORT int get(void) { return 10 * level + used(); }
    """
    ext = windows.extension("pkg.ext", user, needs=[core])
    symscope.fix(windows.wheel("pkg", core, ext), emit=".")
    core = windows.library(core.member, MARKED.replace("EXPORT", ""), flags=["/def:pkg.core.def"])
    site = Path(unpack("site", windows.wheel("pkg", core, ext))).resolve()
    Path("main.c").write_text(f"""
    #include <windows.h>
    int main(void) {{
        HMODULE ext = LoadLibraryA("{Path(ext.member).name}");
        if (!ext || GetProcAddress(GetModuleHandleA("core.dll"), "spare")) return 1;
        return GetProcAddress(ext, "get")();
    }}
    """)
    run(tool("x86_64-w64-mingw32-gcc"), "main.c", "-o", site / "pkg/main.exe")

    assert wine(site / "pkg/main.exe") == (12, "")
