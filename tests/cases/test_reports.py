"""Published wheels with a reported fault, each beside a release without it."""

import json
from pathlib import Path

import pytest

import symscope
from symscope.findings.merging import SEVERITIES
from tests.support.wheels import published

REPORTS = json.loads(Path(__file__).with_name("reports.json").read_text())

pytestmark = pytest.mark.real_wheels


def about(report, side):
    """The findings that name the evidence, the gravest first."""
    wheels = []
    for file in report[side]:
        name, version, *_ = file.split("-")
        wheels.append(published(f"{name}=={version}", report["platforms"][0], report["python"]))
    assert [wheel.name for wheel in wheels] == report[side]
    return [
        finding
        for finding in symscope.check(wheels).findings
        if any(
            e in " ".join([finding.message, *finding.files, *finding.symbols])
            for e in report["evidence"]
        )
    ]


@pytest.mark.parametrize("report", REPORTS, ids=[report["id"] for report in REPORTS])
def test_the_fault_is_found_and_its_cure_is_quiet(report):
    found = next(finding for finding in about(report, "bad") if finding.rule in report["rules"])

    assert SEVERITIES.index(found.severity) <= SEVERITIES.index(report.get("least", "warning"))
    for finding in about(report, "good") if report["good"] else ():
        assert SEVERITIES.index(finding.severity) > SEVERITIES.index(found.severity), finding
