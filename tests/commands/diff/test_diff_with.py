from pathlib import Path

import pytest

import symscope
from tests.commands.diff.building import archive, compiled, core, functions, raw, release
from tests.support.results import cli, only, verdicts
from tests.support.wheels import unpack

MISSING, SHADOWED = ("error", "missing-symbol"), ("warning", "shadowed-archive")


def app(system, source, *needs, **options):
    return system.wheel("app", system.extension("app._ext", source, needs=needs, **options))


def diff_of(system, old, new, own):
    wheels = system.wheel("dep", *old, version="1"), system.wheel("dep", *new, version="2")
    return symscope.diff(*wheels, with_=own)


def test_a_wheel_needs_names_that_are_gone(system):
    old = core(system, functions("kept", "gone", "gone_too", "unused"))
    own = app(system, "CALLS(kept) CALLS(gone) CALLS(gone_too)", old)

    diff = diff_of(system, [old], [core(system, functions("kept"))], own)

    assert verdicts(diff) == [MISSING]
    assert diff.findings[0].symbols == raw(system, "gone", "gone_too")
    assert diff.findings[0].files == (f"app/_ext{system.module_suffix}", old.member)


def test_an_archive_needs_a_name_that_is_gone(system):
    own = archive(system, "libown.a", "CALLS(gone) CALLS(kept) CALLS(elsewhere)")
    wheels = release(system, "1", "kept", "gone"), release(system, "2", "kept")

    assert only(symscope.diff(*wheels, with_=own), "missing-symbol").symbols == raw(system, "gone")
    assert cli("diff", *wheels, "--with", own).exit_code == 1
    assert cli("diff", *wheels, "--with", own, "--fail-on", "never").exit_code == 0


def test_dllimport_is_a_need(windows):
    own = compiled(windows, "own.obj", "__declspec(dllimport) int f(void); int g() { return f(); }")

    diff = symscope.diff(release(windows, "1", "f"), release(windows, "2", "h"), with_=own)

    assert only(diff, "missing-symbol").symbols == ("f",)


def test_a_weak_reference_and_a_runtime_name_are_not_missed(linux):
    old = core(linux, functions("optional", "getpid"))
    own = app(linux, "WEAK int optional(void); CALLS(optional) CALLS(getpid)", old)

    assert diff_of(linux, [old], [core(linux, "")], own).findings == ()


@pytest.mark.parametrize(("name", "expected"), [("linux", []), ("macos", [MISSING])])
def test_a_move_to_a_dependency_breaks_only_two_level_lookups(request, name, expected):
    system = request.getfixturevalue(name)
    old, base = core(system, functions("f")), system.library("dep/libbase.so", functions("f"))

    diff = diff_of(
        system, [old], [core(system, "", needs=[base]), base], app(system, "CALLS(f)", old)
    )

    assert verdicts(diff) == expected
    assert all("moved to dep/libbase.so" in finding.message for finding in diff.findings)


def test_a_move_to_a_reexported_library_breaks_nothing(macos):
    old, base = core(macos, functions("f")), macos.library("dep/libbase.dylib", functions("f"))
    new = core(macos, "", flags=["-reexport_library", base.path])

    assert diff_of(macos, [old], [new, base], app(macos, "CALLS(f)", old)).findings == ()


def test_a_name_from_a_library_that_someone_else_loads(linux):
    diff = diff_of(linux, [core(linux, functions("f"))], [core(linux, "")], app(linux, "CALLS(f)"))

    assert verdicts(diff) == [MISSING]


def test_a_name_that_a_third_library_supplies_is_not_missed(linux):
    own = app(linux, "CALLS(f)", linux.library("libthird.so", functions("f")))

    assert diff_of(linux, [core(linux, functions("f"))], [core(linux, "")], own).findings == ()


def test_a_lost_symbol_version(linux, tmp_path):
    def versioned(name):
        (tmp_path / name).write_text(name + " { global: f; };")
        return core(linux, functions("f"), flags=[f"-Wl,--version-script={tmp_path / name}"])

    old = versioned("V1")

    diff = diff_of(linux, [old], [versioned("V2")], app(linux, "CALLS(f)", old))

    assert "f@V1\n  now only as @@V2" in only(diff, "missing-symbol").message


def test_a_changed_signature_is_shown(linux):
    old = core(linux, "namespace n { void f(int) {} }", cxx=True)
    new = core(linux, "namespace n { void f(long) {} }", cxx=True)
    own = app(linux, "namespace n { void f(int); } void g() { n::f(1); }", old, cxx=True)

    assert "n::f(int)\n  now: n::f(long)" in diff_of(linux, [old], [new], own).findings[0].message


@pytest.mark.parametrize("successors", [[], ["dep/libcore.so.2"]])
def test_a_renamed_or_removed_library_is_one_finding(linux, successors):
    old = linux.library("dep/libcore.so.1", functions("f"))
    new = [linux.library(name, functions("f")) for name in successors]

    diff = diff_of(linux, [old], new, app(linux, "CALLS(f)", old))

    assert verdicts(diff) == [("error", "missing-library")]


