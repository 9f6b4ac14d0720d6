"""Libraries that Python code seeks by name."""

import pytest

import symscope
from tests.inputs.places import write
from tests.support.builders import PYTHON
from tests.support.environments import RealEnvironment, commands
from tests.support.results import only, verdicts
from tests.support.wheels import pack

PRELUDE = (
    "import ctypes, ctypes.util\nfrom ctypes import CDLL\nfrom ctypes.util import find_library\n"
)
SEARCHES = {
    "blunt": "lib = CDLL('libNAME.so.6')",
    "tested": "path = find_library('NAME')\nif not path:\n raise OSError\nlib = CDLL(path)",
    "untested": "lib = CDLL(find_library('NAME'))\nlib.CALL.restype = None",
    "asserted": "path = find_library('NAME')\nassert path\nlib = CDLL(path)",
    "loop": """
for name in ('libNAME.so.7', 'libNAME.so.6', 'NAME.dll'):
    try:
        lib = CDLL(name)
        break
    except OSError:
        continue
else:
    raise ImportError('install it')
""",
    "recursive": """
def load(names):
    try:
        return ctypes.cdll.LoadLibrary(names[0])
    except OSError:
        if names[1:]:
            return load(names[1:])
        raise
try:
    import own_copy
except ImportError:
    lib = load(['libNAME.so.7', 'libNAME.so.6'])
""",
    "unless documenting": "import sys\nif 'sphinx' not in sys.argv[0]:\n CDLL('libNAME.so.6')",
    "declared later": "lib = CDLL(find_library('NAME'))\n"
    + "# padding\n" * 500
    + "def declare(name):\n return getattr(lib, name)\ndeclare('CALL')",
    "none": "p = find_library('NAME')\nlib = CDLL(p) if p else None\ncall = lib.CALL",
}


def binding(source, name="pkg"):
    return pack("wheels", name, {f"{name}/__init__.py": PRELUDE + source})


@pytest.mark.parametrize("search", SEARCHES)
@pytest.mark.parametrize(("name", "call"), [("m", "cos"), ("nowhere", "nowhere_init")])
def test_a_search_in_an_environment_agrees_with_the_import(host_linux, search, name, call):
    source = SEARCHES[search].replace("NAME", name).replace("CALL", call)
    env = RealEnvironment("env", binding(source))

    report = symscope.check(env)

    assert bool(env.error_of("import pkg")) == (name == "nowhere")
    assert verdicts(report) == [("error", "missing-library")] * (name == "nowhere")
    assert report.unchecked == ()


def test_each_library_that_is_lacking_is_named_and_no_other(host_linux):
    first = "CDLL(find_library('other_name') or find_library('m'))\n"
    env = RealEnvironment("env", binding(first + "CDLL('libone.so.1')\nCDLL('libtwo.so.1')"))

    finding = only(symscope.check(env.site / "pkg"), "missing-library")

    assert finding.libraries == ("libone.so.1", "libtwo.so.1")


def test_an_optional_search_is_quiet(host_linux):
    env = RealEnvironment("env", binding("p = find_library('nowhere')\nlib = p and CDLL(p)"))

    assert symscope.check(env).findings == ()


@pytest.mark.parametrize(
    ("platform", "expected"),
    [
        (
            "manylinux_2_28_x86_64",
            ["apt-get install libportaudio2", "dnf install 'libportaudio.so.2()(64bit)'"],
        ),
        ("musllinux_1_2_x86_64", ["apk add so:libportaudio.so.2"]),
        ("macosx_14_0_arm64", ["brew install portaudio"]),
        ("win_amd64", []),
    ],
)
def test_a_wheel_alone_names_what_it_will_need(platform, expected):
    wheel = binding(SEARCHES["tested"].replace("NAME", "portaudio"))

    finding = only(symscope.check(wheel, platform=platform), "missing-library")

    assert (finding.severity, commands(finding)) == ("warning", expected)


def test_a_wheel_alone_is_not_taken_to_have_its_compiled_companion():
    wheel = binding("try:\n import _pkg\nexcept ImportError:\n CDLL('libgomp.so.1.0.0')")

    assert commands(only(symscope.check(wheel), "missing-library"))[0] == "apt-get install libgomp1"


def test_the_systems_own_package_manager_is_named(host_linux, tmp_path):
    env = RealEnvironment("env", binding("CDLL('libzbar.so.0')"))
    root = write(tmp_path / "root", {"etc/os-release": 'ID="rocky"\nID_LIKE="rhel centos fedora"'})

    finding = only(symscope.check(env, sysroot=str(root)), "missing-library")

    assert commands(finding) == ["dnf install 'libzbar.so.0()(64bit)'"]


def test_a_load_that_cannot_be_worked_out_is_unchecked():
    wheel = binding("import socket\nCDLL(socket.gethostname())")

    (item,) = symscope.check(wheel).unchecked

    assert item.files == ("pkg/__init__.py",)


@pytest.mark.parametrize(("init", "severity"), [("from . import gpu", "error"), ("", "warning")])
def test_a_driver_that_this_host_lacks_is_missing(host_linux, init, severity):
    driver = host_linux.library("libnvidia-absent.so.1", "EXPORT int start(void) { return 1; }")
    gpu = host_linux.extension("pkg.gpu", "CALLS(start)", needs=[driver])
    wheel = host_linux.wheel("pkg", gpu, files={"pkg/__init__.py": init})

    report = symscope.check(RealEnvironment("env", wheel))

    assert (verdicts(report), report.unchecked) == ([(severity, "missing-library")], ())
    assert verdicts(symscope.check(wheel)) == []


def test_a_local_build_is_checked_against_this_machine(host_linux, monkeypatch):
    local = host_linux.library("liblocal.so.5", "EXPORT int start(void) { return 1; }")
    ext = host_linux.extension("pkg.ext", "CALLS(start)", needs=[local])
    built = host_linux.wheel("pkg", ext, tag=f"cp{PYTHON}-cp{PYTHON}-linux_{host_linux.arch}")
    assert ("error", "missing-library") in verdicts(symscope.check(built))

    monkeypatch.setenv("LD_LIBRARY_PATH", str(local.path.parent))

    assert ("error", "missing-library") not in verdicts(symscope.check(built))
    assert ("error", "missing-library") in verdicts(symscope.check(host_linux.wheel("pkg", ext)))


@pytest.mark.parametrize("later", ["import pkg.ext", "if ext is None:\n raise ImportError"])
def test_a_guarded_import_is_not_optional_if_later_code_needs_it(host_linux, later):
    gone = host_linux.library("libgone.so.1", "EXPORT int start(void) { return 1; }")
    ext = host_linux.extension("pkg.ext", "CALLS(start)", needs=[gone])
    init = f"try:\n from . import ext\nexcept ImportError:\n ext = None\n{later}"
    env = RealEnvironment("env", host_linux.wheel("pkg", ext, files={"pkg/__init__.py": init}))

    assert env.error_of("import pkg")
    assert verdicts(symscope.check(env)) == [("error", "missing-library")]


def test_another_systems_binding_needs_no_package(host_linux):
    source = PRELUDE + "CDLL('/System/Library/Frameworks/OpenGL.framework/OpenGL')"
    wheel = pack("wheels", "pkg", {"pkg/__init__.py": "", "pkg/cgl.py": source})

    assert verdicts(symscope.check(RealEnvironment("env", wheel))) == []
