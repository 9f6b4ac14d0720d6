"""A failed build is told by its release, Python and innermost error, and what to use instead."""

import shlex

import pytest

import symscope
from tests.commands.explain.conftest import SAMPLES, sample, saved
from tests.index.conftest import build_wheel, isolated, server
from tests.support.results import cli

__all__ = ["build_wheel", "isolated", "server"]

LINUX = "manylinux_2_17_x86_64"
YARL = SAMPLES / "real/yarl-py312.log"


def by_pip(*output, name="pkg", step="Getting requirements to build wheel"):
    quoted = "".join(f"      {line}\n" for line in output)
    return (
        f"  Downloading {name}-1.0.tar.gz (1 kB)\n  error: subprocess-exited-with-error\n\n"
        f"  \u00d7 {step} did not run successfully.\n  \u2502 exit code: 1\n"
        f"  \u2570\u2500> [9 lines of output]\n{quoted}      [end of output]\n\n"
        "  note: This error originates from a subprocess, and is likely not a problem with pip.\n"
    )


def test_an_unknown_error_is_given_in_place_of_the_installers_status():
    result = cli("explain", SAMPLES / "real/playsound-source.log")

    assert result.stdout.startswith(
        "playsound 1.3.0 failed on Python 3.12, while getting its build requirements."
    )
    assert "OSError: could not get source code" in result.stdout
    assert result.exit_code == 0


def test_the_end_of_a_very_long_output_is_read(explain):
    filler = (f"copying pkg/data/{number:090}.txt -> build/lib" for number in range(4000))

    [build] = explain(by_pip(*filler, "We only build on Tuesdays.")).builds

    assert (build.package, build.error.text) == ("pkg", "We only build on Tuesdays.")


def test_of_a_build_within_a_build_the_inner_one_is_the_cause(explain):
    inner = by_pip("Error: the moon is full", name="inner").splitlines()

    builds = explain(by_pip(*inner, step="pip subprocess to install build dependencies")).builds

    assert [(b.package, b.error.text) for b in builds] == [("inner", "Error: the moon is full")]


def test_words_of_lack_count_only_in_a_failed_builds_last_error(explain):
    complaint = "zlib was not found, so compression is off"

    assert explain(by_pip(complaint)).findings[0].subjects[0] == "zlib"
    assert explain(by_pip(complaint, "error: the moon is full")).findings == ()
    assert explain(f"{complaint}\nerror: the moon is full\n").findings == ()


@pytest.mark.parametrize(
    "name", ["numpy-distutils", "pathtools-imp", "mysql-python-py3", "whisper-pkg-resources"]
)
def test_a_removed_module_is_never_to_be_installed(name):
    [finding] = symscope.explain(SAMPLES / f"real/{name}.log").findings

    assert finding.fix.startswith("use a newer release")
    assert "no-build-isolation" not in finding.fix


def test_an_old_tool_is_advised_with_a_python_that_runs_it(explain):
    log = sample("real/anyjson-2to3").replace("3.11", "3.13")

    [remedy] = [remedy for remedy in explain(log).findings[0].remedies if remedy.command]

    assert "on Python 3.11 or older" in remedy.text
    assert shlex.split(remedy.command)[:3] == ["printf", "%s\\n", "setuptools<58"]


def offered(server, log=YARL):
    remedies = symscope.explain(log, index_url=server.url).builds[0].remedies
    return [(remedy.text, remedy.command) for remedy in remedies]


def test_the_index_names_the_first_release_with_a_wheel_and_the_last_python(server):
    for release, python in (("1.8.2", 11), ("1.9.0", 11), ("1.9.3", 12), ("1.20.0", 12)):
        server.add(f"yarl-{release}", f"cp3{python}-cp3{python}-{LINUX}")

    assert offered(server) == [
        (
            "yarl 1.9.3 is the first later release with a wheel for Python 3.12 "
            "(the newest is 1.20.0)",
            "pip install --only-binary yarl 'yarl>=1.9.3'",
        ),
        ("to keep yarl 1.8.2, use Python 3.11, for which it has a wheel", None),
    ]
    assert symscope.explain(YARL, index_url=server.url).findings[0].fix.startswith("yarl 1.9.3")


def test_a_wheel_for_another_platform_is_not_offered(server):
    server.add("yarl-1.9.3", "cp312-cp312-win_amd64")

    assert offered(server)[0][0].startswith("no release of yarl has a wheel for Python 3.12")


def test_the_index_is_asked_only_when_allowed(server, monkeypatch):
    server.add("yarl-1.9.3", f"cp312-cp312-{LINUX}")
    monkeypatch.setenv("PIP_INDEX_URL", server.url)

    assert "Pass --online" in cli("explain", YARL).stdout
    assert not server.requests
    assert "yarl>=1.9.3" in cli("explain", YARL, "--online").stdout


def test_a_log_without_its_python_asks_for_it(server):
    diagnosis = symscope.explain(saved(by_pip("Error: no")), index_url=server.url)

    assert "pass --python X.Y" in [item.fix for item in diagnosis.unchecked]


def test_binaries_add_to_the_logs_advice_and_take_none_away(linux):
    log = SAMPLES / "real/pycairo-wrong-cairo-import.log"
    names = "".join(f"EXPORT int cairo_{letter}(void) {{ return 0; }}" for letter in "abcdef")
    old = linux.library("pycairo.libs/libcairo-0123abcd.so.2", names)
    calls = "CALLS(cairo_a) CALLS(cairo_font_options_get_color_mode)"
    ext = linux.extension("cairo._cairo", calls, needs=[old], rpath="$ORIGIN/../pycairo.libs")

    [alone] = symscope.explain(log).findings
    [finding] = symscope.explain(log, with_=linux.wheel("pycairo", ext, old)).findings

    assert finding.remedies[0].text.startswith("bundle the libcairo whose headers")
    assert finding.remedies[1:] == alone.remedies
    assert f"{old.member} has 6 other cairo_ names" in finding.message


def test_builds_that_were_passed_over_are_unchecked(explain):
    diagnosis = explain(by_pip("Error: the moon is full") * 20)

    assert "give only the step that failed" in [item.fix for item in diagnosis.unchecked]
