"""What the generated tables of each system change in a verdict."""

import runpy
from pathlib import Path

import pytest

import symscope
from tests.support import builders
from tests.support.builders import PYTHON
from tests.support.results import only, verdicts
from tests.support.wheels import unpack

SCRIPTS = Path(__file__).parents[2] / "scripts"
TOO_NEW = "platform-too-new"


@pytest.mark.parametrize("dll", ["winbio", "msxml6", "SensorsApi", "cryptdlg", "onnxruntime"])
def test_a_dll_of_system32_need_not_be_bundled(windows, dll):
    library = windows.library(f"{dll}.dll", "EXPORT int f(void) { return 0; }")
    wheel = windows.wheel("pkg", windows.extension("pkg.ext", "CALLS(f)", needs=[library]))

    # Only Windows 11 has that one.
    assert verdicts(symscope.check(wheel)) == [("error", "missing-library")] * (
        dll == "onnxruntime"
    )


@pytest.mark.parametrize(
    "folder", ["Library/bin", "Library/mingw-w64/bin", "Library/usr/bin", "Scripts", "bin", "other"]
)
def test_condas_python_adds_five_dll_folders(windows, tmp_path, folder):
    core = windows.library("core.dll", "EXPORT int f(void) { return 0; }")
    wheel = windows.wheel("pkg", windows.extension("pkg.ext", "CALLS(f)", needs=[core]))
    prefix = tmp_path / "conda"
    unpack(prefix / "Lib/site-packages", wheel)
    for inner in ("conda-meta", folder):
        (prefix / inner).mkdir(parents=True)
    (prefix / f"python{PYTHON}.dll").write_bytes(windows.library("python.dll").content)
    (prefix / folder / "core.dll").write_bytes(core.content)

    found = verdicts(symscope.check(prefix, platform="win_amd64"))

    assert (("error", "missing-library") in found) == (folder == "other")


@pytest.mark.parametrize(
    ("name", "release"),
    [
        ("_ZTVNSt3__118basic_stringstreamIcNS_11char_traitsIcEENS_9allocatorIcEEEE", "12.0"),
        ("_ZNSt3__119__is_posix_terminalEP7__sFILE", "15.0"),
        ("_ZNSt3__113__hash_memoryEPKvm", "26.1"),
        ("freadlink", "13.0"),
        ("_ZNSt3__15mutex4lockEv", None),
        ("_tlv_atexit", None),
    ],
)
def test_a_name_that_came_after_the_tags_macos(tmp_path, name, release):
    macos = builders.MacOS(tmp_path)
    macos.platform_tag = "macosx_11_0_arm64"
    system = macos.library(
        "c++", f"int {name}(void) {{ return 0; }}", name="/usr/lib/libc++.1.dylib"
    )
    ext = macos.extension("pkg.ext", f"CALLS({name})", needs=[system], minimum="11.0")
    wheel = macos.wheel("pkg", ext)

    found = [f for f in symscope.check(wheel).findings if f.rule == TOO_NEW]

    assert [f"before macOS {release}," in f.why for f in found] == [True] * bool(release)


@pytest.mark.parametrize(
    ("library", "name", "lacking", "having"),
    [
        ("libexpat.so.1", "XML_Parse", "2_5", "2_12"),
        ("libmvec.so.1", "_ZGVbN2v_cos", "2_17", "2_24"),
        ("libz.so.1", "uncompress2", "2_31", "2_34"),
    ],
)
def test_what_only_a_later_manylinux_promises(linux, library, name, lacking, having):
    system = linux.library(library, f"int {name}(void) {{ return 0; }}")
    module = linux.extension("pkg.ext", f"CALLS({name})", needs=[system])

    def checked(release):
        tag = f"cp{PYTHON}-cp{PYTHON}-manylinux_{release}_x86_64"
        return symscope.check(linux.wheel("pkg", module, tag=tag))

    assert verdicts(checked(lacking)) == [("error", TOO_NEW)]
    assert f"manylinux_{having}" in only(checked(lacking), TOO_NEW).fix
    assert verdicts(checked(having)) == []


def test_a_weak_reference_may_go_unanswered(linux):
    libc = linux.library("libc.so.6", "int __cxa_thread_atexit_impl(void) { return 0; }")
    source = "WEAK CALLS(__cxa_thread_atexit_impl)"
    module = linux.extension("pkg.ext", source, needs=[libc])
    wheel = linux.wheel("pkg", module, tag=f"cp{PYTHON}-cp{PYTHON}-manylinux_2_17_x86_64")

    assert verdicts(symscope.check(wheel)) == []


def test_the_exceptions_are_the_installed_auditwheels():
    script = runpy.run_path(str(SCRIPTS / "list_manylinux_exceptions.py"))

    assert script["LIST"].read_text() == script["exceptions"]()
