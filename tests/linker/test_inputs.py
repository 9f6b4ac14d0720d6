"""Commands as builds write them, and every kind of input file."""

import json

import pytest

import symscope
from symscope.linker.dialects.words import split_posix, split_windows
from tests.linker.conftest import LD64
from tests.support.results import cli, only, verdicts

USES = "int f(void); int use(void) { return f(); }"
F = "int f(void) { return 1; }"


@pytest.fixture
def simple(bench):
    bench.object("m.o", USES)
    (bench.folder / "my libs").mkdir()
    bench.archive("'my libs/libf.a'", f=F, spare="int spare(void) { return 0; }")
    return bench


@pytest.mark.parametrize(
    "line",
    [
        "gcc -shared -o x.so m.o -L 'my libs' -lf",
        "ccache x86_64-linux-gnu-g++-12 -O2 -isystem m.o -D X -shared m.o '-Lmy libs' -l:libf.a",
        "env LC_ALL=C clang-19 -fuse-ld=lld -shared m.o '-Wl,-L,my libs,-Bstatic,-l,f,-Bdynamic'",
        "cc -shared m.o -Xlinker -rpath -Xlinker /x -Wl,-soname,x,-z,now 'my libs/libf.a'",
        "ld.gold -m elf_x86_64 -shared -Map map m.o '--library-path=my libs' --library f",
        "gcc -shared @objects.rsp",
        "gcc -shared -Wl,@objects.rsp",
        "\": && cc -shared m.o 'my libs/libf.a' && :\"",
    ],
)
def test_spellings_of_one_link(simple, line):
    simple.write("objects.rsp", "m.o\r\n@nested.rsp\r\n")
    simple.write("nested.rsp", '"my libs/libf.a"')

    report = simple.predict(line)

    assert (report.members, report.unchecked) == (("my libs/libf.a(f.o)",), ())


def test_whole_archives_and_forced_names_take_unneeded_members(simple):
    for options in (
        "--whole-archive -lf --no-whole-archive",
        "--push-state --whole-archive -lf --pop-state",
        "-u spare -lf",
    ):
        assert len(simple.predict(f"ld -shared m.o '-Lmy libs' {options}").members) == 2


def test_wrap_redirects_a_reference(simple):
    simple.object("wrap.o", "int __real_f(void); int __wrap_f(void) { return __real_f(); }")

    report = simple.predict("ld -shared -z defs --wrap=f m.o wrap.o 'my libs/libf.a'")

    assert dict(report.links[0].suppliers) == {"__wrap_f": "wrap.o", "f": "my libs/libf.a(f.o)"}


def test_a_linker_script_stands_for_its_libraries(bench):
    bench.object("m.o", USES + "CALLS(g)")
    bench.shared("libf.so.1", F)
    bench.archive("libf_nonshared.a", g="int g(void) { return 1; }")
    bench.write(
        "libf.so",
        "/* GNU ld script */ OUTPUT_FORMAT(elf64-x86-64)\n"
        "GROUP ( libf.so.1 AS_NEEDED ( -lf_nonshared ) )",
    )

    suppliers = bench.predict("ld -shared -z defs m.o -L. -lf").links[0].suppliers

    assert dict(suppliers) == {"f": "libf.so.1", "g": "./libf_nonshared.a(g.o)"}


@pytest.mark.parametrize(
    "form", ["--format=gnu rcs", "--format=bsd rcs", "--format=coff rcs", "--thin rcs", "rcS"]
)
def test_archive_formats(bench, form):
    bench.object("m.o", USES)
    bench.object("a_member_with_a_long_name.o", F)
    bench.run(f"llvm-ar {form} libf.a a_member_with_a_long_name.o")

    assert bench.predict("ld.lld -shared m.o libf.a").members == (
        "libf.a(a_member_with_a_long_name.o)",
    )


def test_a_universal_archive_gives_the_links_slice(bench):
    for bench.system in ("intel", "macos"):
        bench.archive(f"{bench.system}.a", **{bench.system: F})
    bench.run("llvm-lipo -create intel.a macos.a -output libf.a")
    bench.object("m.o", USES)

    assert bench.predict(f"{LD64} m.o libf.a").members == ("libf.a(macos.o)",)


