"""Broken and healthy environments of published packages, each held against its real import."""

import json
import os
import subprocess
import sysconfig
from pathlib import Path

import pytest

import symscope
from symscope.findings.merging import SEVERITIES
from tests.judges.imports import build
from tests.support.tools import tool

CASES = json.loads(Path(__file__).with_name("environments.json").read_text("utf-8"))

pytestmark = pytest.mark.real_wheels


def is_large(case):
    return "conda" in case or any("torch" in step for step in case["steps"])


def really_works(case, prefix):
    return not subprocess.run(["env", prefix / "bin/python", "-IBc", case["code"]]).returncode


@pytest.mark.parametrize(
    "case",
    [case for case in CASES if os.environ.get("LARGE_ENVIRONMENTS") or not is_large(case)],
    ids=lambda case: case["id"],
)
def test_check_agrees_with_the_import(case, tmp_path, monkeypatch):
    tool("micromamba" if "conda" in case else "uv")
    monkeypatch.setenv("PATH", os.environ["PATH"] + os.pathsep + sysconfig.get_path("scripts"))
    build(case, prefix := tmp_path / "env")

    findings = symscope.check(prefix, cache=False).findings

    if really_works(case, prefix):
        assert [finding for finding in findings if finding.severity == "error"] == []
    else:
        grave = SEVERITIES[: SEVERITIES.index(case["least"]) + 1]
        words = " ".join(f"{f.message} {f.why} {f.fix}" for f in findings if f.severity in grave)
        assert any(name in words for name in case["names"]), findings
