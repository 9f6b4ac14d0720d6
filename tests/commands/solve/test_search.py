"""Which set `solve` chooses, and what it says when there is none."""

import json
from pathlib import Path

import pytest

import symscope
from symscope.index import halving
from tests.support.results import cli

BROKEN = ["user==2.0", "core==2.0"]


def moves(solution):
    return {change.name: change.new for change in solution.changes}


@pytest.fixture
def broken(releases):
    """user 2.0 calls `old`, which core 2.0 no longer has."""
    releases.core("1.0", "old")
    releases.core("1.1", "old")
    releases.core("2.0", "new")
    releases.user("2.0", "old")
    return releases


@pytest.fixture
def large(monkeypatch):
    """As if the wheels were too large to read them all."""
    monkeypatch.setattr(halving, "_CHEAP_BYTES", 0)


def test_what_works_is_left_alone(broken):
    result = cli("solve", "user==2.0", "core==1.0", "--format=json")

    answer = json.loads(result.stdout)
    assert (result.exit_code, answer["changes"], answer["tried"]) == (0, [], [])
    assert answer["command"] == "pip install user==2.0 core==1.0"


def test_the_nearest_downgrade_names_its_cure_and_its_command(broken):
    (error,) = [f.id for f in symscope.check(BROKEN).findings if f.severity == "error"]

    result = cli("solve", *BROKEN, "--format=json")

    answer = json.loads(result.stdout)
    assert answer["changes"] == [
        {"name": "core", "old": "2.0", "new": "1.1", "cures": [error], "reason": ""}
    ]
    assert (result.exit_code, answer["requirements"]) == (0, ["user==2.0", "core==1.1"])
    assert not [finding for finding in answer["findings"] if finding["severity"] == "error"]


def test_an_upgrade_goes_before_a_downgrade_unless_it_is_kept(broken):
    for version, call in {"2.1": "old", "2.2": "new", "3.0": "new"}.items():
        broken.user(version, call)

    assert moves(symscope.solve(BROKEN)) == {"user": "2.2"}
    assert moves(symscope.solve(BROKEN, keep="User")) == {"core": "1.1"}


def test_the_nearer_of_two_upgrades_wins(broken):
    for version, call in {"2.1": "old", "2.2": "old", "2.3": "new"}.items():
        broken.user(version, call)
    broken.core("2.1", "old", "new")

    assert moves(symscope.solve(BROKEN)) == {"core": "2.1"}


def test_one_downgrade_goes_before_two_upgrades(broken):
    broken.user("3.0", "new")
    broken.user("1.0", "old", name="second")
    broken.user("2.0", "new", name="second")
    targets = [*BROKEN, "second==1.0"]

    assert moves(symscope.solve(targets)) == {"core": "1.1"}
    assert moves(symscope.solve(targets, keep="core")) == {"user": "3.0", "second": "2.0"}


def test_a_cure_that_breaks_another_package_is_followed_up(broken):
    broken.user("1.0", "old", name="second")
    broken.user("2.0", "new", name="second")

    assert moves(symscope.solve([*BROKEN, "second==2.0"])) == {"core": "1.1", "second": "1.0"}


def test_a_dependency_changes_before_a_pin_does(broken):
    broken.user("3.0", "new")

    assert symscope.solve("user==2.0").requirements == ("user==2.0", "core==1.1")


def test_a_range_and_a_constraint_are_limits(broken):
    broken.user("3.0", "new")
    Path("limits.txt").write_text("core!=1.1")
    Path("r.txt").write_text("user<3\ncore==2.0\n-c limits.txt")

    assert moves(symscope.solve(requirements="r.txt")) == {"core": "1.0"}


def test_declared_requirements_bring_their_own_changes(broken):
    broken.publish("plugin", "1.0", requires=["core<2"], is_pure=True)
    broken.publish("plugin", "2.0", requires=["core>=2"], is_pure=True)
    broken.publish("helper", "1.0", is_pure=True)
    broken.publish("spare", "1.0", is_pure=True)
    broken.core("1.2", "old", requires=["helper"])
    broken.core("2.1", "new", requires=["spare"])

    solution = symscope.solve(["user==2.0", "core==2.1", "plugin==2.0"])

    assert moves(solution) == {"core": "1.2", "plugin": "1.0", "helper": "1.0", "spare": None}
    assert "plugin 2.0 requires core>=2" in {change.reason for change in solution.changes}


