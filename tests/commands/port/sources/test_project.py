import pytest

from symscope.commands.port.sources.project import read_project
from symscope.errors import InputError

COMPUTED = "setup(name='demo', install_requires=compute())"
DYNAMIC = '[project]\nname = "demo"\ndynamic = ["dependencies"]\n'
INFO = "Metadata-Version: 2.2\nName: demo\nRequires-Dist: a>1\n"


@pytest.mark.parametrize(
    "files",
    [
        {"PKG-INFO": INFO, "setup.py": COMPUTED},
        {"pyproject.toml": '[project]\nname = "demo"\ndependencies = ["a>1"]'},
        {"setup.cfg": "[options]\ninstall_requires =\n  a>1  # why"},
        {"setup.py": "NEEDS = ['a>1']\nsetup(install_requires=NEEDS)"},
        {"setup.py": COMPUTED, "demo.egg-info/requires.txt": "a>1\n"},
        {
            "pyproject.toml": DYNAMIC + '[tool.setuptools.dynamic]\ndependencies.file = "r.txt"',
            "r.txt": "a>1",
        },
    ],
)
def test_static_dependencies(source, files):
    assert [*map(str, read_project(source(files)).dependencies)] == ["a>1"]


@pytest.mark.parametrize(
    "files",
    [
        {"PKG-INFO": INFO + "Dynamic: Requires-Dist\n", "setup.py": COMPUTED},
        {"PKG-INFO": INFO.replace("2.2", "2.1"), "setup.py": COMPUTED},
        {"pyproject.toml": DYNAMIC, "setup.py": "setup(**arguments)"},
        {"setup.py": "NEEDS = ['a']\nNEEDS.append('b')\nsetup(install_requires=NEEDS)"},
    ],
)
def test_computed_dependencies_are_unknown(source, files):
    assert read_project(source(files)).dependencies is None


def test_extras_and_test_requirements(source):
    text = """
        [project]
        name = "My_Demo"
        version = "1.0"
        optional-dependencies = {test = ["a", "my-demo[more]"], more = ["b"]}
        [dependency-groups]
        tests = [{include-group = "base"}]
        base = ["c"]
        [tool.cibuildwheel]
        test-requires = "d -r{project}/ci.txt"
    """
    files = {"pyproject.toml": text, "ci.txt": "e", "requirements-test.txt": "f"}
    project = read_project(source(files))

    assert (project.name, str(project.version), project.is_native) == ("my-demo", "1.0", False)
    assert str(project.dependencies[0]) == 'b; extra == "more"'
    assert {r.name for r in project.test_requirements} == set("abcdef")
    assert [r.name for r in project.build_requirements] == ["setuptools"]


@pytest.mark.parametrize("text", ["[project", '[project]\ndependencies = ["a b"]'])
def test_malformed_pyproject_is_named(source, text):
    with pytest.raises(InputError, match=r"pyproject\.toml"):
        read_project(source({"pyproject.toml": text}))
