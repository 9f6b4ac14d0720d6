import pytest

import symscope
from tests.support.results import verdicts

ERROR = [("error", "wrong-python-abi")]
LINUX = "manylinux_2_28_x86_64"


@pytest.mark.parametrize(
    ("tag", "suffix", "expected"),
    [
        ("cp311-cp311", ".cpython-311-x86_64-linux-gnu.so", []),
        ("cp311-cp311", ".cpython-310-x86_64-linux-gnu.so", ERROR),
        ("cp313-cp313t", ".cpython-313-x86_64-linux-gnu.so", ERROR),
        ("cp311-abi3", ".abi3.so", []),
        ("cp311-abi3", ".cpython-311-x86_64-linux-gnu.so", ERROR),
    ],
)
def test_the_suffix_must_fit_every_python_that_the_tag_claims(linux, tag, suffix, expected):
    wheel = linux.wheel("pkg", linux.extension("pkg.ext", suffix=suffix), tag=f"{tag}-{LINUX}")

    assert verdicts(symscope.check(wheel)) == expected


@pytest.mark.parametrize(
    ("tag", "dll", "expected"),
    [
        ("cp311-cp311", "python311.dll", []),
        ("cp311-cp311", "python310.dll", ERROR),
        ("cp311-abi3", "python3.dll", []),
        ("cp311-abi3", "python311.dll", ERROR),
    ],
)
def test_the_python_dll_must_fit_the_tag(windows, tag, dll, expected):
    python = windows.library(dll, "EXPORT int PyErr_Clear(void) { return 0; }")
    ext = windows.extension("pkg.ext", "CALLS(PyErr_Clear)", suffix=".pyd", needs=[python])

    assert verdicts(symscope.check(windows.wheel("pkg", ext, tag=f"{tag}-win_amd64"))) == expected


def test_a_link_to_libpython_is_one_error(linux):
    ext = linux.extension("pkg.ext", needs=[linux.library("libpython3.11.so.1.0")])

    report = symscope.check(linux.wheel("pkg", ext))

    assert verdicts(report) == ERROR
    assert "libpython3.11.so.1.0" in report.findings[0].message


@pytest.mark.parametrize(
    ("tag", "function", "expected"),
    [
        ("cp311-cp311", "PyDict_GetItemRef", ERROR),
        ("cp313-cp313", "PyDict_GetItemRef", []),
        ("cp311-abi3", "PyDict_GetItemRef", ERROR),
        ("cp39-abi3", "PyType_GetName", ERROR),
        ("cp311-abi3", "PyType_GetName", []),
        ("cp311-abi3", "PyRun_String", [("warning", "wrong-python-abi")]),
    ],
)
def test_the_c_api_must_fit_the_tag(linux, tag, function, expected):
    ext = linux.extension("pkg.ext", f"CALLS({function})", suffix=".so")

    report = symscope.check(linux.wheel("pkg", ext, tag=f"{tag}-{LINUX}"))

    assert verdicts(report) == expected
    assert all(finding.symbols == (function,) for finding in report.findings)


def test_builds_for_other_pythons_beside_ours_are_no_fault(linux):
    suffixes = [f".cpython-{version}-x86_64-linux-gnu.so" for version in ("38", "39")]
    stale = [linux.extension("pkg.ext", "CALLS(PyUnicode_Encode)", suffix=s) for s in suffixes]

    assert verdicts(symscope.check(linux.wheel("pkg", linux.extension("pkg.ext"), *stale))) == []