def test_an_extra_in_use_is_heeded(broken):
    broken.publish("plugin", "1.0", requires=["core!=1.1; extra == 'fast'"], is_pure=True)

    assert moves(symscope.solve([*BROKEN, "plugin"])) == {"core": "1.1"}
    assert moves(symscope.solve([*BROKEN, "plugin[fast]"])) == {"core": "1.0"}


def test_pins_that_no_installer_would_take_are_changed(releases):
    releases.core("1.0", "f")
    releases.core("2.0", "f")
    releases.user("1.0", "f", requires=["core<2"])

    assert moves(symscope.solve(["user==1.0", "core==2.0"])) == {"core": "1.0"}


def test_a_dependency_is_pinned_where_the_change_lifts_its_cap(releases):
    releases.core("1.0", "f")
    releases.core("2.0", "g")
    releases.user("1.0", "absent", requires=["core<2"])
    releases.user("2.0", "f")

    assert symscope.solve("user==1.0").requirements == ("user==2.0", "core==1.0")


def test_few_of_many_releases_are_read(releases, large):
    releases.user("1.0", "old")
    for minor in range(40):
        releases.core(f"1.{minor}", "old" if minor <= 11 else "new")

    solution = symscope.solve(["user==1.0", "core==1.30"])

    assert (moves(solution), len(solution.tried) <= 12) == ({"core": "1.11"}, True)


def test_a_lone_release_that_works_is_found(releases, large):
    releases.user("1.0", "old")
    for patch in range(9):
        releases.core(f"1.0.{patch}", "old" if patch == 3 else "new")

    assert moves(symscope.solve(["user==1.0", "core==1.0.8"])) == {"core": "1.0.3"}


def test_the_budget_ends_the_search_and_the_tries_are_told(releases):
    releases.user("1.0", "old")
    for minor in range(9):
        releases.core(f"1.{minor}", "new")

    result = cli("solve", "user==1.0", "--budget=3")

    assert (result.exit_code, result.stdout.count("core==1.")) == (1, 3)
    assert "stopped after 3 sets" in result.stdout
    assert "pip install" not in result.stdout


def test_a_release_from_before_the_native_code_is_no_answer(broken):
    broken.publish("user", "0.1", is_pure=True)

    assert not symscope.solve(BROKEN, keep="core").works


def test_a_missing_system_library_is_told_at_once(releases, server):
    releases.user("1.0", "f", of="nowhere", requires=[])
    releases.user("2.0", "f", of="nowhere", requires=[])

    result = cli("solve", "user==1.0")

    assert (result.exit_code, result.stdout.splitlines()[0]) == (1, "No change of version helps.")
    assert ("libnowhere.so" in result.stdout, len(server.downloads())) == (True, 1)


def test_what_cannot_be_cured_does_not_block_the_rest(broken):
    broken.user("1.0", "never", name="second")

    solution = symscope.solve([*BROKEN, "second==1.0"])

    assert (solution.works, moves(solution)) == (False, {"core": "1.1"})
    assert [obstacle.split(":")[1] for obstacle in solution.obstacles] == ["second"]


@pytest.mark.parametrize("fault", ["gone", "not a zip", "damaged binary"])
def test_a_release_that_cannot_be_read_is_not_one_that_works(fault, broken, server):
    wheel = broken.publish("core", "1.2", {"core/libcore.so": b"\x7fELF\2\1\1"})
    if fault != "damaged binary":
        server.files[f"/files/{wheel.name}"] = ("text/plain", None if fault == "gone" else b"x")

    solution = symscope.solve(BROKEN)

    assert moves(solution) == {"core": "1.1"}
    assert [t.errors[0].split(":")[0] for t in solution.tried if t.changes == ("core==1.2",)] == [
        "unreadable-file"
    ]


def test_an_error_that_the_settings_accept_needs_no_cure(broken):
    Path("pyproject.toml").write_text(
        '[[tool.symscope.ignore]]\nrule = "missing-symbol"\nreason = "never called"'
    )

    assert (moves(symscope.solve(BROKEN)), moves(symscope.solve(BROKEN, config=False))) == (
        {},
        {"core": "1.1"},
    )


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ([*BROKEN, "--keep=typo"], "--keep typo: no such package"),
        ([*BROKEN, "core==1.0"], "solve takes one install"),
        (["user", "--range", "not a name"], "not a project's name"),
        (["core", "--range", "core"], "must be a package that uses core"),
        (["user", "--range", "core>9"], "no release matches"),
    ],
)
def test_a_bad_request_is_refused(arguments, words, broken):
    result = cli("solve", *arguments)

    assert (result.exit_code, words in result.stderr) == (2, True)
