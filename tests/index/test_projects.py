"""A project or a lock stands for what its tool would install. uv itself is the judge of its own."""

import json
from pathlib import Path

import pytest
from packaging.specifiers import SpecifierSet

import symscope
from symscope.index.locks.poetry_syntax import alternatives
from tests.inputs.places import venv
from tests.support.locks import SERIES, uv, write_project, write_uv_lock
from tests.support.results import cli
from tests.support.wheels import pack

PARTS = """
[project.optional-dependencies]
old = ["core<2"]
new = ["core>=2", "app[more]"]
more = ["fast"]
[dependency-groups]
dev = ["tester"]
docs = ["writer", {include-group = "dev"}]
[tool.uv]
conflicts = [[{extra = "old"}, {extra = "new"}]]
"""
DEPENDENCIES = ["user[crypto]", "winonly; sys_platform == 'win32'"]


def names(target, **options):
    (analysed,) = symscope.check(target, **options).analysed
    return set(analysed.packages)


@pytest.fixture
def wheels(tmp_path):
    for name in "fast tester writer cipher winonly core".split():
        pack(tmp_path / "w", name, {f"{name}.py": ""})
    pack(tmp_path / "w", "core", {"core.py": ""}, version="2.0")
    user = pack(tmp_path / "w", "user", {}, requires=["core", "cipher; extra == 'crypto'"])
    return user.parent


@pytest.mark.parametrize(
    ("flags", "options"),
    [
        ([], {}),
        (["--extra", "old"], {"extras": "old"}),
        (["--extra", "new", "--no-default-groups"], {"extras": "new", "default_groups": False}),
        (["--all-groups"], {"all_groups": True}),
    ],
)
def test_a_uv_project_is_what_uv_installs(flags, options, wheels):
    lock = write_uv_lock("app", DEPENDENCIES, wheels, PARTS)
    locked = [names(target, **options) for target in (lock, "app", "app/pyproject.toml")]
    uv("sync", "--frozen", *flags, wheels=wheels, cwd="app")
    lock.unlink()
    resolved = names("app/pyproject.toml", no_index=True, find_links=wheels, **options)

    assert [*locked, resolved] == [names("app/.venv")] * 4


def test_options_that_a_lock_cannot_meet_are_refused(wheels):
    lock = write_uv_lock("app", DEPENDENCIES, wheels, PARTS)

    for flags, words in {
        "--all-extras": "--extra new conflicts with --extra old",
        "--group=typo": "has only dev, docs",
        "--python=3.8": "does not fit",
    }.items():
        assert words in cli("check", lock, flags).stderr
    assert "are for a lock file" in cli("check", wheels, "--extra=old").stderr


def test_a_workspace_member_gets_only_its_own_part_of_the_lock(wheels):
    member = write_project("app/member", ["fast"]) / "pyproject.toml"
    member.write_text(member.read_text().replace('"app"', '"member"'))
    write_uv_lock("app", ["writer"], wheels, '[tool.uv.workspace]\nmembers = ["member"]')

    assert (names("app"), names("app/member")) == ({"writer 1.0"}, {"fast 1.0"})


def test_a_folder_with_an_environment_stands_for_that_and_its_file_for_the_lock(wheels):
    write_uv_lock("app", ["writer"], wheels)
    venv(Path("app/.venv"), wheels / "fast-1.0-py3-none-any.whl")

    assert (names("app"), names("app/pyproject.toml")) == ({"fast 1.0"}, {"writer 1.0"})


def test_the_locks_of_two_projects_are_checked_apart(wheels):
    locks = [write_uv_lock(name, [name], wheels) for name in ("writer", "fast")]

    assert [a.packages for a in symscope.check(locks).analysed] == [("writer 1.0",), ("fast 1.0",)]


def test_all_platforms_are_the_common_ones_and_any_with_every_wheel(tmp_path):
    common = ["manylinux_2_28_x86_64", "macosx_14_0_arm64", "musllinux_1_2_x86_64"]
    for name, platforms in {"a": [*common, "win_amd64", "win32"], "b": common}.items():
        for platform in platforms:
            pack(tmp_path / "w", name, {}, f"py3-none-{platform}")
    lock = write_uv_lock("app", ["a", "b"], tmp_path / "w")

    report = symscope.check(lock, all_platforms=True)

    assert {analysed.platform for analysed in report.analysed} == {*common, "win_amd64"}
    assert [item.id for item in report.unchecked] == ["left-out:b"]


def entry(file, **keys):
    """A package as both Poetry and PDM write one."""
    name, version = file["filename"].split("-")[:2]
    files = f'[{{file = "{file["filename"]}", hash = "sha256:{file["hashes"]["sha256"]}"}}]'
    lines = [f"{key} = {json.dumps(value)}" for key, value in keys.items()]
    return f'[[package]]\nname = "{name}"\nversion = "{version}"\nfiles = {files}\n' + "".join(
        f"{line}\n" for line in lines
    )


@pytest.fixture
def files(server, monkeypatch):
    monkeypatch.setenv("PIP_INDEX_URL", server.url)
    return {name: server.add(f"{name}-1.0") for name in "core fast tester writer winonly".split()}


POETRY = """
[tool.poetry]
name = "app"
[tool.poetry.dependencies]
python = "^3.9"
core = "^1"
fast = {version = "*", optional = true}
winonly = {version = "~1.0", platform = "win32"}
[tool.poetry.extras]
more = ["fast"]
[tool.poetry.group.dev.dependencies]
tester = "1.0"
[tool.poetry.group.docs]
optional = true
dependencies = {writer = "<1 || >=1"}
"""
POETRY_END = '[extras]\nmore = ["fast"]\n[metadata]\npython-versions = "^3.9"\n'


