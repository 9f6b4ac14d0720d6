import json
import sys
import time

import pytest

import symscope
from symscope.commands.run.comparison import dyld_bindings
from tests.support import builders, riscv
from tests.support.results import cli, only
from tests.support.tools import run, tool
from tests.support.wheels import unpack

ABORTS = """
void abort(void); long write(int, const void *, unsigned long);
void give_up(void) { write(2, "last words\\n", 11); abort(); }
__attribute__((constructor)) static void on_load(void) { give_up(); }
"""


def test_healthy_imports_pass_and_bind_as_predicted(host_linux):
    core = host_linux.library("pkg/libcore.so", "int core(void) { return 1; }")
    ext = host_linux.extension("pkg.ext", "CALLS(core)", needs=[core], rpath="$ORIGIN")

    (ran,) = symscope.run(host_linux.wheel("pkg", ext, core)).runs

    assert (ran.outcome, ran.imports, ran.departures) == ("passed", ("pkg.ext",), ())
    assert ran.compared >= 2  # core and PyModuleDef_Init


def test_a_crash_has_its_signal_last_output_and_backtrace(host_linux):
    tool("gdb")
    wheel = host_linux.wheel("pkg", host_linux.extension("pkg.ext", ABORTS))

    result = cli("run", wheel, "--format", "json")

    (ran,) = json.loads(result.stdout)["runs"]
    assert result.exit_code == 1
    assert (ran["outcome"], ran["signal"], ran["during"]) == ("crashed", "SIGABRT", "pkg.ext")
    assert "last words" in ran["output"]
    assert not any("frozen importlib" in line for line in ran["output"])
    assert any(frame.startswith("give_up ") and "pkg/ext" in frame for frame in ran["backtrace"])


def test_a_failed_import_comes_with_the_finding_that_predicts_it(host_linux):
    wheel = host_linux.wheel("pkg", host_linux.extension("pkg.ext", "CALLS(nowhere)"))

    (ran,) = symscope.run(wheel).runs

    assert ran.outcome == "failed"
    assert "undefined symbol: nowhere" in ran.errors[0]
    assert [finding.rule for finding in ran.findings] == ["missing-symbol"]


def test_a_load_that_reading_cannot_see_shows_as_a_departure(host_linux):
    rival = host_linux.library("pkg/librival.so", "int pick(void) { return 1; }")
    ext = host_linux.extension("pkg.ext", "int pick(void) { return 2; } CALLS(pick)")
    hidden = "exec(bytes.fromhex('{}'))".format(
        b"import ctypes; ctypes.CDLL(__path__[0] + '/librival.so', ctypes.RTLD_GLOBAL)".hex()
    )

    (ran,) = symscope.run(
        host_linux.wheel("pkg", ext, rival, files={"pkg/__init__.py": hidden})
    ).runs

    assert ran.outcome == "passed"
    assert ran.departures == (
        symscope.Departure(
            symbol="pick", from_=ext.member, predicted=ext.member, actual=rival.member
        ),
    )


def test_a_script_is_a_smoke_test_with_a_time_limit(host_linux, tmp_path):
    wheel = host_linux.wheel("pkg", host_linux.extension("pkg.ext"))
    script = tmp_path / "smoke.py"
    script.write_text("import pkg.ext, time\nprint('imported')\ntime.sleep(600)\n")
    start = time.monotonic()

    (ran,) = symscope.run([wheel, script], timeout=3).runs

    assert (ran.outcome, ran.output, ran.during) == ("timed-out", ("imported",), str(script))
    assert time.monotonic() - start < 300  # it was stopped, not waited for


def test_a_failing_script_gives_its_status(host_linux, tmp_path):
    wheel = host_linux.wheel("pkg", host_linux.extension("pkg.ext"))
    script = tmp_path / "smoke.py"
    script.write_text("import pkg.ext\nraise SystemExit(7)\n")

    result = cli("run", wheel, script)

    assert result.exit_code == 1
    assert "it exited with status 7" in result.stdout


