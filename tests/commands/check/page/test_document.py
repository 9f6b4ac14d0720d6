import os
import re
import sys
from dataclasses import replace

import symscope
from symscope.findings.records import Accepted, Stale
from tests.commands.check.page.tab import html_of
from tests.commands.check.page.worlds import split
from tests.support.tools import run
from tests.support.wheels import pack

MAKE = """
import sys
from symscope.cli import symscope
symscope(["check", "--format=html", "--fail-on=never", *sys.argv[1:]])
"""


def test_the_same_inputs_give_the_same_bytes(linux):
    wheels = split(linux, prefixes=("pool", "heap", "ring"))

    pages = {
        run(sys.executable, "-c", MAKE, *wheels, env=os.environ | {"PYTHONHASHSEED": seed}).stdout
        for seed in "12"
    }

    assert pages == {html_of(wheels)}


def test_it_is_ascii_and_refers_to_nothing_outside_itself(linux):
    html = html_of(split(linux))

    assert html.isascii()
    assert "default-src 'none'" in html
    assert "unsafe-" not in html
    assert re.findall(r'(?:href|src)="(?!#|data:,")|url\(|@import', html) == []


def test_an_accepted_finding_is_listed_and_its_band_is_grey(linux):
    wheels = split(linux)
    report = symscope.check(wheels)
    error = report.findings[0]
    accepted = Accepted(
        id=error.id, severity="error", message=error.message, by="ignore", reason="never together"
    )
    stale = Stale(id="gone:x", source="baseline")

    html = html_of(
        wheels, lambda own: replace(own, findings=(), accepted=(accepted,), stale=(stale,))
    )

    assert 'class="stream quiet"' in html
    assert all(words in html for words in ("never together", "gone:x", "No errors or warnings"))


def test_a_pure_wheel_has_a_page_too(tmp_path):
    html = html_of(pack(tmp_path, "pure", {"pure.py": ""}))

    assert "Nothing to check" in html
    assert "<svg" not in html


def test_a_damaged_wheel_among_others_is_a_finding(linux, tmp_path):
    damaged = tmp_path / "damaged-1.0-py3-none-any.whl"
    damaged.write_text("no archive")

    assert "unreadable-file" in html_of([*split(linux), damaged])
