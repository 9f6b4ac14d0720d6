"""cibuildwheel judges the plans."""

import os
import shlex
import subprocess
import sys
import tomllib
from dataclasses import replace

import pytest
from cibuildwheel.options import CommandLineArguments, Options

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


RUSTUP = "curl https://sh.rustup.rs | sh -s -- -y"
OWN = f"""
[tool.cibuildwheel]
linux.before-all = "{RUSTUP}"
linux.environment = {{ PATH = "$PATH:$HOME/.cargo/bin" }}
test-requires = "pytest"
"""
FOR_ONE_PYTHON = """
[[tool.cibuildwheel.overrides]]
select = "cp31{3,4}-*"
inherit.before-all = "append"
before-all = "echo new"
"""


@pytest.mark.parametrize("form", ["cibuildwheel", "cibuildwheel-env"])
@pytest.mark.parametrize("more", ["", FOR_ONE_PYTHON], ids=["plain", "overridden"])
def test_the_plan_keeps_the_projects_own_settings(incident, server, form, more):
    server.add("maturin-1.0", f"py3-none-{RISCV}")
    project = incident / "pyproject.toml"
    project.write_text(pyproject("demo", "1.0", ["cmake<4", "maturin"], more=OWN + more))
    plan, variables = planned(incident, server, RISCV, form, "--python", "3.12,3.13"), {}
    if form == "cibuildwheel":
        project.write_text(project.read_text() + plan)
    else:
        variables = dict(word.split("=", 1) for word in shlex.split(plan, comments=True))

    arguments = replace(CommandLineArguments.defaults(), package_dir=incident)
    options = Options("linux", arguments, variables)

    ported = options.build_options("cp313-manylinux_riscv64")
    steps = [RUSTUP, *["echo new"] * bool(more), "dnf install -y openssl-devel"]
    assert ported.before_all == " && ".join(steps)
    assert {"PATH", "PIP_PREFER_BINARY"} <= {one.name for one in ported.environment.assignments}
    if form == "cibuildwheel":
        assert options.build_options("cp312-manylinux_x86_64").before_all == RUSTUP


def test_a_project_without_its_own_rust_gets_rustup(incident, server):
    server.add("maturin-1.0", f"py3-none-{RISCV}")
    (incident / "pyproject.toml").write_text(pyproject("demo", "1.0", ["maturin"]))

    options = tomllib.loads(planned(incident, server, RISCV, "cibuildwheel"))["tool"][
        "cibuildwheel"
    ]

    assert "sh.rustup.rs" in options["before-all"]
    assert options["environment"]["PATH"] == "$HOME/.cargo/bin:$PATH"