def test_an_environment_runs_in_place_and_stays_unchanged(host_linux, tmp_path):
    run(sys.executable, "-m", "venv", "--without-pip", tmp_path / "env")
    (site,) = (tmp_path / "env").glob("lib/*/site-packages")
    unpack(site, host_linux.wheel("pkg", host_linux.extension("pkg.ext")))
    before = sorted(site.rglob("*"))

    (ran,) = symscope.run(tmp_path / "env").runs

    assert (ran.outcome, ran.departures) == ("passed", ())
    assert sorted(site.rglob("*")) == before


def test_another_system_is_refused(windows):
    if sys.platform == "win32":
        pytest.skip("this host can run it")
    result = cli("run", windows.wheel("pkg", windows.extension("pkg.ext")))

    assert result.exit_code == 2
    assert "cannot run code for win_amd64" in result.stderr


def test_one_copy_initialised_and_another_queried_aborts_on_riscv64(tmp_path):
    tool("gdb-multiarch")
    linux = builders.Linux(tmp_path, "riscv64", "manylinux_2_39")
    initialise = "static int ready; void cpuinfo_initialize(void) { ready = 1; }"
    query = "void abort(void); int cpuinfo_get_uarch(void) { if (!ready) abort(); return 1; }"
    core = linux.library("core/libcore.so", initialise)
    preload = "import ctypes; ctypes.CDLL(__path__[0] + '/libcore.so', ctypes.RTLD_GLOBAL)"
    smoke = "int smoke(void) { cpuinfo_initialize(); return cpuinfo_get_uarch(); }"
    ext = linux.extension("app.ext", initialise + query + smoke, suffix=".abi3.so")
    tag = "cp311-abi3-manylinux_2_39_riscv64"
    wheels = [
        linux.wheel("core", core, files={"core/__init__.py": preload}, tag=tag),
        linux.wheel(
            "app", ext, files={"app/__init__.py": "import core"}, tag=tag, requires=["core"]
        ),
    ]
    script = tmp_path / "smoke.py"
    script.write_text("import ctypes, app.ext\nctypes.CDLL(app.ext.__file__).smoke()\n")

    finding = only(symscope.check(wheels), "split-library")
    bindings = symscope.why("cpuinfo_*", wheels).bindings
    (ran,) = symscope.run([*wheels, script], sysroot=riscv.sysroot(), python=riscv.PYTHON).runs

    assert finding.severity == "error"
    assert "1 goes to core/libcore.so" in finding.message.splitlines()[2]
    assert {b.symbol: b.to for b in bindings} == {
        "cpuinfo_initialize": core.member,
        "cpuinfo_get_uarch": ext.member,
    }
    assert (ran.outcome, ran.signal, ran.departures) == ("crashed", "SIGABRT", ())
    assert ran.compared >= 3
    assert any(frame.startswith("cpuinfo_get_uarch ") for frame in ran.backtrace)
    assert [f.rule for f in ran.findings] == ["split-library"]


def test_dylds_trace_lines_are_read_in_both_spellings():
    lines = [
        b"dyld[71]: <ext.so/bind#0> -> 0x1045c3f80 (libcore.dylib/_create)\n",
        b"dyld[71]: <ext.so/bind#1> -> 0x1045c3f90 <libcore.dylib/_destroy>\n",
        b"dyld[71]: fixup: *0x0001045C0000 = 0x0001045C3F80 <ext.so/bind#0>\n",
    ]

    assert list(dyld_bindings(lines)) == [
        ("ext.so", b"_create", "libcore.dylib"),
        ("ext.so", b"_destroy", "libcore.dylib"),
    ]


@pytest.mark.parametrize("ending", ["sys.exit(0)", "os._exit(0)"])
def test_an_import_that_ends_the_process_has_not_passed(host_linux, ending):
    files = {"pkg/__init__.py": f"import os, sys; {ending}"}

    (ran,) = symscope.run(
        host_linux.wheel("pkg", host_linux.extension("pkg.ext"), files=files)
    ).runs

    assert ran.outcome == "failed"


def test_what_was_not_run_is_no_success(host_linux, tmp_path):
    good = host_linux.wheel("pkg", host_linux.extension("pkg.ext"))
    (damaged := tmp_path / "cut-1-py3-none-any.whl").write_bytes(b"PK")
    libraries = host_linux.wheel("libs", host_linux.library("libs.data/libcore.so"))

    assert cli("run", good, damaged).exit_code == 1
    assert cli("run", libraries).exit_code == 2
