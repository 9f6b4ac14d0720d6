import symscope
from tests.support.results import cli, only, verdicts

CORE = "EXPORT int core(void) { return 1; }"


def test_a_library_that_is_nowhere_is_one_error_for_all_modules(linux):
    gone = linux.library("libgone.so.1", CORE)
    modules = [linux.extension(f"pkg.{name}", "CALLS(core)", needs=[gone]) for name in "ab"]

    report = symscope.check(linux.wheel("pkg", *modules))

    assert verdicts(report) == [("error", "missing-library")]
    assert report.findings[0].files == tuple(module.member for module in modules)
    assert "libgone.so.1" in report.findings[0].message


def test_a_library_that_no_rpath_leads_to_gets_the_rpath_to_add(linux):
    core = linux.library("pkg/lib/libcore.so", CORE)
    ext = linux.extension("pkg.sub.ext", "CALLS(core)", needs=[core], rpath="/build/lib")

    finding = only(symscope.check(linux.wheel("pkg", ext, core)), "missing-library")

    assert (finding.severity, finding.files) == ("error", (ext.member, core.member))
    assert "$ORIGIN/../lib" in finding.fix


def test_a_preload_by_path_serves_glibc_but_not_musl(linux, musl):
    def wheel(system):
        core = system.library("pkg/lib/libcore.so", CORE)
        ext = system.extension("pkg.ext", "CALLS(core)", needs=[core])
        preload = "import ctypes; ctypes.CDLL(__path__[0] + '/lib/libcore.so')"
        return system.wheel("pkg", ext, core, files={"pkg/__init__.py": preload})

    assert verdicts(symscope.check(wheel(linux))) == []
    assert verdicts(symscope.check(wheel(musl))) == [("error", "missing-library")]


def lender_and_borrower(linux, **files):
    core = linux.library("base/libcore.so", CORE)
    base = linux.extension("base.ext", "CALLS(core)", needs=[core], rpath="$ORIGIN")
    ext = linux.extension("app.ext", "CALLS(core)", needs=[core])
    files = {f"app/{name}.py": source for name, source in files.items()}
    return (
        linux.wheel("base", base, core, files={"base/__init__.py": "from . import ext"}),
        linux.wheel("app", ext, files=files, requires=["base"]),
    )


def test_loading_only_after_a_dependency_is_a_warning_that_names_the_import(linux):
    report = symscope.check(lender_and_borrower(linux))

    assert verdicts(report) == [("warning", "missing-library")]
    assert "import base first" in report.findings[0].fix


def test_an_import_in_any_module_on_the_way_counts_as_a_preload(linux):
    wheels = lender_and_borrower(linux, __init__="from . import util", util="import base")

    assert verdicts(symscope.check(wheels)) == []


def test_a_wrapper_that_imports_the_dependency_first_is_the_route(linux):
    wheels = lender_and_borrower(linux, api="import base\nfrom app.ext import *")

    assert verdicts(symscope.check(wheels)) == []


def test_what_an_absent_dependency_may_supply_is_unchecked_once(linux):
    _, app = lender_and_borrower(linux)

    report = symscope.check(app)

    assert verdicts(report) == []
    assert [(u.id, u.libraries) for u in report.unchecked] == [("dependency:base", ("libcore.so",))]
    assert (cli("check", app).exit_code, cli("check", app, "--strict").exit_code) == (0, 1)


def test_a_dependency_excuses_no_unbundled_toolchain_library(windows):
    runtime = windows.library("libstdc++-6.dll", CORE)
    ext = windows.extension("pkg.ext", "CALLS(core)", needs=[runtime])

    report = symscope.check(windows.wheel("pkg", ext, requires=["some-project"]))

    assert verdicts(report) == [("error", "missing-library")]


def test_a_gpu_driver_is_unchecked(linux):
    ext = linux.extension("pkg.ext", "CALLS(core)", needs=[linux.library("libcuda.so.1", CORE)])

    report = symscope.check(linux.wheel("pkg", ext))

    assert (verdicts(report), report.unchecked[0].libraries) == ([], ("libcuda.so.1",))


