"""However a package is broken and handed over, `check --strict` fails if the real import does."""

import hashlib
import os
import random
import shutil
import subprocess
import sys
import zipfile
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import pytest

from tests.inputs.places import venv, write
from tests.support.builders import MODULE, PYTHON, HostLinux, Linux
from tests.support.results import cli
from tests.support.tools import run, tool
from tests.support.wheels import pack, unpack

SEED = 18
IMPORT = "import sys; sys.path.insert(0, 'target'); import pkg"
CORE = "EXPORT int core(void) { return 1; }"


@dataclass
class Package:
    """`import pkg` leads, by way of `pkg/_glue.py`, to a module that needs `libcore.so`."""

    files: dict
    module: str  # its member
    library: str
    deleted: tuple = ()  # files that are taken out of the wheel, and left in its RECORD


@pytest.fixture(scope="module")
def build(tmp_path_factory):
    folder = tmp_path_factory.mktemp("parts")
    host = HostLinux(folder)
    foreign = Linux(folder, "riscv64" if host.arch == "aarch64" else "aarch64")
    (folder / "v2.map").write_text("V2 { global: core; };")
    (folder / "v1.map").write_text("V1 { global: core; };")

    @cache
    def library(source=CORE, version="v2"):
        return host.library(
            "libcore.so", source, flags=[f"-Wl,--version-script={folder}/{version}.map"]
        )

    @cache
    def module(source="", entry=MODULE, name="_e", rpath="$ORIGIN/libs", builder="host", **options):
        source = f"CALLS(core) {source} {entry.replace('NAME', name)}"
        if builder == "foreign":
            return foreign.library("e.so", source).content
        return host.library("e.so", source, needs=[library()], rpath=rpath, **options).content

    @cache
    def unlinked():
        (folder / "a.c").write_text("int a;")
        run(tool("gcc"), "-c", folder / "a.c", "-o", folder / "a.o")
        return (folder / "a.o").read_bytes()

    host.core, host.module, host.unlinked = library, module, unlinked
    return host


def working(build, chance):
    home = chance.choice(["pkg", "pkg.impl", "pkg.testing", "pkg.tests.native"])
    folder = home.replace(".", "/")
    module = f"{folder}/_e{chance.choice([build.module_suffix, '.abi3.so', '.so'])}"
    statement = chance.choice(
        [f"import {home}._e", f"from {home} import _e", f"from {home}._e import *"]
    )
    files = {f"{parent.as_posix()}/__init__.py": "" for parent in Path(module).parents[:-1]}
    files |= {"pkg/__init__.py": "from . import _glue", "pkg/_glue.py": statement}
    library = f"{folder}/libs/libcore.so"
    return Package(files | {module: build.module(), library: build.core().content}, module, library)


def with_module(content):
    return lambda package, build: package.files.update({package.module: content(build)})


def with_library(content):
    return lambda package, build: package.files.update({package.library: content(build)})


def for_another_python(package, _):
    other = package.module.partition(".")[0] + ".cpython-38-x86_64-linux-gnu.so"
    package.files[other] = package.files.pop(package.module)


def deleting(member):
    return lambda package, _: setattr(package, "deleted", (member(package),))


BREAKS = {
    "nothing": lambda package, build: None,
    "library left out": lambda package, _: package.files.pop(package.library),
    "module left out": lambda package, _: package.files.pop(package.module),
    "library deleted": deleting(lambda package: package.library),
    "module deleted": deleting(lambda package: package.module),
    "Python file deleted": deleting(lambda _: "pkg/_glue.py"),
    "another Python's suffix": for_another_python,
    "wrong run path": with_module(lambda b: b.module(rpath="/build/libs")),
    "undefined symbol": with_module(lambda b: b.module("CALLS(absent)")),
    "hidden entry point": with_module(lambda b: b.module(entry=MODULE.replace("EXPORT", "HIDDEN"))),
    "mangled entry point": with_module(
        lambda b: b.module(entry=MODULE.replace("C_LINKAGE EXPORT", "EXPORT"), cxx=True)
    ),
    "renamed module": with_module(lambda b: b.module(name="_old")),
    "another processor": with_module(lambda b: b.module(builder="foreign")),
    "no machine type": with_module(lambda b: b.module()[:18] + bytes(2) + b.module()[20:]),
    "never linked": with_module(lambda b: b.unlinked()),
    "module cut short": with_module(lambda b: b.module()[:700]),
    "empty module": with_module(lambda _: b""),
    "library is a pointer": with_library(lambda _: "version https://git-lfs.github.com/spec/v1"),
    "older library": with_library(lambda b: b.core(version="v1").content),
    "library lost a function": with_library(lambda b: b.core("EXPORT int other;").content),
}


