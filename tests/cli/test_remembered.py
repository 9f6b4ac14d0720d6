"""A second `check` answers from the cache, but only while nothing that mattered has changed."""

import os
from pathlib import Path

import pytest

import symscope
from symscope.inputs.install import remembered
from symscope.loader import packages
from tests.support.results import verdicts
from tests.support.wheels import unpack

LACKS_LIBRARY = [("error", "missing-library")]


@pytest.fixture
def analyses(monkeypatch):
    """Counts them."""
    made, real = [], packages.Packages.__init__
    monkeypatch.setattr(remembered, "_SETTLED_AFTER", -1)
    monkeypatch.setattr(packages.Packages, "__init__", lambda *a: made.append(1) or real(*a))
    return made


@pytest.fixture
def parts(host_linux, tmp_path):
    core = host_linux.library("pkg/lib/libcore.so", "EXPORT int f(void) { return 1; }")
    ext = host_linux.extension("pkg.ext", "CALLS(f)", needs=[core])
    return unpack(tmp_path / "site", host_linux.wheel("pkg", core, ext)), core


def test_the_same_report_comes_without_an_analysis(parts, analyses):
    first, second = (symscope.check(parts[0]) for _ in range(2))

    assert (first, verdicts(second), len(analyses)) == (second, LACKS_LIBRARY, 1)
    symscope.check(parts[0], cache=False)
    symscope.check(parts[0], imports="pkg.ext")
    assert len(analyses) == 3


def test_an_edit_to_python_code_is_seen(parts, analyses):
    site = parts[0]
    assert verdicts(symscope.check(site)) == LACKS_LIBRARY

    (site / "pkg/__init__.py").write_text(
        "import ctypes, os\nctypes.CDLL(os.path.dirname(__file__) + '/lib/libcore.so')"
    )

    assert verdicts(symscope.check(site)) == []


def test_a_library_that_appears_outside_the_target_is_seen(parts, analyses, tmp_path, monkeypatch):
    site, core = parts
    (folder := tmp_path / "system").mkdir()
    monkeypatch.setenv("LD_LIBRARY_PATH", str(folder))
    assert verdicts(symscope.check(site)) == LACKS_LIBRARY

    (folder / "libcore.so").symlink_to(core.path)
    assert verdicts(symscope.check(site)) == []

    core.path.unlink()
    assert verdicts(symscope.check(site)) == LACKS_LIBRARY


def test_a_rebuilt_wheel_of_the_same_name_is_read_again(linux, analyses):
    for source, expected in (("", []), ("CALLS(absent)", [("error", "missing-symbol")])):
        wheel = linux.wheel("pkg", linux.extension("pkg.ext", source))

        assert verdicts(symscope.check(wheel)) == expected


def test_a_damaged_entry_changes_nothing(parts, analyses):
    first = symscope.check(parts[0])
    for entry in Path(os.environ["SYMSCOPE_CACHE_DIR"], "facts").iterdir():
        entry.write_bytes(entry.read_bytes().replace(b"missing", b"present"))

    assert (symscope.check(parts[0]), len(analyses)) == (first, 2)


def test_files_that_just_changed_are_not_trusted(parts, analyses, monkeypatch):
    monkeypatch.setattr(remembered, "_SETTLED_AFTER", 3600)

    symscope.check(parts[0])
    symscope.check(parts[0])

    assert len(analyses) == 2
