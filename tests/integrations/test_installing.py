"""The quick part of `python -m tests.integrations.installs`."""

import sys
import tarfile

import pytest

from tests.integrations.installs import ROOT, UV, build, try_install, with_uv_tool
from tests.support.tools import run


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    return build(tmp_path_factory.mktemp("dist"))


def test_every_command_runs_from_an_installed_wheel(built, wheels, tmp_path):
    environment = with_uv_tool(built[0], sys.executable, tmp_path / "tools")

    try_install(environment, wheels, tmp_path / "work")


def test_the_sdist_is_small_and_has_its_tests(built):
    with tarfile.open(built[1]) as sdist:
        tops = {name.split("/")[1] for name in sdist.getnames()}

    assert {"src", "tests", "docs", "LICENSE", "README.md"} <= tops
    assert {top for top in tops if top[0] == "."} <= {".gitignore", ".pre-commit-hooks.yaml"}
    assert built[1].stat().st_size < 3 << 20


def test_the_required_dependencies_have_wheels_for_riscv64():
    machine = ("--python-platform", "riscv64-unknown-linux", "--python-version", "3.11")

    done = run(*UV, "pip", "compile", "--only-binary", ":all:", *machine, ROOT / "pyproject.toml")

    assert "click==" in done.stdout
