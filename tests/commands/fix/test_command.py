import base64
import csv
import hashlib
import json
import os
import shlex
import sys
import venv
import zipfile
from pathlib import Path

import pytest

import symscope
from tests.commands.fix import pools
from tests.support.results import cli, only
from tests.support.tools import run
from tests.support.wheels import unpack


def test_the_command_in_a_finding_cures_it(linux, tmp_path):
    wheel, rival = pools.split(linux)
    odd = tmp_path / "it's $here"
    odd.mkdir()
    wheel = wheel.rename(odd / wheel.name)

    shown = cli("check", wheel, "--with", rival).stdout
    (line,) = [line for line in shown.splitlines() if "symscope fix" in line]
    words = shlex.split(line.partition("symscope ")[2])
    done = cli(*words)

    assert words == ["fix", str(wheel), "--with", str(rival), "--output-dir", "fixed"]
    assert all(system in shown for system in ("CMake", "Meson", "setuptools"))
    assert done.exit_code == 0
    assert "after:  its own copy" in done.stdout
    assert cli("check", f"fixed/{wheel.name}", "--with", rival).exit_code == 0


def test_the_output_is_reproducible_and_fixing_twice_changes_nothing(linux):
    wheel, rival = pools.split(linux)
    original = wheel.read_bytes()

    one, two = (symscope.fix(wheel, with_=rival, hide="*", output_dir=name) for name in "ab")
    again = symscope.fix(one.written[0], with_=rival, hide="*", output_dir="c")

    assert (one.outcome, again.outcome) == ("fixed", "unchanged")
    assert len({Path(report.written[0]).read_bytes() for report in (one, two, again)}) == 1
    assert wheel.read_bytes() == original
    assert [path.name for path in Path("a").iterdir()] == [wheel.name]


def test_record_and_modes_are_right(linux):
    wheel, rival = pools.split(linux)
    with zipfile.ZipFile(wheel, "a") as archive:
        script = zipfile.ZipInfo("second/run.sh")
        script.external_attr = 0o100755 << 16
        archive.writestr(script, "true")

    (written,) = symscope.fix(wheel, with_=rival, output_dir="out").written

    with zipfile.ZipFile(wheel) as old, zipfile.ZipFile(written) as new:
        *rows, last = csv.reader(new.read("second-1.0.dist-info/RECORD").decode().splitlines())
        assert {row[0] for row in (*rows, last)} == set(old.namelist())
        for name, digest, size in rows:
            actual = base64.urlsafe_b64encode(hashlib.sha256(new.read(name)).digest()).decode()
            assert (digest, int(size)) == (f"sha256={actual.rstrip('=')}", len(new.read(name)))
            assert new.getinfo(name).external_attr == old.getinfo(name).external_attr


def test_a_dry_run_shows_the_bindings_and_writes_nothing(linux):
    wheel, rival = pools.split(linux)

    report = json.loads(cli("fix", wheel, "--with", rival, "--dry-run", "--format", "json").stdout)

    assert (report["outcome"], report["written"]) == ("fixed", [])
    assert [move["symbol"] for move in report["bindings"]] == ["pool_create"]
    assert not list(Path().rglob("*.whl"))


def test_a_pure_wheel_is_copied_through(linux):
    wheel = linux.wheel("pure", files={"pure/__init__.py": ""}, tag="py3-none-any")

    assert cli("fix", wheel, "--output-dir", "out").exit_code == 0
    assert Path("out", wheel.name).read_bytes() == wheel.read_bytes()


def test_a_windows_fault_gets_advice_and_no_wheel(windows):
    core = windows.library("pkg/lib/core.dll", "EXPORT int f(void) { return 1; }")
    wheel = windows.wheel("pkg", core, windows.extension("pkg.ext", "CALLS(f)", needs=[core]))

    done = cli("fix", wheel, "--output-dir", "out")

    assert (done.exit_code, Path("out").exists()) == (1, False)
    assert "os.add_dll_directory" in done.stdout


def test_a_bundled_shared_copy_on_linux_is_left_to_the_build(linux):
    own = linux.library("second.libs/libpool-0123abcd.so", pools.NEW)
    ext = linux.extension("second.ext", pools.USER, needs=[own], rpath="$ORIGIN/../second.libs")
    wheel, rival = linux.wheel("second", ext, own), pools.rival(linux)

    report = symscope.fix(wheel, with_=rival, output_dir="out")

    assert (report.outcome, Path("out").exists()) == ("refused", False)
    assert "symscope fix" not in only(symscope.check(wheel, with_=rival), "split-library").fix


def test_an_edit_that_brings_a_new_finding_is_refused_and_the_rest_is_made(linux):
    core = linux.library("pkg/lib/libcore.so", "int other;")
    ext = linux.extension("pkg.ext", "CALLS(absent)", needs=[core])
    stack = linux.extension("pkg.stack", flags=["-Wl,-z,execstack"])

    report = symscope.fix(linux.wheel("pkg", ext, core, stack), output_dir="out")

    assert [edit.file for edit in report.edits] == [stack.member]
    assert [refusal.finding for refusal in report.refusals] == ["missing-library:pkg:ext"]


def test_an_installed_package_gets_the_line_that_installs_the_copy(host_linux, tmp_path):
    host_linux.platform_tag = f"linux_{host_linux.arch}"  # pip refuses a later glibc's tag
    wheel, rival = pools.split(host_linux)
    venv.create(tmp_path / "env")
    unpack(tmp_path / "env/lib/python{}.{}/site-packages".format(*sys.version_info), wheel, rival)
    python = tmp_path / "env/bin/python"

    report = symscope.fix(
        "second", python=python, no_index=True, find_links=wheel.parent, output_dir="out"
    )

    before = run(python, "-c", pools.ASK).stdout
    tools = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    run("env", f"PATH={tools}", *shlex.split(report.install))
    assert before != run(python, "-c", pools.ASK).stdout == "8\n"


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["WHEEL"], "give one of"),
        (["WHEEL", "--emit", "a", "--dry-run"], "give one of"),
        (["WHEEL", "--hide", " ", "--dry-run"], "--hide is empty"),
        (["WHEEL", "--output-dir", "."], "would overwrite"),
        (["WHEEL", "--output-dir", "bad-1-py3-none-any.whl"], "could not be written"),
        (["bad-1-py3-none-any.whl", "--dry-run"], "not a readable zip"),
        (["gone.whl", "--dry-run"], "gone.whl: no such file"),
        (["empty", "--dry-run"], "holds no wheel"),
    ],
)
def test_bad_input(linux, arguments, message):
    wheel = linux.wheel("pure", files={"pure/__init__.py": ""}, tag="py3-none-any")
    wheel = wheel.rename(wheel.name)
    Path("bad-1-py3-none-any.whl").write_text("text")
    Path("empty").mkdir()

    done = cli("fix", *(wheel if word == "WHEEL" else word for word in arguments))

    assert (done.exit_code, message in done.stderr) == (2, True), done.output
