"""A full disk, a closed pipe, a signal, and two runs at once."""

import os
import subprocess
from pathlib import Path

import pytest

from tests.support.children import child, command, posix_only
from tests.support.results import cli

pytestmark = posix_only
PADDED = "const char padding[%d] = {1}; CALLS(absent)"


@pytest.fixture
def wheel(linux):
    return linux.wheel("pkg", linux.extension("pkg.ext", PADDED % 100_000))


def files_under(folder):
    return sorted(path.name for path in Path(folder).rglob("*") if path.is_file())


def test_a_full_disk_leaves_the_old_output():
    Path("out").write_text("old")

    done = child("rules", "-v", "-o", "out", FSIZE=100)

    assert (done.returncode, os.listdir(), Path("out").read_text()) == (2, ["out"], "old")
    assert "out could not be written" in done.stderr


@pytest.mark.parametrize("unbuffered", ["", "1"])
def test_a_full_disk_behind_standard_output(monkeypatch, unbuffered):
    monkeypatch.setenv("PYTHONUNBUFFERED", unbuffered)
    with open("out", "w") as stream:
        assert child("rules", stdout=stream, FSIZE=100).returncode == 2


def test_a_full_cache_changes_nothing(wheel):
    done = child("check", wheel, FSIZE=8)

    assert [name for name in files_under("cache") if not name.startswith(".")] == []
    assert done.stdout == cli("check", wheel).stdout


def test_a_full_scratch_folder_is_never_clean(linux, tmp_path, monkeypatch):
    wheel = linux.wheel("pkg", linux.extension("pkg.ext", PADDED % 20_000_000))
    (scratch := tmp_path / "scratch").mkdir()
    monkeypatch.setenv("TMPDIR", str(scratch))

    assert child("check", wheel, FSIZE=100_000).returncode in (1, 2)
    assert child("run", wheel, FSIZE=100_000).returncode == 2
    assert os.listdir(scratch) == []


def test_a_full_disk_leaves_no_half_wheel(linux):
    core = linux.library("pkg/libcore.so", "int leak(void) { return 1; }")
    wheel = linux.wheel("pkg", core, files={"pkg/data": os.urandom(100_000)})

    done = child("fix", wheel, "--hide=leak", "--output-dir=out", FSIZE=50_000)

    assert (done.returncode, files_under("out")) == (2, [])


def test_output_keeps_a_link_and_a_mode():
    Path("real").touch(0o600)
    Path("link").symlink_to("real")

    cli("rules", "-o", "link")

    assert Path("link").is_symlink()
    assert Path("real").read_text() == cli("rules").stdout
    assert Path("real").stat().st_mode & 0o777 == 0o600


def test_output_to_dev_stdout():
    Path("log").write_text("before\n")
    with open("log", "a") as stream:
        child("rules", "-o", "/dev/stdout", stdout=stream)

    assert Path("log").read_text() == "before\n" + child("rules", "-o", "/dev/stdout").stdout


@pytest.mark.parametrize("flags", [[], ["--each"]])
def test_a_closed_pipe_ends_quietly(wheel, flags):
    reading, writing = os.pipe()
    os.close(reading)

    done = child("check", wheel, *flags, stdout=writing)
    os.close(writing)

    assert (done.returncode, done.stderr) == (141, "")


@pytest.mark.parametrize(("name", "status"), [("SIGINT", 130), ("SIGTERM", 143)])
def test_a_signal_while_writing_leaves_nothing(name, status):
    before = (
        f"import shutil, signal; shutil.copymode = lambda *_: signal.raise_signal(signal.{name})"
    )

    assert (child("rules", "-o", "out", before=before).returncode, os.listdir()) == (status, [])


def test_two_runs_at_once_share_a_cache_and_an_output(wheel):
    runs = [subprocess.Popen(command("check", wheel, "-o", "out")) for _ in range(2)]

    assert [run.wait(60) for run in runs] == [1, 1]
    assert Path("out").read_text() == cli("check", wheel).stdout
    assert sorted(os.listdir()) == ["cache", "out"]
