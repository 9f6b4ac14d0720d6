import json
import multiprocessing
import os
import signal
import subprocess
import sys
import time
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from contextlib import closing
from functools import partial
from pathlib import Path

import pytest

import symscope
from symscope.commands.check.each.workers import call_in_worker
from tests.support.children import child, command, posix_only
from tests.support.results import cli
from tests.support.wheels import pack, unpack

OUT = Path("out.jsonl")


class Counting(ThreadPoolExecutor):
    submitted = 0

    def submit(self, *arguments):
        self.submitted += 1
        return super().submit(*arguments)


def each(*targets, **options):
    """The reports by project, and how many wheels were worked on."""
    with Counting(1) as executor:
        reports = list(symscope.check_each(targets, executor=executor, **options))
    return {Path(r.wheel).name.partition("-")[0]: r for r in reports}, executor.submitted


def test_a_line_for_each_wheel_as_check_has_it_then_a_count(house):
    result = cli("check", "--each", house, "--jobs", 2)

    lines = [json.loads(line) for line in result.stdout.splitlines()]
    assert sorted(line["wheel"] for line in lines) == sorted(map(str, house.iterdir()))
    for line in lines:
        alone = json.loads(cli("check", line["wheel"], "--format=json").stdout)
        for part in ("schema", "findings", "unchecked", "analysed"):
            assert line[part] == alone[part]
    assert result.exit_code == 1
    assert "missing-symbol: 1 error in 1 wheel\n" in result.stderr
    assert result.stderr.endswith("4 wheels: 4 checked.\n")


@pytest.mark.parametrize(
    ("arguments", "status"),
    [
        (["wheel house/good*"], 0),
        (["wheel house/bad*", "--fail-on=never"], 0),
        (["wheel house/good*", "gone-1-py3-none-any.whl", "--fail-on=never"], 2),
        (["wheel house/good*", "--platform=windows-x86_64"], 2),
        (["wheel house/[gp]*", "--platform=windows-x86_64"], 0),
        (["wheel house/[gp]*", "--platform=windows-x86_64", "--strict"], 1),
        (["."], 1),
        ([], 2),
    ],
)
def test_exit_status(house, arguments, status):
    assert cli("check", "--each", "-j1", *arguments).exit_code == status


def test_a_damaged_wheel_stops_no_other(house):
    (house / "cut-1-py3-none-any.whl").write_bytes(b"PK")

    reports, _ = each(house)

    assert reports.pop("cut").findings[0].rule == "unreadable-file"
    assert [report.outcome for report in reports.values()] == ["checked"] * 4


def test_with_applies_to_each(house, tmp_path):
    friend = pack(tmp_path, "friend", {"friend.py": ""})

    for companions, outcome in (([friend], "checked"), ([], "failed")):
        reports, _ = each(house, with_=companions, imports="friend")
        assert [report.outcome for report in reports.values()] == [outcome] * 4


def test_a_list_keeps_its_options_constraints_and_hashes(house):
    pack(house, "pure", {"pure.py": ""}, version="2.0")
    pack(house, "top", {}, requires=["pure"])
    Path("pins.txt").write_text("pure<2")
    Path("list.txt").write_text(
        f'--no-index\n-f "{house}"\n-c pins.txt\ntop\npure\nabsent\ngood --hash=sha256:{"0" * 64}'
    )

    reports, _ = each(requirements="list.txt", deps=True, platform="linux-x86_64")

    assert reports["top"].outcome == "checked"
    assert reports["pure"].analysed[0].packages == ("pure 1.0",)
    assert (reports["absent"].outcome, reports["good"].outcome) == ("failed", "failed")
    assert "hash" in reports["good"].error


def test_only_so_many_are_in_flight(house):
    with Counting(4) as executor:
        for done, _ in enumerate(symscope.check_each(house, executor=executor, jobs=2)):
            assert executor.submitted - done <= 2


def test_resuming_after_a_torn_line(house):
    whole, _ = each(house, output=OUT)
    content = OUT.read_bytes()
    OUT.write_bytes(content[:-20])

    assert each(house, output=OUT) == (whole, 1)
    assert OUT.read_bytes() == content
    assert cli("check", "--each", house, "-o", OUT).exit_code == 1


def test_a_changed_wheel_or_option_is_checked_again_and_nothing_is_lost(house):
    each(house, output=OUT)
    pure = pack(house, "pure", {"pure.py": "changed = 1"})

    assert each(house, output=OUT)[1] == 1
    assert each(pure, output=OUT, python="3.12")[1] == 1
    assert len(OUT.read_text().splitlines()) == 4


def test_another_file_is_not_taken_for_a_journal(house):
    OUT.write_text("my notes")

    assert cli("check", "--each", house, "-o", OUT).exit_code == 2
    assert OUT.read_text() == "my notes"


def test_two_runs_cannot_share_an_output(house):
    with closing(symscope.check_each(house, output=OUT, jobs=1)) as first:
        next(first)
        with pytest.raises(symscope.Error, match="another run"):
            each(house, output=OUT)


def sabotage(monkeypatch, call, timeout=60):
    """The child process of the wheel `good` makes this call in place of its check."""

    def divert(check, limit):
        is_victim = "good" in check.args[0].name
        return call_in_worker(*((call, timeout) if is_victim else (check, limit)))

    monkeypatch.setattr("symscope.commands.check.each.job.call_in_worker", divert)