def wheel_of(package, build):
    tag = f"cp{PYTHON}-cp{PYTHON}-linux_{build.arch}"
    whole = pack("whole", "pkg", package.files, tag)
    Path("dist").mkdir()
    with zipfile.ZipFile(whole) as old, zipfile.ZipFile(Path("dist", whole.name), "w") as new:
        for name in (name for name in old.namelist() if name not in package.deleted):
            new.writestr(name, old.read(name))
    shutil.rmtree("whole")
    return Path("dist", whole.name).absolute()


def ways_to_give(wheel):
    """Each as a folder to stand in, and the arguments of `check`."""
    digest = hashlib.sha256(wheel.read_bytes()).hexdigest()
    lock = (
        'lock-version = "1.0"\ncreated-by = "test"\n[[packages]]\nname = "pkg"\nversion = "1.0"\n'
        f'wheels = [{{path = "dist/{wheel.name}", hashes = {{sha256 = "{digest}"}}}}]\n'
    )
    files = {
        "pylock.toml": lock,
        "pinned.txt": f"pkg==1.0 --hash=sha256:{digest}",
        "script.py": "import pkg",
        "indirect/script.py": "import helper",
        "indirect/helper.py": "import pkg",
        "project/pyproject.toml": "",
        f"artifacts/linux/{wheel.name}": wheel.read_bytes(),
    }
    write(Path(), files)
    site = venv(Path("project/.venv"), wheel)
    app = pack("apps", "app", {"app/__init__.py": "import pkg"}, requires=["pkg"])
    links = ("--no-index", "--find-links", "dist")
    return {
        "wheel": (".", [wheel]),
        "pattern": (".", ["dist/*.whl"]),
        "folder of wheels": (".", ["artifacts"]),
        "each": (".", ["--each", "artifacts", "--jobs", "1"]),
        "requirement": (".", ["pkg", *links]),
        "hashed requirement": (".", ["-r", "pinned.txt", *links]),
        "lock": (".", ["pylock.toml"]),
        "installed folder": (".", [unpack("target", wheel)]),
        "environment": (".", ["project/.venv"]),
        "package in an environment": (".", [site / "pkg"]),
        "project": (".", ["project"]),
        "no target": ("project", []),
        "installed requirement": ("project", ["pkg"]),
        "script": (".", ["script.py", "--with", wheel]),
        "script's helper": (".", ["indirect/script.py", "--with", wheel]),
        "script in an environment": ("project", ["../script.py"]),
        "import": (".", [app, "--with", wheel, "--import", "pkg"]),
        "dependency": (".", [app, "--with", wheel]),
        "resolved dependency": (".", [app, "--deps", *links]),
        "installed dependency": (".", [app, "--with", "project/.venv"]),
    }


@pytest.mark.parametrize("name", BREAKS)
def test_check_agrees_with_the_import(build, name, monkeypatch):
    monkeypatch.setenv("PIP_CONFIG_FILE", os.devnull)
    package = working(build, random.Random(f"{os.environ.get('SEED', SEED)} {name}"))
    BREAKS[name](package, build)
    ways = ways_to_give(wheel_of(package, build))
    real = subprocess.run([sys.executable, "-IB", "-c", IMPORT], capture_output=True, text=True)
    assert bool(real.returncode) == (name != "nothing"), real.stderr

    statuses = {}
    for way, (folder, arguments) in ways.items():
        with monkeypatch.context() as patch:
            patch.chdir(folder)
            statuses[way] = cli("check", "--strict", *arguments).exit_code

    wrong = {way: status for way, status in statuses.items() if status != bool(real.returncode)}
    assert wrong == {}, package.module
