import json
from pathlib import Path

import pytest

import symscope

SAMPLES = Path(__file__).with_name("samples")
# real/ and unseen/ have the output of real failures. A language model wrote the others.
ANSWERS = [
    answer
    for index in sorted(SAMPLES.rglob("index.json"))
    for answer in json.loads(index.read_text("utf-8"))
]


def sample(name):
    return (SAMPLES / f"{name}.log").read_text("utf-8")


def saved(content, name="build.log"):
    Path(name).write_bytes(content.encode() if isinstance(content, str) else content)
    return name


def causes(diagnosis):
    return [(finding.rule, finding.line) for finding in diagnosis.findings]


@pytest.fixture
def explain():
    return lambda content, **options: symscope.explain(saved(content), **options)
