"""A folder stands for all that is in it, and one with nothing to check is refused."""

import shutil
from pathlib import Path

import pytest

import symscope
from tests.inputs.places import missing, packages, venv, write
from tests.support.results import cli
from tests.support.tools import run, tool

PROJECT = {"pyproject.toml": "[project]\nname = 'app'\n", "pkg/__init__.py": ""}


def placed(wheel, folder):
    Path(folder).mkdir(parents=True, exist_ok=True)
    return shutil.copy(wheel, folder)


def test_wheels_are_found_at_any_depth(wheel, other):
    placed(wheel, "artifacts/wheels-linux/dist")
    placed(other, "artifacts")

    assert missing("artifacts") == ["other_absent", "pkg_absent"]


@pytest.mark.parametrize(
    "files",
    [{}, {"pkg-1.0.tar.gz": b"\x1f\x8b"}, {"wheels.zip": b"PK", "a/README.md": ""}, PROJECT],
    ids=["empty", "sdist", "zip", "source"],
)
@pytest.mark.parametrize("command", ["check", "tree", "licenses", "exports"])
def test_a_folder_with_nothing_to_check_is_refused(files, command):
    write(Path("given"), files).mkdir(exist_ok=True)

    result = cli(command, "given")

    assert (result.exit_code, "given: this" in result.stderr) == (2, True)


def test_pure_python_passes(linux):
    write(Path("site"), {"pkg/__init__.py": ""})

    assert cli("check", "site").exit_code == 0
    assert cli("check", linux.wheel("pkg", files={"pkg/a.py": ""})).exit_code == 0


@pytest.mark.parametrize("kind", ["core dump", "object"])
@pytest.mark.parametrize("target", ["given", "given/core"])
def test_what_nothing_can_load_is_refused(module, kind, target):
    write(Path("given"), {"core": module[:16] + b"\4\0" + module[18:]})
    if kind == "object":
        run(tool("clang"), "-c", "-xc", write(Path("c"), {"a": "int a;"}) / "a", "-o", "given/core")

    assert cli("check", target).exit_code == 2


@pytest.mark.parametrize("name", [".venv", "venv", ".pixi/envs/default"])
def test_a_project_stands_for_its_environment(wheel, name):
    venv(write(Path(), PROJECT) / name, wheel)

    assert missing(".") == ["pkg_absent"]


def test_a_project_without_one_stands_for_the_activated_environment(wheel, tmp_path, monkeypatch):
    write(Path(), PROJECT)
    venv(tmp_path / "env", wheel)
    monkeypatch.setenv("VIRTUAL_ENV", str(tmp_path / "env"))

    assert missing(".") == ["pkg_absent"]


def test_a_projects_builds_are_checked_too_and_hide_nothing(wheel, other, module, linux):
    write(Path(), PROJECT | {"pkg/ext.so": module})
    venv(Path(".venv"), wheel)
    placed(linux.wheel("pkg", linux.extension("pkg.ext"), version="2.0"), "dist")
    venv(Path("envs/old"), other)

    assert missing(".") == ["absent", "other_absent", "pkg_absent"]
    assert ("pkg 2.0",) in packages(symscope.check("."))


def test_a_wheel_among_installed_packages_is_data(wheel, other, tmp_path):
    site = venv(tmp_path / "env", wheel)
    placed(other, site / "pkg/bundled")

    assert missing(shutil.copytree(site, tmp_path / "site")) == ["pkg_absent"]