TBD_4 = """--- !tapi-tbd
tbd-version: 4
targets: [ x86_64-macos, arm64e-macos ]
install-name: '/usr/lib/libf.dylib'
exports:
  - targets: [ x86_64-macos ]
    symbols: [ _g ]
  - targets: [ x86_64-macos, arm64e-macos ]
    symbols: [ _other,
               _f ]
...
"""
TBD_5 = {
    "tapi_tbd_version": 5,
    "main_library": {
        "target_info": [{"target": "x86_64-macos"}, {"target": "arm64-macos"}],
        "install_names": [{"name": "/usr/lib/libf.dylib"}],
        "exported_symbols": [
            {"text": {"global": ["_f"]}},
            {"targets": ["x86_64-macos"], "text": {"global": ["_g"]}},
        ],
    },
}


@pytest.mark.parametrize("stub", [TBD_4, json.dumps(TBD_5)])
def test_a_tbd_stub_exports_for_each_architecture(bench, stub):
    bench.system = "macos"
    bench.write("libf.tbd", stub)
    bench.object("m.o", USES + "CALLS(g)")

    report = bench.predict(f"{LD64} m.o -L. -lf")

    assert dict(report.links[0].suppliers) == {"_f": "./libf.tbd"}
    assert only(report, "undefined-symbol").symbols == ("_g",)


def test_apples_lists_and_forced_loads(bench):
    bench.system = "macos"
    bench.object("m.o", "")
    bench.archive("libf.a", f=F, g="int g(void) { return 1; }")
    bench.write("objects", "m.o\n")
    bench.write("exports", "# public\n_f\n_never_*\n")

    listed = bench.predict(
        "clang -dynamiclib -filelist objects -Wl,-exported_symbols_list,exports libf.a -arch arm64"
    )

    assert (listed.members, listed.findings) == (("libf.a(f.o)",), ())
    assert len(bench.predict("clang -bundle m.o -Wl,-force_load,libf.a").members) == 2


def test_apples_ld_loads_every_object_before_any_member_unlike_its_stand_in(bench):
    bench.system = "macos"
    bench.object("m.o", USES)
    bench.archive("libf.a", f=F)
    bench.object("late.o", F)

    assert bench.predict("ld -arch arm64 -dylib m.o libf.a late.o").findings == ()
    assert verdicts(bench.predict(f"{LD64} m.o libf.a late.o")) == [("error", "duplicate-symbol")]
    assert not bench.links(f"{LD64} m.o libf.a late.o")


def test_link_exe_prefers_the_same_library_unlike_its_stand_in(bench):
    bench.system = "windows"
    bench.object("m.obj", "CALLS(outer)")
    bench.archive("first.lib", f=F)
    bench.archive("second.lib", outer="int f(void); int outer(void) { return f(); }", f=F)

    def supplier(linker):
        return bench.predict(f"{linker} /dll m.obj first.lib second.lib").links[0].suppliers["f"]

    assert (supplier("link.exe"), supplier("lld-link")) == ("second.lib(f.o)", "first.lib(f.o)")


def test_a_utf16_response_file_def_file_and_default_library(bench):
    bench.system = "windows"
    (bench.folder / "My Libs").mkdir()
    bench.archive("'My Libs/Core.lib'", f=F, g="int g(void) { return 1; }", spare="int spare;")
    bench.object("m.obj", '#pragma comment(lib, "core")\n' + USES)
    bench.write(
        "api.def",
        "LIBRARY x\r\nEXPORTS ; public\r\n  renamed = g @2 NONAME\r\n  away=other.thing\r\n",
    )
    options = '/NOLOGO /OUT:"out dir\\x.dll" /DLL /LIBPATH:".\\My Libs" /DEF:api.def\r\n'
    options += ".\\m.obj x.res kernel32.lib"
    (bench.folder / "link.rsp").write_text(options, encoding="utf-16")

    report = symscope.link(command=[r"C:\VS\bin\link.exe", "@link.rsp"], cwd=bench.folder)

    assert sorted(member.rpartition("(")[2] for member in report.members) == ["f.o)", "g.o)"]
    assert (report.findings, report.unchecked, report.links[0].output) == ((), (), r"out dir\x.dll")