@pytest.mark.parametrize("lock", ["2.1", "2.0", None])
def test_poetry_installs_the_groups_that_are_not_optional(lock, files):
    Path("pyproject.toml").write_text(POETRY)
    placed = {
        "core": {"groups": ["main"]},
        "fast": {"groups": ["main"], "markers": 'extra == "more"'},
        "winonly": {"groups": ["main"], "markers": 'sys_platform == "win32"'},
        "tester": {"groups": ["dev"]},
        "writer": {"groups": ["docs"]},
    }
    if lock:
        entries = (entry(files[n], **(keys if lock == "2.1" else {})) for n, keys in placed.items())
        Path("poetry.lock").write_text("".join(entries) + POETRY_END)

    assert names(".", platform="linux-x86_64") == {"core 1.0", "tester 1.0"}
    assert names(".", platform="win_amd64", extras="more", groups="docs", default_groups=False) == {
        f"{name} 1.0" for name in ("core", "fast", "winonly", "writer")
    }


def test_pdm_installs_every_group_that_it_locked(files):
    Path("pdm.lock").write_text(
        '[metadata]\ngroups = ["default", "dev"]\n'
        f'[[metadata.targets]]\nrequires_python = ">={SERIES}"\nplatform = "windows_amd64"\n'
        + entry(files["core"], groups=["default"])
        + entry(files["fast"], groups=["default"], marker='sys_platform == "linux"')
        + entry(files["tester"], groups=["dev"])
    )

    assert names("pdm.lock") == {"core 1.0", "tester 1.0"}
    assert names("pdm.lock", default_groups=False) == {"core 1.0"}
    assert symscope.check("pdm.lock").analysed[0].platform == "win_amd64"


def test_a_file_must_have_the_hash_of_the_lock(files):
    forged = files["core"] | {"hashes": {"sha256": "0" * 64}}
    Path("poetry.lock").write_text(entry(forged, groups=["main"]) + POETRY_END)

    assert "wrong hash" in cli("check", "poetry.lock").stderr


@pytest.mark.parametrize(
    "settings",
    [
        '[[tool.uv.index]]\nname = "own"\nurl = "URL"\nexplicit = true\n'
        '[tool.uv.sources]\ncore = {index = "own"}',
        '[[tool.poetry.source]]\nname = "own"\nurl = "URL"',
        '[[tool.pdm.source]]\nname = "pypi"\nurl = "URL"',
        None,
    ],
)
def test_a_project_has_its_own_indexes(settings, server, files, monkeypatch):
    monkeypatch.setenv("PIP_INDEX_URL", f"{server.url}/public")
    write_project("app", ["core"], (settings or "").replace("URL", server.url))
    if not settings:
        source = f'[package.source]\ntype = "legacy"\nurl = "{server.url}"\n'
        lock = entry(files["core"], groups=["main"]) + source + POETRY_END
        Path("app/poetry.lock").write_text(lock)

    assert names("app") == {"core 1.0"}
    assert not [path for _, path, _ in server.requests if "public" in path]


@pytest.mark.parametrize("name", ["Café app", "工具"])
def test_an_application_may_have_any_name(server, files, name):
    write_project("app", ["core"], "")
    file = Path("app/pyproject.toml")
    file.write_text(file.read_text().replace('"app"', f'"{name}"'), encoding="utf-8")

    assert names("app") == {"core 1.0"}


def test_what_comes_as_source_is_unchecked_and_not_sought(server, files):
    write_project("app", ["core", "fast"], '[tool.uv.sources]\nfast = {path = "../fast"}')

    assert [item.id for item in symscope.check("app").unchecked] == ["left-out:fast"]
    assert not [path for _, path, _ in server.requests if "fast" in path]


@pytest.mark.parametrize("name", ["uv.lock", "poetry.lock", "pdm.lock", "pyproject.toml"])
@pytest.mark.parametrize(
    "text",
    [
        "",
        "<<<<<<< HEAD",
        "version = 1\npackage = 3\nmetadata = 3\nproject = 3",
        '[project]\ndynamic = ["dependencies"]',
        '[project]\ndependencies = ["a b"]',
    ],
)
def test_a_bad_file_is_refused_by_name(name, text):
    Path(name).write_text(text)

    result = cli("check", name)

    assert (result.exit_code, result.stderr.startswith(f"symscope: {name}")) == (2, True)


@pytest.mark.parametrize(
    ("constraint", "specifiers"),
    [
        ("^1.2.3", [">=1.2.3,<2"]),
        ("^0.2.3", [">=0.2.3,<0.3"]),
        ("^0.0", [">=0.0,<0.1"]),
        ("~1.2.3", [">=1.2.3,<1.3"]),
        ("~1", [">=1,<2"]),
        (">= 1.2 < 1.5 || 2.*", [">=1.2,<1.5", "==2.*"]),
        ("*", [""]),
    ],
)
def test_poetrys_constraints(constraint, specifiers):
    assert alternatives(constraint) == list(map(SpecifierSet, specifiers))


@pytest.mark.parametrize("name", ["uv.lock", "app.tar", "pkg-1-0.conda"])
def test_a_missing_file_is_not_sought_on_the_index(name):
    assert "no such file" in cli("check", name).stderr


def test_a_project_with_only_a_requirements_file_gets_its_dependencies(wheels):
    Path("requirements.txt").write_text(f"--no-index\n-f {wheels.as_uri()}\nuser")

    assert names(".") == {"user 1.0", "core 2.0"}
