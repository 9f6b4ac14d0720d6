"""The knowledge is well formed, and gives each sample log its right answer."""

import re
from pathlib import Path

import pytest

import symscope
from symscope.commands.explain.knowledge import knowledge
from symscope.rules.load.checks import CHECK_RULES
from tests.commands.explain.conftest import ANSWERS, SAMPLES

KINDS = knowledge().kinds


@pytest.mark.parametrize("answer", ANSWERS, ids=lambda answer: answer["file"])
def test_a_sample_gets_its_kind_line_and_subjects(answer):
    diagnosis = symscope.explain(SAMPLES / answer["file"])
    findings = diagnosis.findings

    assert [finding.rule for finding in findings] == [answer["kind"]] * (answer["kind"] != "none")
    for finding in findings:
        assert abs(finding.line - answer["line"]) <= 1
        assert [s for s in answer["subjects"] if s not in " ".join(finding.subjects)] == []
        assert finding.fix
    if "build" in answer:
        build = diagnosis.builds[0]
        assert [build.package, build.version, build.python] == answer["build"]
        assert build.error.line == answer["line"]
        assert diagnosis.first_error == (None if findings else build.error)


def test_each_kind_lists_samples_of_its_own():
    kinds = {Path(answer["file"]).stem: answer["kind"] for answer in ANSWERS}

    for kind in KINDS.values():
        assert {kinds[name] for name in kind.samples} == {kind.name}


def test_kinds_refer_to_kinds_and_rules_that_exist():
    for kind in KINDS.values():
        assert {*kind.explains, *(n for names, _ in kind.refinements for n in names)} <= {*KINDS}
        assert {*kind.rules} <= {rule.name for rule in CHECK_RULES}


def test_every_pattern_has_a_phrase_to_be_sought_by():
    for template in (pattern.template for pattern in knowledge().patterns):
        assert len(template.trigger.phrase) >= 7, template.text


def test_the_manual_lists_every_kind():
    page = (Path(__file__).parents[3] / "docs/explain.md").read_text("utf-8")

    assert KINDS.keys() - set(re.findall(r"`([\w-]+)`", page)) == set()
