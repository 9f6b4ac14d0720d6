import sys

import pytest

import symscope
from tests.support.results import only, reaches, verdicts
from tests.support.tools import run
from tests.support.wheels import unpack

OLD_POOL = """
static struct { int threads; } pool = {4};
void *pool_create(void) { return &pool; }
"""
NEW_POOL = """
static struct { int version, threads; } pool = {2, 8};
void *pool_create(void) { return &pool; }
int pool_threads(void *p) { return ((int *)p)[1]; }
"""
USES_POOL = """
void *pool_create(void); int pool_threads(void *);
int threads(void) { return pool_threads(pool_create()); }
"""
PRELOAD = """
import ctypes, os
ctypes.CDLL(os.path.join(os.path.dirname(__file__), "libpool.so"), ctypes.{mode})
"""


def first_wheel(linux, mode="RTLD_GLOBAL", source=OLD_POOL):
    library = linux.library("first/libpool.so", source)
    return linux.wheel("first", library, files={"first/__init__.py": PRELOAD.format(mode=mode)})


def test_a_preloaded_copy_splits_a_private_one_and_it_really_misbehaves(host_linux, tmp_path):
    ext = host_linux.extension("second.ext", NEW_POOL + USES_POOL)
    wheels = [first_wheel(host_linux), host_linux.wheel("second", ext)]

    finding = only(symscope.check(wheels), "split-library")

    assert finding.severity == "error"
    assert finding.id == "split-library:second:pool:first"
    assert finding.files == (ext.member, "first/libpool.so")
    assert finding.symbols == ("pool_create", "pool_threads")
    assert "when first is imported first" in finding.message
    assert "first/__init__.py:3" in finding.why

    site = unpack(tmp_path / "site", *wheels)
    ask = "import ctypes; print(ctypes.CDLL(second.ext.__file__).threads())"
    assert run(sys.executable, "-c", f"import second.ext, first; {ask}", cwd=site).stdout == "8\n"
    assert run(sys.executable, "-c", f"import first, second.ext; {ask}", cwd=site).stdout != "8\n"


def test_a_pure_package_that_preloads_anothers_copy_splits_a_private_one(linux):
    holder = linux.wheel("first", linux.library("first/libpool.so", OLD_POOL))
    preload = PRELOAD.format(mode="RTLD_GLOBAL").replace("libpool", "../first/libpool")
    pure = linux.wheel("pure", files={"pure/__init__.py": preload}, tag="py3-none-any")
    second = linux.wheel("second", linux.extension("second.ext", NEW_POOL + USES_POOL))

    assert verdicts(symscope.check([holder, second])) == []
    finding = only(symscope.check([holder, pure, second]), "split-library")
    assert (finding.severity, "pure/__init__.py:3" in finding.why) == ("error", True)


def test_the_order_that_works_has_no_finding(linux):
    ext = linux.extension("second.ext", NEW_POOL + USES_POOL)
    wheels = [first_wheel(linux), linux.wheel("second", ext)]

    assert verdicts(symscope.check(wheels, imports=["second.ext", "first"])) == []
    assert verdicts(symscope.check(wheels, imports=["first", "second.ext"])) == [
        ("error", "split-library")
    ]


def test_a_local_preload_captures_nothing(linux):
    ext = linux.extension("second.ext", NEW_POOL + USES_POOL)

    report = symscope.check([first_wheel(linux, "RTLD_LOCAL"), linux.wheel("second", ext)])

    assert verdicts(report) == []


def test_hiding_the_private_copy_cures_it(linux):
    ext = linux.extension("second.ext", NEW_POOL + USES_POOL, flags=["-fvisibility=hidden"])

    assert verdicts(symscope.check([first_wheel(linux), linux.wheel("second", ext)])) == []


def test_a_bundled_shared_copy_is_split_too(linux):
    bundled = linux.library("second.libs/libpool-0123abcd.so", NEW_POOL)
    ext = linux.extension("second.ext", USES_POOL, needs=[bundled], rpath="$ORIGIN/../second.libs")

    report = symscope.check([first_wheel(linux), linux.wheel("second", ext, bundled)])

    assert verdicts(report) == [("error", "split-library")]
    assert report.findings[0].files == (ext.member, "first/libpool.so", bundled.member)


def test_many_modules_with_one_cause_are_one_finding(linux):
    modules = [linux.extension(f"second.{name}", NEW_POOL + USES_POOL) for name in "abc"]

    report = symscope.check([first_wheel(linux), linux.wheel("second", *modules)])

    assert verdicts(report) == [("error", "split-library")]
    assert {module.member for module in modules} < set(report.findings[0].files)


