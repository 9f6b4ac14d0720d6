"""What is new in Python 3.15, judged by importing on a real one where Linux can tell."""

import json
from pathlib import Path

import abi3info
import pytest

import symscope
from symscope.binary.read import read_images
from symscope.platforms import python_api
from symscope.platforms.machine import Machine, Python, host_platform
from symscope.platforms.suffixes import extension_suffixes
from tests.support import conda
from tests.support.results import only, verdicts
from tests.support.tools import run
from tests.support.wheels import unpack

ABI_ERROR = [("error", "wrong-python-abi")]


def imports(wheel, module):
    site = unpack(Path(wheel).with_suffix(""), wheel)
    code = f"import site; site.addsitedir({str(site)!r}); import {module}"
    return run(conda.python_3_15(), "-I", "-c", code, check=False).returncode == 0


def errors(wheel, python="3.15", **options):
    found = verdicts(symscope.check(wheel, python=python, **options))
    return [verdict for verdict in found if verdict[0] == "error"]


def test_the_suffixes_are_the_real_ones():
    code = "import json, importlib.machinery as m; print(json.dumps(m.EXTENSION_SUFFIXES))"
    real = json.loads(run(conda.python_3_15(), "-c", code).stdout)

    assert list(extension_suffixes(Machine(host_platform(), Python((3, 15))))) == real


def test_the_listed_exports_are_the_real_ones():
    (image,) = read_images(Path(conda.python_3_15()).read_bytes())
    present, absent = python_api.exported_and_absent(Python((3, 15)))
    stable = {symbol.name.encode() for symbol in (*abi3info.FUNCTIONS, *abi3info.DATAS)}

    # Private names come and go in patch releases.
    assert {name for name in present if name[:1] != b"_"} <= image.exports.keys()
    assert {name for name in absent if name[:1] != b"_"}.isdisjoint(image.exports)
    assert not stable & absent


@pytest.mark.parametrize("suffix", [".abi3-{}.so", ".abi3t-{}.so", ".abi3t.so", ".abi3-darwin.so"])
@pytest.mark.parametrize("source", ["", "CALLS(gone)"])
def test_a_module_with_a_new_suffix(host_linux, suffix, source):
    suffix = suffix.format(f"{host_linux.arch}-linux-gnu")
    module = host_linux.extension("pkg.ext", source, suffix=suffix)
    wheel = host_linux.wheel("pkg", module, tag=f"cp315-abi3-{host_linux.platform_tag}")

    assert imports(wheel, "pkg.ext") == (not source and "darwin" not in suffix)
    assert imports(wheel, "pkg.ext") == (not errors(wheel))


@pytest.mark.parametrize(
    ("name", "exists"), [("PyBytesWriter_Create", True), ("_PyBytesWriter_Init", False)]
)
def test_a_name_that_came_or_went(host_linux, name, exists):
    module = host_linux.extension("pkg.ext", f"CALLS({name})", suffix=".so")
    wheel = host_linux.wheel("pkg", module, tag=f"cp315-cp315-{host_linux.platform_tag}")

    assert imports(wheel, "pkg.ext") == exists
    assert errors(wheel) == ([] if exists else ABI_ERROR)


@pytest.mark.parametrize(
    ("files", "works"),
    [
        ({}, False),
        ({"pkg.start": "# loads it\n\n  preload:load  \n"}, True),
        ({"pkg.start": "\ufeffpreload:load\r\n"}, True),
        ({"pkg.start": "preload:idle"}, False),
        ({"pkg.start": "preload"}, False),
        ({"pkg.pth": "import preload; preload.load()", "other.start": ""}, True),
        ({"pkg.pth": "import preload; preload.load()", "pkg.start": ""}, False),
    ],
)
def test_start_files(host_linux, files, works):
    core = host_linux.library("lib/libcore.so", "int core(void) { return 1; }")
    module = host_linux.extension("pkg.ext", "CALLS(core)", needs=[core], suffix=".abi3.so")
    preload = (
        "import ctypes, os\ndef idle(): pass\ndef load():\n"
        "    ctypes.CDLL(os.path.join(os.path.dirname(__file__), 'lib', 'libcore.so'))"
    )
    tag = f"cp311-abi3-{host_linux.platform_tag}"
    wheel = host_linux.wheel("pkg", core, module, files={"preload.py": preload, **files}, tag=tag)

    assert imports(wheel, "pkg.ext") == works
    assert errors(wheel) == ([] if works else [("error", "missing-library")])
    assert (not errors(wheel, "3.14")) == ("pkg.pth" in files)


@pytest.mark.parametrize(
    ("tag", "suffix", "left_out"),
    [
        ("cp311-abi3", ".abi3-x86_64-linux-gnu.so", "3.11"),
        ("cp311-abi3", ".abi3t.so", "3.11"),
        ("cp315-abi3.abi3t", ".abi3.so", "3.15t"),
        ("cp315-abi3.abi3t", ".abi3t.so", None),
        ("cp315-abi3t", ".abi3t.so", None),
    ],
)
def test_a_suffix_must_serve_every_python_that_the_tag_claims(linux, tag, suffix, left_out):
    module = linux.extension("pkg.ext", suffix=suffix)
    wheel = linux.wheel("pkg", module, tag=f"{tag}-{linux.platform_tag}")

    report = symscope.check(wheel, python="3.15" if left_out else None)

    assert verdicts(report) == (ABI_ERROR if left_out else [])
    assert not left_out or f"Python {left_out}," in only(report, "wrong-python-abi").why
    assert len(report.analysed) == 1


@pytest.mark.parametrize(
    ("tag", "dll", "python", "works"),
    [
        ("cp315-abi3.abi3t", "python3t.dll", "3.15", True),
        ("cp315-abi3.abi3t", "python3t.dll", "3.15t", True),
        ("cp315-abi3.abi3t", "python3.dll", "3.15", False),
        ("cp311-abi3", "python3t.dll", "3.15", False),
        ("cp311-abi3", "python3t.dll", "3.14", False),
        ("cp311-abi3", "python3.dll", "3.15", True),
    ],
)
def test_windows_stable_abi_dlls(windows, tag, dll, python, works):
    library = windows.library(dll, "EXPORT int PyList_New(void) { return 0; }")
    module = windows.extension("pkg.ext", "CALLS(PyList_New)", needs=[library], suffix=".pyd")
    wheel = windows.wheel("pkg", module, tag=f"{tag}-win_amd64")

    assert errors(wheel, python) == ([] if works else ABI_ERROR)


@pytest.mark.parametrize(
    ("tag", "suffix"),
    [("cp340-cp340", ".cpython-340-x86_64-linux-gnu.so"), ("cp340-abi3", ".abi3-newly-known.so")],
)
def test_a_newer_python_is_said_to_be_so_and_draws_no_error(linux, tag, suffix):
    source = "CALLS(PyNot_YetInvented) CALLS(_PyBytesWriter_Init)"
    module = linux.extension("pkg.ext", source, suffix=suffix)

    report = symscope.check(linux.wheel("pkg", module, tag=f"{tag}-{linux.platform_tag}"))

    assert verdicts(report) == []
    assert [item.id for item in report.unchecked] == ["python:too-new"]
