"""A locale that cannot spell the names in a wheel."""

import pytest

from tests.support.children import child, posix_only
from tests.support.wheels import unpack


@pytest.fixture(autouse=True)
def _ascii(monkeypatch):
    for name, value in {"LC_ALL": "C", "PYTHONCOERCECLOCALE": "0", "PYTHONUTF8": "0"}.items():
        monkeypatch.setenv(name, value)


@posix_only
@pytest.mark.parametrize(
    ("command", "status"),
    [
        ("check", 1),
        ("check --each", 1),
        ("check --format html", 1),
        ("tree", 0),
        ("run", 1),
        ("why é", 0),
        ("exports", 0),
        ("licenses --output-dir out", 0),
        ("fix --emit out", 0),
    ],
)
def test_ascii_changes_no_status(linux, command, status):
    wheel = linux.wheel(
        "pkg",
        linux.extension("pkg.ext", "CALLS(absent)"),
        linux.library("pkg/libé.so", "const char padding[100000] = {1};"),
        files={"pkg/données.py": "", "pkg/__init__.py": "from . import données, ext".encode()},
    )

    assert child(*command.split(), wheel).returncode == status


@posix_only
def test_ascii_finds_a_library_on_disk(host_linux, tmp_path):
    core = host_linux.library("pkg/libé.so")
    ext = host_linux.extension("pkg.ext", needs=[core], rpath="$ORIGIN")
    unpack(tmp_path / "site", host_linux.wheel("pkg", core, ext))

    assert child("check", tmp_path / "site").returncode == 0