def test_a_whole_capture_is_only_interposed(linux):
    ext = linux.extension("second.ext", NEW_POOL + USES_POOL)
    first = first_wheel(linux, source=NEW_POOL)

    report = symscope.check([first, linux.wheel("second", ext)])

    assert verdicts(report) == [("warning", "interposed-library")]


def test_allocators_and_inline_functions_are_shared_without_a_finding(linux):
    shared = """
    extern "C" void *malloc(unsigned long) { return 0; }
    void *operator new(unsigned long) { return (void *)1; }
    namespace util { inline int twice(int x) { return 2 * x; } }
    HIDDEN int use() { return util::twice(1) + !malloc(1) + !new int; }
    """
    library = linux.library("first/libpool.so", shared, cxx=True)
    first = linux.wheel(
        "first", library, files={"first/__init__.py": PRELOAD.format(mode="RTLD_GLOBAL")}
    )
    ext = linux.extension("second.ext", shared, cxx=True)
    wheels = [first, linux.wheel("second", ext)]

    assert reaches("util::twice", wheels, ext, imports=["first", "second.ext"]) == library.member
    assert verdicts(symscope.check(wheels)) == []


def test_a_strong_export_splits_a_weak_copy_on_macos(macos):
    core = macos.library("core/libcore.dylib", OLD_POOL + "WEAK int any_template;")
    weak_pool = NEW_POOL.replace("\nvoid *", "\nWEAK void *").replace("\nint ", "\nWEAK int ")
    ext = macos.extension(
        "app.ext", weak_pool + USES_POOL, needs=[core], rpath="@loader_path/../core"
    )

    report = symscope.check(
        macos.wheel("app", ext, requires=["core<2"]), with_=macos.wheel("core", core)
    )

    assert verdicts(report) == [("error", "split-library")]
    assert report.findings[0].symbols == ("_pool_create", "_pool_threads")


def test_a_split_within_one_package_is_a_warning(linux):
    library = linux.library("first/libpool.so", OLD_POOL)
    ext = linux.extension("first.ext", NEW_POOL + USES_POOL)
    files = {"first/__init__.py": PRELOAD.format(mode="RTLD_GLOBAL")}

    report = symscope.check(linux.wheel("first", library, ext, files=files))

    assert verdicts(report) == [("warning", "split-library")]


def test_importing_a_few_names_of_a_library_that_it_defines_is_a_link_time_split(macos):
    core = macos.library("core/libcore.dylib", "int kern_add(void) { return 1; }")
    own = "".join(f"int kern_{n}(void) {{ return {n}; }}" for n in range(20))
    ext = macos.extension(
        "app.ext", own + "CALLS(kern_add)", needs=[core], rpath="@loader_path/../core"
    )

    report = symscope.check(
        macos.wheel("app", ext, requires=["core<2"]), with_=macos.wheel("core", core)
    )

    assert verdicts(report) == [("warning", "split-library")]
    assert report.findings[0].symbols == ("_kern_add",)


def test_all_the_libraries_that_one_global_load_brings_are_one_finding(linux):
    def bundled(owner):
        source = f"int NAME_open(void) {{ return {len(owner)}; }}"
        member = f"{owner}/lib{{}}-0123abc{len(owner)}.so"
        return [linux.library(member.format(n), source.replace("NAME", n)) for n in ("png", "vpx")]

    theirs, own = bundled("first"), bundled("second")
    root = linux.library("first/libpool.so", needs=theirs, rpath="$ORIGIN")
    preload = {"first/__init__.py": PRELOAD.format(mode="RTLD_GLOBAL")}
    ext = linux.extension(
        "second.ext", "CALLS(png_open) CALLS(vpx_open)", needs=own, rpath="$ORIGIN"
    )

    report = symscope.check(
        [linux.wheel("first", root, *theirs, files=preload), linux.wheel("second", ext, *own)]
    )

    assert verdicts(report) == [("warning", "interposed-library")]
    assert report.findings[0].symbols == ("png_open", "vpx_open")
    assert "loads libpool.so with RTLD_GLOBAL" in report.findings[0].why


def test_a_function_named_like_one_of_libcs_makes_no_split(linux):
    source = "int error(void) { return 1; } int error_code(void) { return 2; }"
    ext = linux.extension("pkg.ext", source + "CALLS(error) CALLS(error_code)")

    assert only(symscope.check(linux.wheel("pkg", ext)), "interposed-library").severity == "note"


