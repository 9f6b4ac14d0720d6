import json
import os
from pathlib import Path

import pytest

import symscope
from tests.support.results import cli, only

DIFF = "---\n--- a/x\n+++ b/x\n@@ -1 +1 @@\n-a\n+b\n"
URL = "https://example.org/pull/1"
T = "Upstream-Status:"


def check(tag, style="rise", diff=DIFF):
    Path("x.patch").write_bytes(f"Subject: x\n\n{tag}\n{diff}".encode())
    return symscope.patches(["x.patch"], style=style)


@pytest.mark.parametrize(
    ("style", "value", "status"),
    [
        ("rise", f" Issue [{URL}]", "Issue"),
        ("rise", f"Backport[{URL}]", "Backport"),
        ("rise", f" Submitted [{URL}]\r", "Submitted"),
        ("rise", " To upstream", "To upstream"),
        ("rise", " To upstream [after 1.5]", "To upstream"),
        ("rise", " Inappropriate [a[0] is ours]", "Inappropriate"),
        ("yocto", " Pending", "Pending"),
        ("yocto", " Backport [2.1] with changes", "Backport"),
        ("yocto", " Inactive-Upstream [lastcommit: 2013]", "Inactive-Upstream"),
    ],
)
def test_valid_tags(style, value, status):
    report = check(T + value, style)

    assert (report.findings, report.counts, report.patches[0].line) == ((), {status: 1}, 3)


@pytest.mark.parametrize(
    ("style", "tag", "fault", "corrected"),
    [
        ("rise", "upstream-status: To upstream", "wrong case", "To upstream"),
        ("rise", "Upstream Status: To upstream", "misspelt", "To upstream"),
        ("rise", "Upsteam-Status: To upstream", "misspelt", "To upstream"),
        ("rise", "Upstream-Status To upstream", "colon", "To upstream"),
        ("rise", f"  {T} To upstream", "indented", "To upstream"),
        ("rise", f"# {T} To upstream", "start its line", "To upstream"),
        ("rise", f"{T}\tTo upstream", "plain space", "To upstream"),
        ("rise", f"{T} To Upstream", "wrong case", "To upstream"),
        ("rise", f"{T} Submited [{URL}]", "misspelt", f"Submitted [{URL}]"),
        ("rise", f"{T} Whatever", "unknown status", "<status>"),
        ("rise", T, "no status", "<status>"),
        ("rise", f"{T} Pending", "Yocto's form", "To upstream"),
        ("rise", f"{T} Pending\n{T} To upstream", "Yocto's form", "To upstream"),
        ("rise", f"{T} Backport", "no bracket", "Backport [<URL>]"),
        ("rise", f"{T} Inappropriate [ ]", "empty", "Inappropriate [<reason>]"),
        ("rise", f"{T} Backport [abc123]", "not a URL", "Backport [<URL>]"),
        ("rise", f"{T} Issue [see {URL}]", "one URL", f"Issue [{URL}]"),
        ("rise", f"{T} Issue ({URL})", "square brackets", f"Issue [{URL}]"),
        ("rise", f"{T} Issue [{URL}].", "text follows", f"Issue [{URL}]"),
        ("rise", f"{T} Issue [{URL}] ", "white space follows", f"Issue [{URL}]"),
        ("rise", f"{T} Issue [{URL}", "never closed", f"Issue [{URL}]"),
        ("rise", f"{T} Issue\n [{URL}]", "next line", f"Issue [{URL}]"),
        ("rise", f"{T} Issue [{URL}\n23]", "spans lines 3 to 4", f"Issue [{URL}23]"),
        ("rise", f"{T} Inappropriate [a\n b\nc]", "spans lines 3 to 5", "Inappropriate [a b c]"),
        ("yocto", f"{T} To upstream", "RISE's form", "Pending"),
        ("yocto", f"{T}Pending", "plain space", "Pending"),
        ("yocto", f"{T} Inactive upstream", "misspelt", "Inactive-Upstream"),
        ("yocto", f"{T} Inappropriate[ours]", "space must come", "Inappropriate [ours]"),
    ],
)
def test_faults_are_named_and_corrected(style, tag, fault, corrected):
    finding = only(check(tag, style), "upstream-status")

    assert finding.message.startswith("x.patch:3: ")
    assert fault in finding.message.splitlines()[0]
    assert finding.fix.splitlines()[-1] == f"{T} {corrected}"
    assert "<" in corrected or not check(f"{T} {corrected}", style).findings


def test_neither_prose_nor_the_diff_holds_the_tag():
    prose = check("Upstream status is unclear.")
    inside = check("", diff=DIFF.replace("+b", f"+{T} To upstream"))

    assert prose.counts == inside.counts == {"missing": 1}
    assert "is missing" in prose.findings[0].message
    assert "only inside the diff" in inside.findings[0].message


def test_text_keeps_the_tag_on_one_line_and_ends_with_counts():
    reason = "word " * 40
    check(f"{T} Inappropriate [{reason}\n\x1b[2J]]")

    done = cli("patches", "x.patch")

    assert done.exit_code == 1
    assert f"{T} Inappropriate [{reason}\\x1b[2J]]\n" in done.stdout
    assert done.stdout.endswith("1 error in 1 patch: 1 invalid.\n")


@pytest.mark.skipif(os.name == "nt", reason="needs a named pipe")
def test_unreadable_files_do_not_stop_the_rest(tmp_path):
    (tmp_path / "1.patch").write_text(f"{T} To upstream\n{DIFF}", "utf-16")
    os.mkfifo(tmp_path / "2.patch")
    (tmp_path / "3.patch").symlink_to("gone")
    (tmp_path / "more").mkdir()
    (tmp_path / "more/4.diff").write_text(f"{T} To upstream\n{DIFF}")

    report = json.loads(cli("patches", tmp_path, "--format", "json").stdout)

    assert [f["rule"] for f in report["findings"]] == ["unreadable-file"] * 3
    assert report["counts"] == {"unreadable": 3, "To upstream": 1}
    assert report["patches"][-1]["file"] == "more/4.diff"


def test_no_patches_and_wrong_paths(tmp_path):
    assert cli("patches", tmp_path).exit_code == 2
    assert cli("patches", "gone").exit_code == 2
    assert cli("patches", tmp_path, "--source", "gone").exit_code == 2


def test_a_linked_folder_is_searched_once(tmp_path):
    for name in ("series", "shared"):
        (tmp_path / name).mkdir()
    (tmp_path / "shared/1.patch").write_text(DIFF)
    for link, target in {"series/a": "shared", "series/b": "shared", "shared/up": "series"}.items():
        (tmp_path / link).symlink_to(tmp_path / target)

    assert [patch.file for patch in symscope.patches(tmp_path / "series").patches] == ["a/1.patch"]
