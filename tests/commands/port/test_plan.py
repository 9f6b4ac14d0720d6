"""cibuildwheel judges the plans."""

import os
import shlex
import subprocess
import sys
import tomllib

import pytest

from tests.commands.port.conftest import RISCV, pyproject
from tests.support.results import cli


def identifiers(folder, system, variables=None):
    command = [sys.executable, "-m", "cibuildwheel", "--print-build-identifiers", "--platform"]
    done = subprocess.run(
        [*command, system, folder],
        env=os.environ | (variables or {}),
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr
    return done.stdout.split()


def planned(folder, server, platform, form, *flags):
    return cli(
        "port", f"./{folder}", "--platform", platform, "-i", server.url, "--format", form, *flags
    ).stdout


def test_the_table_selects_the_possible_pythons(incident, server):
    table = planned(incident, server, RISCV, "cibuildwheel", "--test")
    with (incident / "pyproject.toml").open("a") as file:
        file.write(table)

    assert identifiers(incident, "linux") == [f"cp31{n}-manylinux_riscv64" for n in "234"]
    options = tomllib.loads(table)["tool"]["cibuildwheel"]
    assert options["before-all"] == "dnf install -y openssl-devel"
    assert shlex.split(options["before-build"])[4:] == [
        "cmake<4.0.0,>=3.24",
        "setuptools",
        "torch==2.13.0",
    ]
    assert options["build-frontend"].endswith("--no-build-isolation")
    assert "--exclude 'libc10.so*'" in options["repair-wheel-command"]
    assert options["test-requires"] == ["torch==2.13.0"]
    assert options["environment"]["PIP_INDEX_URL"] == server.url


def test_the_variables_select_the_same(incident, server):
    words = shlex.split(planned(incident, server, RISCV, "cibuildwheel-env"), comments=True)

    selected = identifiers(incident, "linux", dict(word.split("=", 1) for word in words))

    assert selected == [f"cp31{n}-manylinux_riscv64" for n in "234"]


@pytest.mark.parametrize(
    ("platform", "system", "tag"),
    [
        ("musllinux_1_2_aarch64", "linux", "musllinux_aarch64"),
        ("manylinux2014_s390x", "linux", "manylinux_s390x"),
        ("linux-armv7l", "linux", "manylinux_armv7l"),
        ("win_arm64", "windows", "win_arm64"),
        ("macosx_14_0_arm64", "macos", "macosx_arm64"),
    ],
)
def test_other_platforms(incident, server, platform, system, tag):
    project = incident / "pyproject.toml"
    project.write_text(pyproject("demo", "1.0"))
    table = planned(incident, server, platform, "cibuildwheel", "--python", "3.13,3.14t")
    project.write_text(pyproject("demo", "1.0", more=table))

    assert identifiers(incident, system) == [f"cp313-{tag}", f"cp314t-{tag}"]