def test_the_compilers_helper_functions_are_shared_without_a_finding(linux):
    helper = "int __eqtf2(void) { return 1; }"
    ext = linux.extension("second.ext", helper + "CALLS(__eqtf2)")

    report = symscope.check([first_wheel(linux, source=helper), linux.wheel("second", ext)])

    assert verdicts(report) == []


def test_a_module_splits_its_dependency_unless_its_wrapper_imports_that_first(linux):
    core = linux.library("core/libcore.so", NEW_POOL + USES_POOL)
    ext = linux.extension("app._ext", OLD_POOL, needs=[core], rpath="$ORIGIN/../core")
    preload = "import ctypes; ctypes.CDLL(__path__[0] + '/libcore.so')"
    companion = linux.wheel("core", core, files={"core/__init__.py": preload})

    def check(wrapper):
        app = linux.wheel("app", ext, files={"app/api.py": wrapper}, requires=["core"])
        return symscope.check(app, with_=companion)

    finding = only(check("from . import _ext"), "split-library")
    assert (finding.severity, "import core before app._ext" in finding.fix) == ("warning", True)
    assert verdicts(check("import core\nfrom . import _ext")) == []


def with_hdf5(macos, name, is_linked=True):
    """The module needs a wrapper, and the wrapper needs the library."""
    source = f"int H5open(void) {{ return {len(name)}; }}"
    core = macos.library(f"{name}/lib{name}.dylib", source)
    wrapper = macos.library(f"{name}/libwrap{name}.dylib", needs=[core])
    needs = [core if is_linked else wrapper]
    ext = macos.extension(f"{name}.ext", "CALLS(H5open)", needs=needs, rpath="@loader_path")
    return macos.wheel(name, ext, wrapper, core)


def test_a_flat_lookup_that_several_packages_can_capture_is_one_finding(macos):
    wheels = [with_hdf5(macos, "a"), with_hdf5(macos, "bb"), with_hdf5(macos, "flat", False)]

    report = symscope.check(wheels)

    assert verdicts(report) == [("warning", "interposed-library")]
    assert "directly to libflat.dylib" in report.findings[0].fix


def test_a_library_that_took_the_name_of_its_own_makes_no_link_time_split(windows):
    def wheel(name):
        core = windows.library(
            f"{name}/core.dll", f"EXPORT int fft_add(void) {{ return {len(name)}; }}"
        )
        own = "".join(f"EXPORT int fft_{n}(void) {{ return {n}; }}" for n in range(20))
        ext = windows.extension(f"{name}.ext", own + "CALLS(fft_add)", needs=[core])
        return windows.wheel(name, ext, core)

    assert verdicts(symscope.check([wheel("one"), wheel("three")])) == []


def test_a_library_that_repeats_part_of_its_own_helper_makes_no_split(linux):
    common = linux.library("pkg/libcommon.so", NEW_POOL + USES_POOL)
    front = linux.library("pkg/libfront.so", OLD_POOL, needs=[common], rpath="$ORIGIN")
    ext = linux.extension("pkg.ext", needs=[front], rpath="$ORIGIN")

    assert verdicts(symscope.check(linux.wheel("pkg", ext, front, common))) == []


@pytest.mark.parametrize(("more", "severity"), [("", "note"), ("EXPORT int vec_new;", "warning")])
def test_a_package_that_captures_its_own_copy(linux, more, severity):
    copy = "EXPORT int vec_add(void) { return 1; } CALLS(vec_add)"
    files = {"pkg/__init__.py": "import ctypes; ctypes.CDLL(__path__[0] + '/libmain.so', 0x100)"}
    built = linux.library("pkg/libmain.so", copy + more), linux.extension("pkg.ext", copy)

    finding = only(symscope.check(linux.wheel("pkg", *built, files=files)), "interposed-library")

    assert finding.severity == severity


def test_an_order_is_advised_only_if_it_helps(linux):
    def package(name, is_global):
        source = "EXPORT int vec_add(void) { return 1; } CALLS(vec_add)"
        init = f"import ctypes; ctypes.CDLL(__path__[0] + '/lib{name}.so', {0x100 * is_global})"
        library = linux.library(f"{name}/lib{name}.so", source)
        return linux.wheel(name, library, files={f"{name}/__init__.py": init})

    def advice(*wheels):
        findings = symscope.check(wheels).findings
        return " ".join(f.fix for f in findings if f.rule == "interposed-library")

    assert "import two before one" in advice(package("one", True), package("two", False))
    assert " before " not in advice(package("one", True), package("two", True))