def test_a_worker_that_dies_costs_only_its_wheel(house, monkeypatch):
    with monkeypatch.context() as patch:
        sabotage(patch, partial(os._exit, 9))
        reports = list(symscope.check_each(house, jobs=1, output=OUT))

    (failed,) = [report for report in reports if report.outcome != "checked"]
    assert (len(reports), failed.outcome) == (4, "failed")
    assert "died with status 9" in failed.error
    assert each(house, output=OUT)[1] == 1


def test_a_wheel_that_hangs_fails_and_the_others_go_on(house, monkeypatch):
    sabotage(monkeypatch, partial(time.sleep, 1000), timeout=0.2)

    reports, _ = each(house)

    assert "stopped after 0.2 seconds" in reports.pop("good").error
    assert [report.outcome for report in reports.values()] == ["checked"] * 3


def test_the_time_limit_holds_in_a_pool_of_processes(house):
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        reports = list(symscope.check_each(house, executor=pool, timeout=0.001))

    assert ["--timeout" in report.error for report in reports] == [True] * 4
    assert cli("check", "--each", house, "--timeout=0.001").exit_code == 2


def test_wheels_in_subfolders(house):
    (house / "more/deeper").mkdir(parents=True)
    assert cli("check", "--each", house / "more").exit_code == 2
    pack(house / "more/deeper", "deep", {})

    assert set(each(house)[0]) == {"bad", "deep", "good", "lost", "pure"}


@pytest.mark.parametrize(
    ("arguments", "changed"),
    [
        (["top"], "top"),
        (["-r", "list.txt"], "top"),
        (["links/top-1.0-py3-none-any.whl", "--deps"], "dep"),
        (["links/top-1.0-py3-none-any.whl", "--with", "dep"], "dep"),
        (["links/top-1.0-py3-none-any.whl", "--with", "links"], "dep"),
    ],
)
def test_a_line_is_reused_only_while_it_resolves_alike(arguments, changed):
    def is_reused():
        result = cli("check", "--each", *arguments, "--no-index", "-f", links, "-o", OUT, "-j1")
        assert "1 wheel: 1 checked." in result.stderr
        return "1 reused" in result.stderr

    (links := Path("links")).mkdir()
    (links / "README").touch()
    Path("list.txt").write_text("top")
    pack(links, "top", {}, requires=["dep"])
    pack(links, "dep", {})
    assert [is_reused(), is_reused()] == [False, True]

    pack(links, changed, {"new.py": ""})
    assert not is_reused()


def test_what_depends_on_the_disk_is_not_reused(house):
    def is_reused(**options):
        return each("wheel house/pure*", output=OUT, **options)[0]["pure"].reused

    Path("folder/friend").mkdir(parents=True)
    Path("folder/friend/__init__.py").touch()
    assert [is_reused(with_="folder") for _ in range(2)] == [False, False]
    assert [is_reused(sysroot="folder") for _ in range(2)] == [False, True]
    Path("folder/libc.so.6").touch()
    assert not is_reused(sysroot="folder")


def test_a_broken_executor_leaves_no_wheel_unreported(house):
    executor = ThreadPoolExecutor()
    executor.shutdown()

    assert [r.outcome for r in symscope.check_each(house, executor=executor)] == ["failed"] * 4


@posix_only
def test_a_full_disk_leaves_whole_lines(house):
    done = child("check", "--each", "-j1", house, "-o", OUT, FSIZE=1500)

    assert done.returncode == 2
    assert OUT.read_bytes().endswith(b"}\n")
    assert 0 < each(house, output=OUT)[1] < 4


@posix_only
def test_ctrl_c_ends_the_run(house):
    for number in range(300):
        pack(house, f"pure{number}", {})
    line = command("check", "--each", "-j1", house)
    with subprocess.Popen(line, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        process.stdout.readline()
        process.send_signal(signal.SIGINT)
        _, errors = process.communicate(timeout=30)  # a live worker would hold the pipe

    assert (process.returncode, errors) == (130, b"symscope: interrupted\n")


def test_a_plain_check_imports_none_of_it(house):
    before = "import atexit, sys; atexit.register(lambda: print(*sys.modules, file=sys.stderr))"

    modules = child("check", house, before=before).stderr.split()

    assert not {"symscope.batch", "distributed", "multiprocessing"} & set(modules)


def test_a_missing_extra_is_named(house, monkeypatch):
    monkeypatch.setitem(sys.modules, "distributed", None)

    assert "symscope[dask]" in cli("check", "--each", house, "--scheduler=unused").stderr


def test_a_requirement_for_another_machine_is_skipped():
    result = cli("check", "--each", "absent; python_version < '3'", "--no-index")

    assert (result.exit_code, json.loads(result.stdout)["outcome"]) == (2, "skipped")


def test_an_installed_package_stands_in_only_without_index_options(house):
    Path(".venv").mkdir()
    Path(".venv/pyvenv.cfg").write_text("version = 3.11")
    unpack(Path(".venv/lib/python3.11/site-packages"), pack(Path(), "bad", {"bad.py": ""}))

    installed = cli("check", "--each", "bad")
    linked = cli("check", "--each", "bad", "--no-index", "-f", house)

    assert (installed.exit_code, linked.exit_code) == (0, 1)
    assert "stood in for downloads in 1 wheel" in installed.stderr
