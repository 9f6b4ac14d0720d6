"""undeclared-dependency, loose-pin, build-path and leaked-exports."""

import pytest

import symscope
from tests.support.results import only, verdicts


def borrowing(linux, requires, cxx=True):
    core = linux.library("base/lib/libcore.so.2", "int core(void) { return 1; }", cxx=cxx)
    ext = linux.extension(
        "app.ext", "CALLS(core)", needs=[core], rpath="$ORIGIN/../base/lib", cxx=cxx
    )
    return symscope.check(
        linux.wheel("app", ext, requires=requires), with_=linux.wheel("base", core)
    )


def test_an_undeclared_lender_comes_with_the_exclude_flags(linux):
    report = borrowing(linux, [])

    assert verdicts(report) == [("warning", "undeclared-dependency")]
    assert "auditwheel repair --exclude libcore.so.2" in report.findings[0].fix


@pytest.mark.parametrize("requirement", ["base", "Base>=1.0", "base!=2", "base; os_name ~= 'x'"])
def test_cxx_symbols_need_an_upper_bound(linux, requirement):
    report = borrowing(linux, [requirement])

    assert verdicts(report) == [("warning", "loose-pin")]
    assert "base==1.0.*" in report.findings[0].fix
    assert "auditwheel repair --exclude libcore.so.2" in report.findings[0].fix


@pytest.mark.parametrize("requirement", ["base==1.0", "base~=1.0", "base>=1,<2", "base==1.*"])
def test_any_ceiling_will_do(linux, requirement):
    assert verdicts(borrowing(linux, [requirement])) == []


def test_c_symbols_need_no_upper_bound(linux):
    assert verdicts(borrowing(linux, ["base"], cxx=False)) == []


def test_an_unused_build_path_is_a_note(linux):
    ext = linux.extension("pkg.ext", rpath="$ORIGIN:/home/builder/out")

    finding = only(symscope.check(linux.wheel("pkg", ext)), "build-path")

    assert (finding.severity, finding.message.splitlines()[1]) == ("note", "/home/builder/out")


def test_a_prefix_that_is_a_known_librarys_name_is_counted_with_it(linux):
    names = ("xmlParseFile", "xmlFreeDoc", "libxml2_helper")
    source = "".join(f"int {name}(void) {{ return 1; }}" for name in names)
    report = symscope.check(linux.wheel("pkg", linux.extension("pkg.ext", source)))

    assert only(report, "leaked-exports").message.splitlines()[:2] == [
        "pkg exports 3 symbols that nothing imports",
        "libxml2 (3)",
    ]


def test_a_known_library_that_a_module_exports_is_a_note(linux):
    source = "int ZSTD_compress(void) { return 1; }"

    finding = only(
        symscope.check(linux.wheel("pkg", linux.extension("pkg.ext", source))), "leaked-exports"
    )

    assert (finding.severity, finding.symbols) == ("note", ("ZSTD_compress",))
    hidden = linux.extension("pkg.ext", source, flags=["-fvisibility=hidden"])
    assert symscope.check(linux.wheel("pkg", hidden)).findings == ()