def test_a_new_export_shadows_an_archive_and_leads_the_text(system):
    own = archive(system, "libown.a", "HIDDEN void kernel(void) {} void shared(void) {}")
    wheels = release(system, "1", "shared"), release(system, "2", "shared", "kernel", "other")

    diff = symscope.diff(*wheels, with_=own)
    result = cli("diff", *wheels, "--with", own, "--fail-on", "warning")

    assert verdicts(diff) == [SHADOWED]
    assert (diff.findings[0].symbols, diff.findings[0].files[0]) == (
        raw(system, "kernel"),
        str(own),
    )
    assert result.exit_code == 1
    assert "kernel" in result.stdout.splitlines()[1]


def test_a_new_export_clashes_with_a_shared_library(system):
    own = app(system, functions("zip_open", "png_read"))
    wheels = release(system, "1", "f"), release(system, "2", "zip_open", "png_read")

    diff = symscope.diff(*wheels, with_=own)

    assert verdicts(diff) == [("warning", "interposed-library")]
    assert diff.findings[0].symbols == raw(system, "png_read", "zip_open")


def test_a_weak_c_function_is_a_clash(macos):
    own = app(macos, "WEAK int pool_create(void) { return 1; }")

    diff = symscope.diff(release(macos, "1", "f"), release(macos, "2", "pool_create"), with_=own)

    assert only(diff, "interposed-library").symbols == ("_pool_create",)


def test_templates_inlines_and_allocators_are_no_clash(system):
    source = """template <class T> EXPORT T twice(T x) { return x; }
    template int twice<int>(int);
    EXPORT inline int once() { return 1; }
    extern "C" EXPORT void *malloc(decltype(sizeof 0)) { return 0; }
    HIDDEN_CALLER int use() { return once(); }"""
    own = [archive(system, "libown.a", source, "-xc++"), app(system, source, cxx=True)]

    diff = diff_of(system, [core(system, functions("f"))], [core(system, source, cxx=True)], own)

    assert len(diff.libraries[0].added) == 3
    assert diff.findings == ()


def test_a_build_tree_gives_one_finding_for_one_cause(linux, tmp_path):
    archive(linux, "build/CMakeFiles/libown.a", functions("kernel"))
    compiled(linux, "build/CMakeFiles/3.30/CompilerIdC/probe.o", functions("probe"))
    (tmp_path / "build/own.so").write_bytes(linux.library("own.so", functions("kernel")).content)
    wheels = release(linux, "1", "f"), release(linux, "2", "kernel", "probe")

    (finding,) = symscope.diff(*wheels, with_=tmp_path / "build").findings

    assert finding.symbols == ("kernel",)
    assert finding.files == (
        *("CMakeFiles/libown.a", "own.so", "CMakeFiles/libown.a.o"),
        "dep/libcore.so",
    )


def test_the_users_own_copy_of_the_old_release_hides_nothing(linux, tmp_path):
    built = core(linux, functions("f"))
    old = linux.wheel("dep", built)
    site = unpack(tmp_path / "site", old, app(linux, "CALLS(f)", built))

    assert verdicts(symscope.diff(old, release(linux, "2", "g"), with_=site)) == [MISSING]


def test_bitcode_clashes_by_its_index_and_its_needs_are_unchecked(linux):
    own = archive(linux, "libown.a", functions("kernel"), "-flto")

    diff = symscope.diff(release(linux, "1", "f"), release(linux, "2", "kernel"), with_=own)

    assert (verdicts(diff), [item.id for item in diff.unchecked]) == ([SHADOWED], ["bitcode"])


def test_an_archive_tells_the_platform_of_requirements(macos):
    folder = release(macos, "1", "f").parent
    release(macos, "2", "kernel")
    own = archive(macos, "libown.a", functions("kernel"))

    diff = symscope.diff("dep==1", "dep==2", with_=own, no_index=True, find_links=folder)

    assert verdicts(diff) == [SHADOWED]


def test_own_code_that_cannot_be_compared_never_passes(linux, macos, tmp_path):
    wheel, foreign = release(linux, "1", "f"), archive(macos, "mac/libown.a", functions("f"))
    damaged = archive(linux, "cut/libown.a", functions("f"))
    damaged.write_bytes(damaged.read_bytes()[:200])
    (tmp_path / "empty").mkdir()

    def status(own, *flags):
        return cli("diff", wheel, wheel, "--with", own, *flags).exit_code

    assert (status(foreign), status(damaged), status(tmp_path / "absent.a")) == (2, 2, 2)
    assert status(Path(__file__).with_name("snapshot-v1.json")) == 2
    assert (status(damaged.parent), status(tmp_path / "empty", "--strict")) == (1, 2)
