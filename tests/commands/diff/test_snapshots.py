import json
import shutil
from pathlib import Path

import pytest

import symscope
from tests.commands.diff.building import archive, core, functions, raw, release
from tests.support.results import cli, verdicts

VERSION_1 = Path(__file__).with_name("snapshot-v1.json")


def saved(target, path):
    assert cli("exports", target, "--format", "json", "--output", path).exit_code == 0
    return path


def test_exports_are_sorted_raw_names(system):
    (inventory,) = symscope.exports(release(system, "1", "b", "a")).inventories

    assert [library.exports for library in inventory.libraries] == [raw(system, "a", "b")]


def test_text_groups_by_library_and_splits_a_lone_namespace(linux):
    parts = "".join(f"namespace big::io {{ void f{n}() {{}} }}" for n in range(60))
    source = parts + 'extern "C" { void xnn_a() {} void xnn_b() {} }'

    lines = cli("exports", core(linux, source, cxx=True).path).stdout.splitlines()

    assert lines[0] == "libcore.so: 62 exports"
    assert [line.split()[:2] for line in lines[1:3]] == [["60", "big::io"], ["2", "XNNPACK"]]


def test_the_same_input_gives_the_same_bytes_wherever_it_lies(linux, tmp_path):
    wheel = release(linux, "1", "f", "g")
    first, second = saved(wheel, tmp_path / "a.json"), tmp_path / "b.json"

    assert saved(shutil.copy(wheel, tmp_path), second).read_bytes() == first.read_bytes()
    assert saved(first, second).read_bytes() == first.read_bytes()


def test_a_snapshot_stands_for_its_target_on_either_side(system, tmp_path):
    old = system.wheel("dep", core(system, functions("f") + "EXPORT int t[2];"), version="1")
    new = system.wheel("dep", core(system, functions("g") + "EXPORT int t[3];"), version="2")
    own = archive(system, "libown.a", "CALLS(f)" + functions("g"))
    before, after = saved(old, tmp_path / "old.json"), saved(new, tmp_path / "new.snapshot")

    expected = symscope.diff(old, new, with_=own)

    assert len(expected.findings) == 2
    for sides in ((before, new), (old, after), (before, after)):
        assert symscope.diff(*sides, with_=own) == expected


def test_a_snapshot_remembers_what_could_not_be_read(linux, tmp_path):
    wheel = linux.wheel("dep", files={"dep/libcore.so": b"\x7fELF\2\1\1\0"})
    snapshot = saved(wheel, tmp_path / "s.json")

    assert verdicts(symscope.diff(snapshot, snapshot)) == [("error", "unreadable-file")]
    assert cli("exports", wheel, "--strict").exit_code == 1


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_version_1_snapshot_opens(linux, tmp_path, encoding):
    stored = tmp_path / "stored.json"
    stored.write_text(VERSION_1.read_text(encoding="utf-8"), encoding, newline="\r\n")
    new = linux.wheel("dep", core(linux, functions("f") + "int table[4];"), version="2")

    (change,) = symscope.diff(stored, new).libraries

    assert (change.removed, change.needs_removed) == (("gone",), ("libc.so.6",))
    assert [(c.old, c.new) for c in change.changed] == [
        ("weak", "strong"),
        ("@@V1", "none"),
        ("8", "16"),
    ]


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('"snapshot_version": 1', '"snapshot_version": 2', "a version 2 snapshot, and this"),
        ('"snapshot_version": 1,', "", "not a snapshot"),
        ('"weak": ["f"]', '"weak": [7]', ".inventories[0].libraries[0].weak[0] is not a string"),
        ('"unique": [],', "", "libraries[0].unique is missing"),
        ("linux-x86_64", "plan9", "'plan9' is not a platform"),
        ('"unchecked": []', '"unchecked": [', "not valid JSON"),
    ],
)
def test_a_bad_snapshot_is_refused(tmp_path, old, new, message):
    stored = tmp_path / "stored.json"
    stored.write_text(VERSION_1.read_text(encoding="utf-8").replace(old, new))

    result = cli("diff", stored, VERSION_1)

    assert result.exit_code == 2
    assert f"{stored}: " in result.stderr
    assert message in result.stderr


def test_unknown_keys_are_ignored(tmp_path):
    stored = tmp_path / "stored.json"
    stored.write_text(json.dumps(json.loads(VERSION_1.read_bytes()) | {"remark": "nightly"}))

    assert symscope.exports(stored) == symscope.exports(VERSION_1)


def test_a_snapshot_of_another_platform_contradicts_the_option():
    with pytest.raises(symscope.InputError, match="it is for linux-x86_64, which contradicts"):
        symscope.diff(VERSION_1, VERSION_1, platform="macos-arm64")
