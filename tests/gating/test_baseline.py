import json
from pathlib import Path

import pytest

import symscope
from tests.gating.conftest import configure
from tests.support.results import cli, verdicts

FILE = Path("baseline.json")
# As the first release writes it. Every later one must read it.
VERSION_1 = """{"baseline_version": 1, "entries": [{"id": "missing-library:pkg:libgone",
"severity": "error", "platforms": ["linux-x86_64"], "message": "", "reason": "known"}]}"""


def entries():
    return {entry["id"]: entry for entry in json.loads(FILE.read_text())["entries"]}


def test_it_survives_a_new_version_library_hash_and_python(broken):
    assert cli("check", broken(), "--write-baseline", FILE).exit_code == 0

    later = broken("2.0", "libgone-ffff9999.so.2", "313")

    assert cli("check", later).exit_code == 1
    assert cli("check", later, "--baseline", FILE).exit_code == 0


def test_a_new_finding_fails(broken):
    FILE.write_text(VERSION_1)
    configure(f'baseline = "{FILE}"')

    report = symscope.check(broken(more="CALLS(absent)"))

    assert verdicts(report) == [("error", "missing-symbol")]
    assert [(item.by, item.reason) for item in report.accepted] == [("baseline", "known")]


def test_a_warning_that_became_an_error_is_new(broken):
    FILE.write_text(VERSION_1.replace('"error"', '"warning"'))

    assert verdicts(symscope.check(broken(), baseline=FILE)) == [("error", "missing-library")]


def test_an_entry_is_stale_only_on_its_own_platform(healthy, windows):
    FILE.write_text(VERSION_1)
    elsewhere = windows.wheel("pkg", windows.extension("pkg.ext"))

    result = cli("check", healthy, "--baseline", FILE)

    assert "stale: nothing matches missing-library:pkg:libgone of the baseline" in result.stdout
    assert (result.exit_code, symscope.check(elsewhere, baseline=FILE).stale) == (0, ())


def test_rewriting_keeps_reasons_and_other_platforms_and_drops_the_stale(broken, healthy, windows):
    FILE.write_text(VERSION_1)

    for wheel in (windows.wheel("pkg", windows.extension("pkg.ext")), broken()):
        symscope.check(wheel, write_baseline=FILE)
        assert entries()["missing-library:pkg:libgone"]["reason"] == "known"
    symscope.check(healthy, write_baseline=FILE)

    assert entries() == {}


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_it_may_be_saved_by_a_windows_tool(broken, encoding):
    FILE.write_text(VERSION_1, encoding, newline="\r\n")

    assert symscope.check(broken(), baseline=FILE).findings == ()


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("<<<<<<< HEAD", "is not a valid baseline"),
        ('{"schema": 1}', "is not a baseline that --write-baseline made"),
        ('{"baseline_version": 2}', "upgrade symscope"),
        (VERSION_1.replace('"error"', '"grave"'), "unknown severity"),
    ],
)
@pytest.mark.parametrize("flag", ["--baseline", "--write-baseline"])
def test_another_file_is_refused_and_kept(healthy, flag, text, cause):
    FILE.write_text(text)

    result = cli("check", healthy, flag, FILE)

    assert (result.exit_code, cause in result.stderr, FILE.read_text()) == (2, True, text)
