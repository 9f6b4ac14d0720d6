from textwrap import dedent

import pytest
from packaging.requirements import Requirement

from symscope.commands.port.sources.obstacles import obstacles
from symscope.commands.port.sources.project import read_project
from symscope.commands.port.sources.stops import Stops
from symscope.commands.port.sources.tree import open_source
from symscope.platforms.machine import Machine, parse_platform, parse_python

SCIKIT_BUILD = """
[build-system]
requires = ["scikit-build-core", "PyYAML"]
build-backend = "scikit_build_core.build"
[project]
name = "demo"
"""


@pytest.fixture
def source(tmp_path):
    def write(files):
        for name, text in files.items():
            path = tmp_path / "demo" / name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(dedent(text).lstrip("\n"), encoding="utf-8")
        return open_source(tmp_path / "demo")

    return write


@pytest.fixture
def survey(source):
    def read(files, platform="manylinux_2_39_riscv64", dependencies=()):
        tree = source(files)
        machine = Machine(parse_platform(platform)[0], parse_python("3.12"))
        project, needs = read_project(tree), [*map(Requirement, dependencies)]
        return obstacles(tree, project, [machine], needs, Stops(tree, project))

    return read


@pytest.fixture
def cmake(survey):
    """The obstacles of a scikit-build-core project with this top file."""

    def read(text, files=None, settings="", **options):
        project = {"pyproject.toml": SCIKIT_BUILD + settings, "CMakeLists.txt": text}
        return survey(project | (files or {}), **options)

    return read
