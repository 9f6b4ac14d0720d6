import sys
from pathlib import Path

import pytest

from symscope.loader import glibc, musl, windows
from tests.judges.graphs import JUDGES, try_seeds
from tests.support.tools import run

SEEDS = {"glibc": range(30), "riscv64": range(45, 55), "musl": range(55, 75), "wine": range(15)}
BROKEN_RULES = {
    "glibc": (glibc.Glibc, "_share_unique", lambda self, found, unique: [found]),
    "riscv64": (glibc.Glibc, "_make_global", lambda self, search_list, request: None),
    "musl": (musl.Musl, "_names_of", glibc.Glibc._names_of),
    "wine": (windows.Windows, "_names_of", lambda self, loaded: ()),
}


@pytest.fixture(scope="module", params=JUDGES)
def judged(request, tmp_path_factory):
    with JUDGES[request.param](tmp_path_factory.mktemp(request.param)) as judge:
        yield request.param, judge


def test_the_model_agrees_with_the_real_loader(judged, tmp_path):
    name, judge = judged

    tally = try_seeds(judge, SEEDS[name], tmp_path)

    assert tally.disagreements == []
    assert tally.bindings > tally.loads > tally.failed_loads > 0


def test_a_broken_rule_is_noticed(judged, tmp_path, monkeypatch):
    name, judge = judged
    monkeypatch.setattr(*BROKEN_RULES[name])

    assert any(try_seeds(judge, [seed], tmp_path).disagreements for seed in SEEDS[name])


def test_the_command_reports_and_keeps_a_graph(tmp_path):
    JUDGES["glibc"](tmp_path)  # skips where it cannot run
    options = ("--count", 1, "--seed", 7, "--keep", tmp_path / "kept")

    done = run(
        sys.executable, "-m", "tests.judges", "glibc", *options, cwd=Path(__file__).parents[2]
    )

    assert done.stdout.startswith("glibc: 1 graphs")
    assert list((tmp_path / "kept/seed-7/graph").rglob("*.so"))
