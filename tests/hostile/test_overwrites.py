"""No output replaces an input or another output."""

import os
from pathlib import Path

import pytest

import symscope
from tests.support.results import cli
from tests.support.wheels import pack, unpack

WHEEL = "dist/pkg-1.0-py3-none-any.whl"
FRIEND = "links/friend-1.0-py3-none-any.whl"
SITE = "env/lib/python3.11/site-packages"
PATCH = "--- a/notes.txt\n+++ b/notes.txt\n@@ -1 +1 @@\n-old\n+new\n"


@pytest.fixture(autouse=True)
def _inputs(_isolated):
    for name, text in {
        "env/pyvenv.cfg": "version = 3.11",
        f"{SITE}/pkg/data.json": "{}",
        f"{SITE}/pkg/py.typed": "",
        "outer.txt": "-r inner.txt",
        "inner.txt": "friend",
        "pyproject.toml": "[tool.symscope]",
        "base.json": '{"baseline_version": 1, "entries": []}',
        "logs/a.log": "hello",
        "logs/b.log": "hello",
        "series/a.patch": PATCH,
        "src/notes.txt": "old\n",
        "src/pyproject.toml": "[project]\nname = 'own'\nversion = '1'",
        "src/CMakeLists.txt": "project(own C)",
        "build/build.ninja": "",
    }.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text(text)
    for folder, name in (("dist", "pkg"), ("links", "friend")):
        Path(folder).mkdir()
        pack(Path(folder), name, {f"{name}/__init__.py": "x = 1"})
    unpack(Path(SITE), Path(WHEEL))
    cli("exports", WHEEL, "--format=json", "-o", "snapshot.json")


def contents():
    files = (path for path in Path().rglob("*") if path.parts[0] != "cache")
    return {path: path.read_bytes() for path in files if path.is_file()}


@pytest.mark.parametrize("link", [None, os.symlink, os.link])
@pytest.mark.parametrize(
    ("command", "victim"),
    [
        (f"check {WHEEL} -o", WHEEL),
        ("check dist -o", WHEEL),
        ("check env --write-baseline", f"{SITE}/pkg/py.typed"),
        ("check --each dist -o", WHEEL),
        (f"check dist --with {FRIEND} -o", FRIEND),
        ("check friend --no-index -f links -o", FRIEND),
        ("check -r outer.txt --no-index -f links -o", "inner.txt"),
        ("check dist -o", "pyproject.toml"),
        ("check dist --baseline base.json -o", "base.json"),
        ("check env -o", "env/pyvenv.cfg"),
        ("check env -o", f"{SITE}/pkg/data.json"),
        (f"tree {SITE}/pkg -o", f"{SITE}/pkg-1.0.dist-info/METADATA"),
        ("why x dist -o", WHEEL),
        ("run dist -o", WHEEL),
        ("licenses dist -o", WHEEL),
        (f"fix {WHEEL} --output-dir fixed -o", WHEEL),
        (f"diff snapshot.json {WHEEL} -o", "snapshot.json"),
        ("bisect dist --exports x -o", WHEEL),
        ("explain logs -o", "logs/b.log"),
        ("explain logs/a.log --good logs/b.log -o", "logs/b.log"),
        ("patches series -o", "series/a.patch"),
        ("patches series --source src -o", "src/notes.txt"),
        ("port src --platform linux-riscv64 --no-index -o", "src/CMakeLists.txt"),
        ("link build -o", "build/build.ninja"),
    ],
)
def test_an_input_is_refused_as_an_output(command, victim, link):
    if link:
        link(victim, "alias.json")
    before = contents()

    result = cli(*command.split(), "alias.json" if link else victim)

    assert (result.exit_code, contents()) == (2, before)
    assert "would overwrite" in result.stderr


@pytest.mark.parametrize(
    "command",
    [
        "check dist --write-baseline new.json -o ./new.json",
        f"fix {WHEEL} --output-dir fixed -o fixed/{Path(WHEEL).name}",
        f"licenses {WHEEL} --output-dir fixed -o fixed",
        "link --run -o libx.so -- gcc -shared a.o -o libx.so",
    ],
)
def test_two_outputs_cannot_share_a_place(command):
    before = contents()

    result = cli(*command.split())

    assert (result.exit_code, contents()) == (2, before)
    assert "two outputs" in result.stderr


@pytest.mark.parametrize(
    "command",
    [
        "check dist -o dist/report.txt",
        "check env --format json -o env/report",
        "check dist --baseline base.json --write-baseline base.json",
        "check dist --write-baseline dist/accepted",
        "check --each dist -o dist/all",
        "patches series --source . --fail-on never -o report.txt",
    ],
)
def test_a_report_may_replace_its_predecessor(command):
    assert [cli(*command.split()).exit_code for _ in range(2)] == [0, 0]


def test_a_library_that_a_target_loads_is_an_input(host_linux):
    core = host_linux.library("libcore.so")
    user = host_linux.library("libuser.so", needs=[core], rpath="$ORIGIN")
    for built in (core, user):
        Path(built.member).write_bytes(built.content)

    assert "would overwrite" in cli("check", "libuser.so", "-o", "libcore.so").stderr


def test_the_functions_refuse_too():
    with pytest.raises(symscope.InputError, match="would overwrite"):
        symscope.check("env", write_baseline=f"{SITE}/pkg/py.typed")
    with pytest.raises(symscope.InputError, match="would overwrite"):
        symscope.check_each(requirements="outer.txt", output="inner.txt")
