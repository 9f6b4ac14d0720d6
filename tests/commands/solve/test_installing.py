"""The commands that `check` and `solve` print are pasted, and the real import is the judge."""

import os
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

import symscope
from tests.inputs.places import venv, write
from tests.support.images import BASE, docker_archive, installed
from tests.support.locks import write_project
from tests.support.results import cli
from tests.support.tools import run, tool


@pytest.fixture
def broken(releases, server, monkeypatch):
    monkeypatch.setenv("UV_DEFAULT_INDEX", server.url)
    monkeypatch.setenv("UV_NO_CACHE", "1")
    monkeypatch.setenv("PATH", f"{Path(tool('uv')).parent}{os.pathsep}{os.environ['PATH']}")
    releases.core("1.0", "old")
    releases.core("2.0", "new")
    releases.user("1.0", "old")
    return releases


def paste(line):
    subprocess.run(line, shell=True, check=True, capture_output=True)


def imports(prefix):
    return run(f"{prefix}/bin/python", "-c", "import user", check=False).returncode == 0


def solve_commands(*targets, **options):
    remedies = (r for f in symscope.check(targets, **options).findings for r in f.remedies)
    return [r.command for r in remedies if r.audience == "owner" and " solve" in (r.command or "")]


def test_check_leads_to_solve_and_that_to_an_import_that_works(broken):
    paste(f"uv venv -p {sys.executable} 'my env' && uv pip install -p './my env' user")
    assert not imports("my env")
    (line,) = solve_commands("my env")

    result = cli(*shlex.split(line)[1:])
    paste(next(line for line in result.stdout.splitlines() if line.startswith("uv pip install")))

    assert (result.exit_code, imports("my env")) == (0, True)


def test_a_dependency_that_is_absent_is_added_in_a_release_that_works(broken):
    paste(f"uv venv -p {sys.executable} env && uv pip install -p ./env user --no-deps")

    solution = symscope.solve("env")
    paste(solution.command)

    assert ([(c.name, c.old) for c in solution.changes], imports("env")) == ([("core", None)], True)


@pytest.mark.parametrize("target", ["app", "app/uv.lock"])
def test_a_uv_project_gets_a_command_that_lasts(target, broken):
    write_project("app", ["user"], '[dependency-groups]\ndev = ["core==2.0"]')
    paste(f"uv sync --project app -p {sys.executable}")

    command = symscope.solve(target).command
    paste(f"{command} && uv sync --project app")

    assert (command, imports("app/.venv")) == ("uv add --project app --group dev core==1.0", True)


@pytest.mark.parametrize("name", ["poetry", "pdm"])
def test_a_project_is_told_in_its_own_tools_words(name, broken):
    write_project(".", ["user"], f"[tool.{name}]")

    assert symscope.solve(".").command == f"{name} add core==1.0"


def test_what_conda_owns_is_never_changed(broken):
    site = venv(Path("env"), broken.wheels["user==1.0"], broken.wheels["core==2.0"])
    write(site, {"core-2.0.dist-info/INSTALLER": "conda"})

    held = symscope.solve("env")
    broken.user("2.0", "new")

    assert (held.works, held.command, "conda owns it" in held.obstacles[0]) == (False, None, True)
    assert symscope.solve("env").requirements == ("user==2.0",)


def test_a_local_wheel_stays_and_is_part_of_the_command(broken, server):
    broken.user("2.0", "new")
    del server.projects["/simple/user/"][0]
    wheel = broken.wheels["user==1.0"]

    assert symscope.solve(wheel).command == f"pip install {wheel} core==1.0"
    assert not solve_commands(wheel, broken.wheels["core==2.0"])


def test_an_image_is_solved_with_its_own_python(broken):
    files = BASE | installed(broken.wheels["user==1.0"], broken.wheels["core==2.0"])
    libc = next(w for w in Path("/proc/self/maps").read_text().split() if "/libc.so" in w)
    for name in ("libc.so.6", "libdl.so.2", "libm.so.6", "libpthread.so.0", "libutil.so.1", "ld-*"):
        files |= {f"usr/lib/{p.name}": p.read_bytes() for p in Path(libc).parent.glob(name)}

    solution = symscope.solve(docker_archive("app.tar", files))

    assert (solution.works, solution.requirements) == (True, ("core==1.0",))
    assert "/usr/local/bin/python" in solution.command


def test_a_second_environment_in_a_project_gets_a_command_of_its_own(broken):
    write_project(".", [])
    venv(Path(".venv"))
    venv(Path("old"), broken.wheels["user==1.0"], broken.wheels["core==2.0"])

    assert solve_commands(".") == ["symscope solve old"]


def test_an_environment_is_solved_from_its_projects_index(broken, server, monkeypatch):
    monkeypatch.delenv("UV_DEFAULT_INDEX")
    monkeypatch.setenv("PIP_INDEX_URL", f"{server.url}/public")
    write_project("app", ["user"], f'[[tool.poetry.source]]\nname = "own"\nurl = "{server.url}"')
    Path("app/poetry.lock").write_text('[metadata]\npython-versions = "*"')
    venv(Path("app/.venv"), broken.wheels["user==1.0"], broken.wheels["core==2.0"])

    assert symscope.solve("app").command == "poetry add --directory app core==1.0"
    assert not [path for _, path, _ in server.requests if "public" in path]


def test_a_deleted_library_needs_a_reinstall_and_no_other_version(broken):
    broken.core("1.1", "old")
    site = venv(Path("env"), broken.wheels["user==1.0"], broken.wheels["core==1.0"])
    (site / "core/libcore.so").unlink()

    solution = symscope.solve("env")

    assert (solution.works, solution.tried, solve_commands("env")) == (False, (), [])
    assert "--force-reinstall" in solution.findings[0].fix