def test_a_bigobj_and_mingws_import_libraries(bench):
    bench.write("m.c", "extern int data; int f(void); int use(void) { return f() + data; }")
    bench.write("core.c", F + "int data = 1;")
    gcc = "x86_64-w64-mingw32-gcc"
    bench.run(f"{gcc} -Wa,-mbig-obj -c m.c")
    bench.run(f"{gcc} -shared core.c -o core.dll -Wl,--out-implib,libcore.dll.a")

    report = bench.predict(f"{gcc} -shared m.o -L. -lcore")

    assert (verdicts(report), bench.links(f"{gcc} -shared m.o -L. -lcore")) == ([], True)
    assert report.links[0].suppliers["f"].startswith("./libcore.dll.a(")


def test_lto_members_are_taken_by_the_index_and_said_to_be_unchecked(bench):
    bench.object("m.o", USES)
    bench.archive("libf.a", "-flto", f="int g(void); int f(void) { return g(); }")

    report = bench.predict("clang -shared -fuse-ld=lld -Wl,-z,defs m.o libf.a")

    assert (report.members, report.findings) == (("libf.a(f.o)",), ())
    assert [(item.id, item.files) for item in report.unchecked] == [("link:lto", report.members)]


def test_an_absent_library_is_unchecked_and_no_undefined_symbol(simple):
    report = simple.predict("gcc -shared -Wl,-z,defs m.o -lnowhere")

    assert (report.findings, report.unchecked[0].files) == ((), ("-lnowhere",))


@pytest.mark.parametrize("name", ["m.o", "my libs/libf.a"])
@pytest.mark.parametrize("length", [0, 30, 150])
def test_a_cut_input_is_reported_as_unreadable(simple, name, length):
    path = simple.folder / name
    path.write_bytes(path.read_bytes()[:length])

    report = simple.predict("gcc -shared -Wl,-z,defs m.o 'my libs/libf.a'")

    assert verdicts(report) == [("error", "unreadable-file")]
    assert report.findings[0].files == (name,)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ([], "give either a build folder"),
        (["."], "no build.ninja here"),
        (["--", "ar", "rcs", "x.a"], "not a link"),
        (["--", "gcc", "-c", "x.c"], "not a link"),
        (["--", "gcc", "@gone.rsp"], "gone.rsp: no such file"),
    ],
)
def test_bad_commands_are_status_two(arguments, cause):
    result = cli("link", *arguments)

    assert (result.exit_code, cause in result.stderr) == (2, True)


def test_quoting():
    assert split_posix(r"""a\ b 'c "d' "e \" \f"g '' """) == ["a b", 'c "d', 'e " \\fg', ""]
    assert split_windows(r'a\b "c d\\" /x:"e f"\"g ""') == ["a\\b", "c d\\", '/x:e f"g', ""]


@pytest.mark.parametrize(
    ("driver", "function"),
    [("nvcc", "cudaMalloc"), ("mpicc", "MPI_Init"), ("gcc -fopenmp", "omp_get_max_threads")],
)
def test_a_driver_brings_its_own_runtime(bench, driver, function):
    bench.object("m.o", f"CALLS({function})")

    assert bench.predict(f"{driver} m.o").findings == ()
    assert only(bench.predict("gcc m.o"), "undefined-symbol").symbols == (function,)


def test_every_architecture_of_a_universal_link(bench):
    bench.object("arm.o", "int f(void) { return 1; }", system="macos")
    bench.object("intel.o", "int gone(); int f() { return gone(); }", system="intel", cxx=True)
    bench.run("llvm-lipo -create arm.o intel.o -output both.o")

    report = bench.predict("clang -arch arm64 -arch x86_64 -dynamiclib both.o -o both.dylib")

    assert [finding.rule for finding in report.findings] == ["undefined-symbol"]
