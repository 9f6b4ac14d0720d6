import os
from pathlib import Path

import pytest

import symscope
from tests.support.results import only, verdicts

COMMIT = f"From {'0' * 40} Mon Sep 17 00:00:00 2001\n"


def edit(old, new, name="x", prefixes=("a/", "b/")):
    header = f"--- {prefixes[0]}{name}\n+++ {prefixes[1]}{name}\n"
    return f"{header}@@ -1,2 +1,2 @@\n-{old}\n+{new}\n end\n"


def check(files, *diffs):
    for name, content in files.items():
        Path("source", name).parent.mkdir(parents=True, exist_ok=True)
        Path("source", name).write_bytes(content.encode())
    names = [Path(f"{number}.patch") for number in range(len(diffs))]
    for name, diff in zip(names, diffs, strict=True):
        name.write_bytes(f"Upstream-Status: To upstream\n{diff}".encode())
    return symscope.patches(names, source="source")


def fates(report):
    return [patch.applies for patch in report.patches]


@pytest.mark.parametrize(
    ("first", "expected", "together"),
    [
        ("a", ["applies"] * 3, "applies"),
        ("c", ["upstream", "upstream", "applies"], "partly-upstream"),
        ("d", ["upstream"] * 3, "upstream"),
        ("z", ["conflicts"] * 3, "conflicts"),
    ],
)
def test_patches_build_on_each_other(first, expected, together):
    files, series = {"x": f"{first}\nend\n"}, [edit("a", "b"), edit("b", "c"), edit("c", "d")]

    assert fates(check(files, *series)) == expected
    assert fates(check(files, "".join(COMMIT + diff for diff in series))) == [together]
    assert Path("source/x").read_text() == files["x"]


def test_a_conflict_names_its_file_hunk_and_cause():
    finding = only(check({"x": "a\r\nend\r\n"}, edit("a", "b")), "patch-conflict")

    assert "x, hunk 1 (line 4 of the patch): only line endings differ" in finding.message
    assert finding.files == ("0.patch", "x")


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda text: text.replace("\n", "\r\n"), "the source's line endings"),
        (lambda text: text.replace("\n", "\r"), "CR alone"),
        (str.rstrip, "lacks the newline"),
        (lambda text: "", "is empty"),
    ],
)
def test_an_editors_damage_is_named(damage, cause):
    check({"x": "a\nend\n"}, edit("a", "b"))
    patch = Path("0.patch")
    patch.write_bytes(damage(patch.read_text()).encode())

    (finding,) = symscope.patches(patch, source="source").findings

    assert cause in finding.message + finding.fix


def test_partly_upstream_is_a_warning():
    report = check({"x": "a\nend\n", "y": "b\nend\n"}, edit("a", "b") + edit("a", "b", "y"))

    assert fates(report) == ["partly-upstream"]
    assert verdicts(report) == [("warning", "already-upstream")]


@pytest.mark.parametrize(("prefix", "level"), [("", 0), ("./", 1), ("project-1.0/", 1)])
def test_the_strip_level_is_found(prefix, level):
    (patch,) = check({"src/x": "a\nend\n"}, edit("a", "b", "src/x", (prefix, prefix))).patches

    assert (patch.applies, patch.strip) == ("applies", level)


def test_binary_changes_are_unchecked():
    binary = "diff --git a/y b/y\nindex 1..2 100644\nGIT binary patch\nliteral 1\nIcmZ\n\n"
    report = check({"x": "a\nend\n"}, edit("a", "b") + binary)

    assert fates(report) == ["unchecked"]
    assert "binary" in report.unchecked[0].message


def test_a_truncated_patch_is_an_error():
    report = check({"x": "a\nend\n"}, edit("a", "b")[:-5], edit("a", "b"))

    assert fates(report) == ["unchecked", "applies"]
    assert verdicts(report) == [("error", "unreadable-file")]


@pytest.mark.skipif(os.name == "nt", reason="needs links and a named pipe")
@pytest.mark.parametrize(
    ("name", "reason"),
    [
        ("../outside", "outside the source"),
        ("link", "is a symbolic link"),
        ("up/outside", "beyond a symbolic link"),
        ("pipe", "not a regular file"),
    ],
)
def test_paths_stay_among_the_sources_regular_files(name, reason):
    Path("outside").write_text("a\nend\n")
    Path("source").mkdir()
    Path("source/link").symlink_to("../outside")
    Path("source/up").symlink_to("..")
    os.mkfifo("source/pipe")

    assert reason in only(check({}, edit("a", "b", name)), "patch-conflict").message


def test_a_conflict_says_when_too_many_later_patches_would_have_to_be_undone():
    report = check({"x": "14\nend\n"}, *(edit(number, number + 1) for number in range(14)))

    assert fates(report) == ["conflicts", *["upstream"] * 13]
    assert "may be upstream" in only(report, "patch-conflict").message
