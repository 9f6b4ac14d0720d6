"""`solve --range`: the releases of a dependency that a wheel loads with."""

import json
import shlex

import pytest
from packaging.specifiers import SpecifierSet

import symscope
from symscope.index import halving
from tests.support.results import cli, only


def publish(releases, spelt):
    """`1.0 !2.0` is one release that has the function, and one that lacks it."""
    for word in spelt.split():
        releases.core(word.lstrip("!"), "new" if "!" in word else "old")


@pytest.mark.parametrize(
    ("spelt", "expected"),
    [
        ("!0.9 1.0 1.1 !2.0.0 !2.1", ">=1.0,<2"),
        ("1.0 !1.1.0 !1.1.1 1.2.0 !1.2.1 1.2.2 !1.10", ">=1.0,!=1.1.*,!=1.2.1,<1.10"),
        ("1.0 2.0", ">=1.0"),
        ("!1.0 1.5 !2.0", ">=1.5,<2"),
        ("!1.0", None),
    ],
)
def test_the_specifier_admits_just_the_releases_that_load(spelt, expected, releases):
    publish(releases, spelt)

    found = symscope.solve(releases.user("1.0", "old"), range="core")

    assert found.range == expected
    for word, release in zip(spelt.split(), found.releases, strict=True):
        is_admitted = bool(expected) and release.version in SpecifierSet(expected)
        assert release.works == is_admitted == ("!" not in word) == (not release.findings)


def test_each_series_and_both_ends_of_each_run_are_read(releases, monkeypatch):
    monkeypatch.setattr(halving, "_CHEAP_BYTES", 0)
    bad = {(1, patch) for patch in range(8)} | {(3, 6), (3, 7)}
    versions = [(minor, patch) for minor in range(4) for patch in range(8)]
    publish(releases, " ".join(f"{'!' * (v in bad)}1.{v[0]}.{v[1]}" for v in versions))

    found = symscope.solve(releases.user("1.0", "old"), range="core")

    read = {release.version for release in found.releases if release.read}
    assert found.range == ">=1.0.0,!=1.1.*,<1.3.6"
    assert {"1.0.0", "1.0.7", "1.1.0", "1.1.7", "1.2.0", "1.3.5", "1.3.6", "1.3.7"} <= read
    assert len(read) <= 12


@pytest.mark.parametrize(("declared", "status"), [("core", 1), ("core==1.1", 0)])
def test_the_status_judges_the_declared_range_and_the_answer_ignores_it(declared, status, releases):
    publish(releases, "1.0 1.1 !2.0")
    wheel = releases.user("1.0", "old", requires=[declared])

    result = cli("solve", wheel, "--range=core", "--format=json")

    assert (result.exit_code, json.loads(result.stdout)["range"]) == (status, ">=1.0,<2")
    assert "not proof of behaviour" in cli("solve", wheel, "--range=core").stdout


def test_an_unreadable_release_is_left_out_of_the_range(releases, server):
    publish(releases, "1.0 1.1 1.2")
    server.files[f"/files/{releases.wheels['core==1.1'].name}"] = ("text/plain", None)

    assert symscope.solve(releases.user("1.0", "old"), range="core").range == ">=1.0,!=1.1.*"


def test_loose_pin_leads_to_a_range_with_a_ceiling(releases):
    function = "_ZN4core4openEv"
    releases.core("1.0", function)
    releases.core("1.1", function)
    wheel = releases.user("1.0", function)
    remedies = only(symscope.check(wheel, deps=True), "loose-pin").remedies
    (line,) = [remedy.command for remedy in remedies if "--range" in (remedy.command or "")]

    assert cli(*shlex.split(line)[1:]).stdout.startswith("Requires-Dist: core>=1.0,<1.2\n")
