import symscope
from tests.support.results import only, verdicts


def built_against_another(linux, then, now, user, **options):
    """A module that was linked to one build of a library, and is shipped with another."""
    old = linux.library("pkg/libcore.so", then, cxx=True, **options.get("old", {}))
    new = linux.library("pkg/libcore.so", now, cxx=True, **options.get("new", {}))
    ext = linux.extension("pkg.ext", user, needs=[old], rpath="$ORIGIN", cxx=True)
    return only(symscope.check(linux.wheel("pkg", ext, new)), "missing-symbol")


def test_an_undefined_symbol_is_an_error_and_a_weak_one_is_not(linux):
    source = (
        "CALLS(gone) WEAK int maybe(void); HIDDEN int use(void) { return maybe(); } CALLS(getpid)"
    )

    report = symscope.check(
        linux.wheel("pkg", linux.extension("pkg.ext", source, flags=["-fno-builtin"]))
    )

    assert verdicts(report) == [("error", "missing-symbol")]
    assert report.findings[0].symbols == ("gone",)


def test_a_changed_signature_shows_the_one_that_exists(linux):
    finding = built_against_another(
        linux,
        "namespace core { int open(int) { return 1; } }",
        "namespace core { int open(int, bool) { return 1; } }",
        "namespace core { int open(int); } HIDDEN int use() { return core::open(1); }",
    )

    assert finding.symbols == ("_ZN4core4openEi",)
    assert "exists: core::open(int, bool) in pkg/libcore.so" in finding.message


def test_the_other_string_abi_is_named_with_its_flag(linux):
    declare = 'int name(void) __asm__("{}");'
    old = declare.format("_ZN4core3setERKSs")
    new = declare.format("_ZN4core3setERKNSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEEE")
    body = "int name(void) { return 1; }"

    finding = built_against_another(
        linux, old + body, new + body, old + "HIDDEN int use() { return name(); }"
    )

    assert "-D_GLIBCXX_USE_CXX11_ABI=1" in finding.fix


def test_a_forgotten_extern_c_is_named(linux):
    finding = built_against_another(
        linux, "int core() { return 1; }", 'extern "C" int core() { return 1; }', "CALLS(core)"
    )

    assert 'extern "C"' in finding.fix


def test_a_version_that_the_library_lacks_is_named(linux, tmp_path):
    def script(version):
        (tmp_path / version).write_text(f"{version} {{ global: *; }};")
        return {"flags": [f"-Wl,--version-script={tmp_path / version}"]}

    source = "int core() { return 1; }"
    finding = built_against_another(
        linux, source, source, "CALLS(core)", old=script("CORE_2"), new=script("CORE_1")
    )

    assert (finding.severity, finding.symbols) == ("error", ("_Z4corev",))
    assert "needs CORE_2" in finding.message
    assert "has CORE_1" in finding.message


def test_a_function_that_only_glibc_has_is_missing_on_musl(musl, linux):
    source = "CALLS(__cxa_thread_atexit_impl)"

    finding = only(
        symscope.check(musl.wheel("pkg", musl.extension("pkg.ext", source))), "missing-symbol"
    )

    assert "musl does not" in finding.why
    assert verdicts(symscope.check(linux.wheel("pkg", linux.extension("pkg.ext", source)))) == []


def test_lazy_binding_puts_the_failure_off(linux):
    lazily = "import os, sys\nsys.setdlopenflags(os.RTLD_LAZY)\nfrom . import ext\n"
    ext = linux.extension("pkg.ext", "CALLS(gone)")

    report = symscope.check(linux.wheel("pkg", ext, files={"pkg/__init__.py": lazily}))

    assert verdicts(report) == [("warning", "missing-symbol")]


def test_a_flat_lookup_is_missing_only_if_it_cannot_be_the_systems(macos):
    source = """
    namespace solver { int run(); } HIDDEN int use() { return solver::run(); }
    extern "C" { CALLS(CFOdd) }
    """

    report = symscope.check(macos.wheel("pkg", macos.extension("pkg.ext", source, cxx=True)))

    assert only(report, "missing-symbol").symbols == ("__ZN6solver3runEv",)
    assert [item.id for item in report.unchecked] == ["system:macOS"]


def test_a_dll_that_lacks_an_export_is_named(windows):
    old = windows.library("pkg/core.dll", "EXPORT int core(void) { return 1; }")
    new = windows.library("pkg/core.dll", "EXPORT int other(void) { return 1; }")
    ext = windows.extension("pkg.ext", "CALLS(core)", needs=[old])

    finding = only(symscope.check(windows.wheel("pkg", ext, new)), "missing-symbol")

    assert (finding.severity, finding.files) == ("error", (ext.member, new.member))


UNLINKED = "void *malloc(unsigned long); HIDDEN void *use(void) { return malloc(1); } CALLS(CFOdd)"


def test_a_c_name_that_the_linker_sought_in_vain_is_a_warning_on_macos(macos):
    report = symscope.check(macos.wheel("pkg", macos.extension("pkg.ext", UNLINKED)))

    assert verdicts(report) == [("warning", "missing-symbol")]
    assert (report.findings[0].symbols, report.unchecked) == (("_CFOdd",), ())


def test_any_framework_may_load_the_one_that_has_a_name(macos):
    cocoa = macos.library("Cocoa", name="/System/Library/Frameworks/Cocoa.framework/Cocoa")

    report = symscope.check(macos.wheel("pkg", macos.extension("pkg.ext", UNLINKED, needs=[cocoa])))

    assert (verdicts(report), report.unchecked[0].id) == ([], "system:macOS")


def test_a_bundled_library_that_is_too_old_was_not_left_out(linux):
    old = linux.library("pkg/libvec.so", "EXPORT int vec_add(void) { return 1; }")
    ext = linux.extension(
        "pkg.ext", "CALLS(vec_add) CALLS(vec_later)", needs=[old], rpath="$ORIGIN"
    )

    finding = only(symscope.check(linux.wheel("pkg", ext, old)), "missing-symbol")

    assert "pkg/libvec.so has the rest of that library" in finding.why