def test_an_import_inside_try_is_a_warning(linux):
    ext = linux.extension("pkg.ext", "CALLS(core)", needs=[linux.library("libgone.so", CORE)])
    guarded = "try:\n    from . import ext\nexcept ImportError:\n    ext = None\n"

    report = symscope.check(linux.wheel("pkg", ext, files={"pkg/__init__.py": guarded}))

    assert verdicts(report) == [("warning", "missing-library")]


def test_probing_for_a_library_that_is_not_shipped_is_no_finding(linux):
    probe = "import ctypes\ntry:\n    ctypes.CDLL('libmaybe.so')\nexcept OSError:\n    pass\n"

    wheel = linux.wheel("pkg", linux.extension("pkg.ext"), files={"pkg/__init__.py": probe})

    assert symscope.check(wheel).findings == ()


def test_unreached_plug_ins_get_one_note(linux):
    gone = linux.library("libgone.so", CORE)
    plug_ins = [
        linux.library("pkg/plugins/liba.so", "CALLS(core)", needs=[gone]),
        linux.library("pkg/plugins/libb.so", "CALLS(host_function)"),
    ]

    report = symscope.check(linux.wheel("pkg", linux.extension("pkg.ext"), *plug_ins))

    assert [(f.severity, f.rule) for f in report.findings] == [("note", "missing-library")]
    assert set(report.findings[0].files) == {plug_in.member for plug_in in plug_ins}


def test_a_load_that_cannot_be_followed_is_trusted_and_its_line_named(linux):
    core = linux.library("pkg/lib/libcore.so", CORE)
    ext = linux.extension("pkg.ext", "CALLS(core)", needs=[core])
    opaque = "import ctypes, subprocess\nctypes.CDLL(subprocess.check_output('where'))\n"

    report = symscope.check(linux.wheel("pkg", ext, core, files={"pkg/__init__.py": opaque}))

    assert verdicts(report) == []
    assert "pkg/__init__.py:2" in report.unchecked[0].message


def test_homebrew_is_a_warning(macos):
    brewed = macos.library("libssl.3.dylib", CORE, name="/opt/homebrew/lib/libssl.3.dylib")
    ext = macos.extension("pkg.ext", "CALLS(core)", needs=[brewed])

    report = symscope.check(macos.wheel("pkg", ext))

    assert verdicts(report) == [("warning", "missing-library")]
    assert "/opt/homebrew/lib/libssl.3.dylib" in report.findings[0].message


def test_a_dll_in_another_folder_needs_add_dll_directory(windows):
    core = windows.library("pkg.libs/core.dll", CORE)
    ext = windows.extension("pkg.ext", "CALLS(core)", needs=[core])
    patch = (
        "import os\nos.add_dll_directory(os.path.join(os.path.dirname(__file__), '..', 'pkg.libs'))"
    )

    assert verdicts(symscope.check(windows.wheel("pkg", ext, core))) == [
        ("error", "missing-library")
    ]
    patched = windows.wheel("pkg", ext, core, files={"pkg/__init__.py": patch})
    assert verdicts(symscope.check(patched)) == []


def test_a_fault_inside_a_companion_counts_only_if_a_target_imports_it(linux):
    broken = linux.extension("base.ext", "CALLS(core)", needs=[linux.library("libgone.so", CORE)])
    base = linux.wheel("base", broken, files={"base/__init__.py": "from . import ext"})
    app = linux.wheel("app", linux.extension("app.ext"), files={"app/__init__.py": "import base"})

    assert only(symscope.check(app, with_=base), "missing-library").imports == ("app",)
    assert verdicts(symscope.check([app, base])) == [("error", "missing-library")]
    apart = linux.wheel("apart", linux.extension("apart.ext"))
    assert symscope.check(apart, with_=base).findings == ()


def test_a_sysroot_without_a_c_library_is_not_reported_as_clean(linux, tmp_path):
    (tmp_path / "root").mkdir()
    wheel = linux.wheel("pkg", linux.extension("pkg.ext", "CALLS(gone)"))

    report = symscope.check(wheel, sysroot=tmp_path / "root")

    assert "libc.so.6" in report.unchecked[0].libraries


