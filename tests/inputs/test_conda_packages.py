"""A conda package's files go into the prefix, and its dependencies are conda's."""

import bz2
import json
import zipfile
from pathlib import Path

import pytest

import symscope
from tests.inputs.places import VERSION, machines, packages, venv
from tests.inputs.test_images import zstd
from tests.support.builders import PYTHON, Linux
from tests.support.images import LIBRARY, Link, folder, tar
from tests.support.results import cli, verdicts


def conda(name, files, suffix=".conda", version="1.0", **about):
    index = {"name": name, "version": version, "subdir": "linux-64", **about}
    info, path = {"info/index.json": json.dumps(index)}, Path(f"{name}-{version}-h0_0{suffix}")
    if suffix != ".conda":
        path.write_bytes(bz2.compress(tar(info | files)))
        return path
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr(f"info-{path.stem}.tar.zst", zstd.compress(tar(info)))
        archive.writestr(f"pkg-{path.stem}.tar.zst", zstd.compress(tar(files)))
    return path


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    linux = Linux(tmp_path_factory.mktemp("conda"))
    good, bad = (linux.library("libfrob.so.1", f"int {f}() {{ return 1; }}") for f in ("frob", "f"))
    module = linux.extension("pkg.ext", "CALLS(frob)", needs=[good], rpath="$ORIGIN/../../..")
    files = {module.member: module.content, "pkg/__init__.py": "from . import ext"}
    return {f"lib/{LIBRARY}/site-packages/{n}": c for n, c in files.items()}, good, bad


def library(built):
    return {"lib/libfrob.so.1.2": built.content, "lib/libfrob.so.1": Link("libfrob.so.1.2")}


NEEDS = ["__glibc >=2.17", "libfrob >=1,<2.0a0", f"python_abi {VERSION}.* *_cp{PYTHON}"]


@pytest.mark.parametrize("suffix", [".conda", ".tar.bz2"])
def test_packages_are_laid_into_one_prefix(suffix, built):
    files, good, bad = built
    pkg = conda("pkg", files, suffix, depends=NEEDS)

    works = symscope.check([pkg, conda("libfrob", library(good), suffix, "9e")])
    fails = symscope.check(pkg, with_=conda("libfrob", library(bad), suffix))

    assert (verdicts(works), works.unchecked) == ([], ())
    assert (packages(works), machines(works)) == (
        [("libfrob 9e", "pkg 1.0")],
        [("linux-x86_64", VERSION)],
    )
    assert verdicts(fails) == [("error", "missing-symbol")]


def test_an_absent_dependency_is_unchecked_and_never_sought_on_an_index(built):
    report = symscope.check(conda("pkg", built[0], depends=NEEDS), deps=True)

    assert (verdicts(report), [item.id for item in report.unchecked]) == (
        [],
        ["dependency:libfrob"],
    )


def test_a_library_that_no_dependency_can_supply_is_missing(built):
    conda("pkg", built[0])

    assert verdicts(symscope.check(".")) == [("error", "missing-library")]


def test_an_environment_supplies_the_dependencies(built):
    venv(Path("env"))
    folder("env", library(built[1]) | {"conda-meta/libfrob-1.2-h0_0.json": "{}"})

    report = symscope.check(conda("pkg", built[0], depends=NEEDS), with_="env")

    assert "pkg" not in {f.id.split(":")[1] for f in report.findings if f.severity != "note"}


def test_a_noarch_package_goes_into_site_packages(built):
    files = {"site-packages/user.py": "import pkg"}
    user = conda("user", files, subdir="noarch", noarch="python")

    report = symscope.check([user, conda("pkg", built[0])], imports="user")

    assert verdicts(report) == [("error", "missing-library")]


@pytest.mark.parametrize("suffix", [".conda", ".tar.bz2"])
@pytest.mark.parametrize("damage", ["cut", "escape", "index"])
def test_a_damaged_package_is_refused(suffix, damage):
    files = {"../escape": ""} if damage == "escape" else {"lib/a": ""}
    path = conda("pkg", files, suffix, depends=7 if damage == "index" else [])
    path.write_bytes(path.read_bytes()[: -40 if damage == "cut" else None])

    result = cli("check", path)

    assert (result.exit_code, path.name in result.stderr) == (2, True)
