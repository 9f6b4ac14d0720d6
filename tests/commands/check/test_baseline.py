import json
from pathlib import Path

import pytest

import symscope
from tests.commands.check.conftest import configure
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
        ('{"baseline_version": 3}', "upgrade symscope"),
        (VERSION_1.replace('"error"', '"grave"'), "unknown severity"),
    ],
)
@pytest.mark.parametrize("flag", ["--baseline", "--write-baseline"])
def test_another_file_is_refused_and_kept(healthy, flag, text, cause):
    FILE.write_text(text)

    result = cli("check", healthy, flag, FILE)

    assert (result.exit_code, cause in result.stderr, FILE.read_text()) == (2, True, text)


def accepted_then(old, new, **options):
    """The findings of `new` that a baseline of `old` lets through."""
    symscope.check(old, write_baseline=FILE, **options)
    assert verdicts(symscope.check(old, baseline=FILE, **options)) == []
    report = symscope.check(new, baseline=FILE, **options)
    assert report.stale == ()
    return [finding.evidence[-1] for finding in report.findings if finding.severity != "note"]


def test_a_new_module_or_symbol_under_an_old_id_fails(linux):
    def release(version, **sources):
        modules = (linux.extension(f"pkg.{name}", source) for name, source in sources.items())
        return linux.wheel("pkg", *modules, version=version)

    old = release("1", a="CALLS(old)", b="")

    assert accepted_then(old, release("2", a="CALLS(old) int more;", b="")) == []
    assert accepted_then(old, release("3", a="CALLS(old) CALLS(fresh)", b="")) == [
        "new since the baseline: fresh"
    ]
    assert accepted_then(old, release("4", a="CALLS(old)", b="CALLS(old)")) == [
        "new since the baseline: pkg/b"
    ]


def test_a_new_library_under_an_old_id_fails(linux, broken):
    needs = [linux.library("libgone.so.1"), linux.library("libzzz.so.1")]
    later = linux.wheel("pkg", linux.extension("pkg.ext", needs=needs), version="2.0")

    assert accepted_then(broken(), later) == ["new since the baseline: libzzz"]


@pytest.mark.parametrize(("minimum", "news"), [("13.0", []), ("15.0", ["macOS 15.0"])])
def test_only_a_higher_floor_fails(macos, minimum, news):
    old = macos.wheel("pkg", macos.extension("pkg.ext", minimum="14.0"))
    new = macos.wheel("pkg", macos.extension("pkg.ext", minimum=minimum), version="2.0")

    assert accepted_then(old, new) == [f"new since the baseline: {one}" for one in news]


def test_a_platform_that_was_checked_and_sound_is_not_accepted_later(broken, musl):
    def on_musl(version, needs):
        return musl.wheel("pkg", musl.extension("pkg.ext", needs=needs), version=version)

    later = on_musl("2.0", [musl.library("libgone.so.1")])

    assert accepted_then([broken(), on_musl("1.0", [])], [broken("2.0"), later]) == [
        "new since the baseline: the platform musllinux-x86_64"
    ]


def test_a_new_library_without_its_licence_fails(linux):
    def release(version, *names):
        bundled = (linux.library(f"pkg.libs/{name}-1a2b3c4d.so.1") for name in names)
        return linux.wheel("pkg", linux.extension("pkg.ext"), *bundled, version=version)

    old = release("1", "libzstd")

    assert accepted_then(old, release("2", "libzstd"), licenses=True) == []
    assert len(accepted_then(old, release("3", "libzstd", "liblz4"), licenses=True)) == 1


def test_writing_upgrades_version_1_and_keeps_what_it_says_of_other_platforms(broken, musl):
    FILE.write_text(VERSION_1.replace('"linux-x86_64"', '"linux-x86_64", "musllinux-x86_64"'))
    on_musl = musl.wheel("pkg", musl.extension("pkg.ext", needs=[musl.library("libgone.so")]))

    symscope.check(broken(), write_baseline=FILE)

    assert json.loads(FILE.read_text())["baseline_version"] == 2
    assert entries()["missing-library:pkg:libgone"]["accepts"] == {
        "linux-x86_64": {"severity": "error", "files": ["pkg/ext"], "libraries": ["libgone"]},
        "musllinux-x86_64": None,
    }
    assert [item.reason for item in symscope.check(on_musl, baseline=FILE).accepted] == ["known"]