def test_a_module_that_only_a_changed_sys_path_exposes_is_still_checked(linux):
    gone = linux.library("libgone.so", CORE)
    ext = linux.extension("ext", "CALLS(core)", needs=[gone])

    wheel = linux.wheel("pkg", files={f"some.prefix/lib/{ext.member}": ext.content})

    assert verdicts(symscope.check(wheel)) == [("warning", "missing-library")]


def test_the_only_library_of_a_package_that_opens_it_in_a_function_is_no_plug_in(linux):
    only_one = linux.library(
        "pkg/libonly.so", "CALLS(core)", needs=[linux.library("libgone.so", CORE)]
    )
    later = "import ctypes\ndef start(path):\n    return ctypes.CDLL(path)\n"

    assert verdicts(symscope.check(linux.wheel("pkg", only_one))) == []
    wheel = linux.wheel("pkg", only_one, files={"pkg/__init__.py": later})
    assert verdicts(symscope.check(wheel)) == [("warning", "missing-library")]


def test_the_debug_runtime_is_cured_by_a_release_build(windows):
    ext = windows.extension(
        "pkg.ext", "CALLS(core)", needs=[windows.library("ucrtbased.dll", CORE)]
    )

    assert "Release" in only(symscope.check(windows.wheel("pkg", ext)), "missing-library").fix


def test_homebrews_python_is_one_finding(macos):
    name = "/opt/homebrew/Frameworks/Python.framework/Versions/3.11/Python"
    ext = macos.extension(
        "pkg.ext", "CALLS(core)", needs=[macos.library("Python", CORE, name=name)]
    )

    assert verdicts(symscope.check(macos.wheel("pkg", ext))) == [("warning", "wrong-python-abi")]


def test_a_module_that_a_table_names_and_a_try_imports_is_optional(linux):
    ext = linux.extension("pkg._heif", "CALLS(core)", needs=[linux.library("libgone.so", CORE)])
    lazily = (
        "import importlib\nPARTS = {'heif': '_heif'}\ndef __getattr__(name):\n    try:\n"
        "        return importlib.import_module('.' + PARTS[name], 'pkg')\n"
        "    except ImportError:\n        return None\n"
    )

    report = symscope.check(linux.wheel("pkg", ext, files={"pkg/__init__.py": lazily}))

    assert verdicts(report) == [("warning", "missing-library")]


def test_an_absent_extra_may_bring_all_that_one_module_needs(windows):
    needs = [
        windows.library(f"{n}.dll", f"EXPORT int {n}(void) {{ return 1; }}")
        for n in ("video", "glib")
    ]
    ext = windows.extension("pkg.ext", "CALLS(video) CALLS(glib)", needs=needs)

    report = symscope.check(windows.wheel("pkg", ext, requires=["pkg-video; extra == 'video'"]))

    assert (verdicts(report), report.unchecked[0].libraries) == ([], ("glib.dll", "video.dll"))


def test_zstd_is_the_desktops_only_in_a_package_that_needs_a_desktop(linux):
    zstd, egl = linux.library("libzstd.so.1"), linux.library("libEGL.so.1")

    def check(*needs):
        return verdicts(symscope.check(linux.wheel("pkg", linux.extension("pkg.ext", needs=needs))))

    assert check(zstd) == [("error", "missing-library")]
    assert check(zstd, egl) == [("warning", "missing-library")]


def test_a_folder_that_a_parent_passes_through_the_environment(windows):
    helper = """import os, sys
if sys.platform == "win32":
    def add():
        for folder in os.getenv("PKG_DLLS", "").split(";"):
            os.add_dll_directory(folder)
def prepare():
    add()
"""
    core = windows.library("pkg/core.dll")
    files = {
        "pkg/__init__.py": "import os\nos.environ['PKG_DLLS'] = os.path.dirname(__file__)",
        "pkg/tools.py": helper + "# padding\n" * 400,
        "pkg/part/__init__.py": "from pkg import tools\ntools.prepare()",
        "pkg/user/__init__.py": "from pkg.part import FilledByTheCall",
    }
    built = [windows.extension(f"pkg.{name}._ext", needs=[core]) for name in ("part", "user")]

    report = symscope.check(windows.wheel("pkg", core, *built, files=files))

    assert (verdicts(report), bool(report.unchecked)) == ([], True)
