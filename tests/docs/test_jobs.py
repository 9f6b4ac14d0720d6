"""The job pages' commands run in order, and say what the `text` block after each shows."""

import glob
import os
import shutil
import venv
from pathlib import Path

import pytest

from tests.commands.licenses.conftest import BSD
from tests.commands.port.conftest import build_wheel, incident, isolated, server
from tests.docs.pages import ROOT, blocks, commands
from tests.support import builders, images
from tests.support.locks import write_uv_lock
from tests.support.results import cli
from tests.support.tools import run, tool
from tests.support.wheels import unpack

__all__ = ["build_wheel", "incident", "isolated", "server"]

JOBS = sorted(ROOT.glob("docs/jobs/*.md"))
LOGS = ROOT / "tests/commands/explain/samples"
MIT = """Copyright (c) 2016-2017 Marat Dukhan
Permission is hereby granted, free of charge, to any person obtaining a copy of this software.
The software is provided "as is", without warranty of any kind.
"""


def write(name, text):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Path(name).write_text(text)


def place(folder, *files):
    Path(folder).mkdir(exist_ok=True)
    return [shutil.copy(file, folder) for file in files]


@pytest.fixture
def publish(monkeypatch):
    monkeypatch.setenv("PIP_CONFIG_FILE", os.devnull)
    monkeypatch.setenv("PIP_NO_INDEX", "1")
    monkeypatch.setenv("PIP_FIND_LINKS", str(Path("index").resolve()))
    return lambda *wheels: place("index", *wheels)


@pytest.fixture
def import_crashes(host_linux, publish):
    old = "static int pool[2] = {4, -1}; void *pool_create(void) { return pool; }"
    new = """static int pool[2] = {2, 8}; void *pool_create(void) { return pool; }
        int pool_threads(void *p) { return ((int *)p)[1]; }
        __attribute__((constructor)) static void start(void) {
            if (pool_threads(pool_create()) < 0) __builtin_abort(); }"""
    preload = "import ctypes; ctypes.CDLL(__path__[0] + '/libpool.so', ctypes.RTLD_GLOBAL)"
    library = host_linux.library("engine/libpool.so", old)
    wheels = publish(
        host_linux.wheel("engine", library, files={"engine/__init__.py": preload}),
        host_linux.wheel("pkg", host_linux.extension("pkg.ext", new, suffix=".so")),
    )
    venv.create(".venv", symlinks=True)
    unpack(next(Path(".venv").glob("lib/*/site-packages")), *wheels)


@pytest.fixture
def link_fails(tmp_path):
    name = "xnn_f32_vcopysign_ukernel__neon_u8"
    kernel = f'__attribute__((visibility("hidden"))) void {name}(void)'
    mac, windows = "--target=arm64-apple-macos12", "--target=x86_64-pc-windows-msvc"
    for output, source in {
        "kernel.o": f"{kernel} {{}}",
        "config.o": f"{kernel}; void (*config)(void); void init(void) {{ config = {name}; }}",
        "module.o": "void init(void); void PyInit_module(void) { init(); }",
        "kernels.obj": "void add_kernel(void) {} __declspec(dllexport) void init(void) {}",
        "register.obj": "__declspec(dllimport) void add_kernel(void); void f() { add_kernel(); }",
    }.items():
        target = mac if output.endswith(".o") else windows
        run(tool("clang"), target, "-O1", "-xc", "-c", "-", "-o", output, input=source)
    run(tool("llvm-ar"), "--format=darwin", "rcs", "libXNNPACK.a", "config.o")
    run(tool("llvm-ar"), "--format=darwin", "rcs", "libmicrokernels-prod.a", "kernel.o")
    run(tool("lld-link"), "/dll", "/noentry", "/nodefaultlib", "/out:xpu_ops.dll", "kernels.obj")
    place(".", builders.MacOS(tmp_path).library("libtorch_cpu.dylib", f"void {name}() {{}}").path)
    shutil.copy(LOGS / "adrp-xnnpack-wheel.log", "build.log")


@pytest.fixture
def dependency_broke_me(linux, publish):
    old, new = (
        linux.library("engine/libengine.so", f"namespace engine {{ {function} }}", cxx=True)
        for function in ("void open(int) {}", "void open(int, bool) {}")
    )
    for minor, library in enumerate([old, old, new, new, new]):
        publish(linux.wheel("engine", library, version=f"2.{minor}"))
    source = "namespace engine { void open(int); } HIDDEN void use() { engine::open(1); }"
    options = {"needs": [old], "rpath": "$ORIGIN/../engine", "cxx": True, "suffix": ".so"}
    module = linux.extension("pkg.ext", source, **options)
    place("dist", linux.wheel("pkg", module, requires=["engine"]))
    write("good.log", "Successfully installed engine-2.0 numpy-2.3.1 pkg-1.0\n")
    write(
        "bad.log",
        "Successfully installed engine-2.4 numpy-2.3.2 pkg-1.0\n"
        "ImportError: /venv/site-packages/pkg/ext.so: undefined symbol: _ZN6engine4openEi\n",
    )


@pytest.fixture
def find_versions(linux, publish):
    old, new = (linux.library("engine/libengine.so", f"void {f}() {{}}") for f in ("start", "run"))
    engines = [linux.wheel("engine", old if n < 2 else new, version=f"2.{n}") for n in range(5)]
    ours = []
    for minor, (name, library) in enumerate([("start", old), ("start", old), ("run", new)]):
        options = {"needs": [library], "rpath": "$ORIGIN/../engine"}
        module = linux.extension("pkg.ext", f"CALLS({name})", **options)
        ours.append(linux.wheel("pkg", module, version=f"1.{minor}", requires=["engine"]))
    publish(*engines, *ours)
    place("dist", ours[0])
    venv.create(".venv", symlinks=True)
    unpack(next(Path(".venv").glob("lib/*/site-packages")), engines[-1], ours[0])


@pytest.fixture
def gate_a_lock(linux, tmp_path, publish):
    for builder, suffix, origin in [
        (linux, "so", "$ORIGIN"),
        (builders.MacOS(tmp_path), "dylib", "@loader_path"),
    ]:
        name = f"engine/libengine.{suffix}"
        old, new = (builder.library(name, f"void {f}() {{}}") for f in ("start", "run"))
        module = builder.extension(
            "pkg.ext", "CALLS(start)", needs=[old], rpath=f"{origin}/../engine"
        )
        publish(
            builder.wheel("engine", old),
            builder.wheel("engine", old if builder is linux else new, version="2.0"),
            builder.wheel("pkg", module, requires=["engine"]),
        )
    write_uv_lock(".", ["pkg"], "index")


@pytest.fixture
def check_an_image(linux):
    module = linux.extension("pkg.ext", needs=[linux.library("libGL.so.1")])
    wheel = linux.wheel("pkg", module, files={"pkg/__init__.py": "from . import ext"})
    python = linux.library("python3", "void PyModuleDef_Init(void) {}").content
    system = images.BASE | {"usr/local/bin/python3": python}
    images.docker_archive("app.tar", system, images.installed(wheel))
    place("dist", linux.wheel("pkg", linux.extension("pkg.ext"), version="2.0"))


@pytest.fixture
def gate_wheels(linux, publish):
    module = linux.extension("pkg.ext", needs=[linux.library("libfrob.so.1")], suffix=".so")
    place("dist", linux.wheel("pkg", module))


@pytest.fixture
def ship_licenses(linux):
    names = ("create", "destroy", "get_threads_count", "parallelize_1d")
    source = "".join(f"HIDDEN void pthreadpool_{name}(void) {{}}" for name in names)
    place("dist", linux.wheel("pkg", linux.extension("pkg.ext", source, suffix=".so")))
    write("third-party/pthreadpool/LICENSE", BSD.format("Georgia Institute of Technology"))
    write("third-party/FXdiv/LICENSE", MIT)


@pytest.fixture
def port_to_a_platform(incident, server, monkeypatch):
    monkeypatch.setenv("PIP_INDEX_URL", server.url)
    shutil.copy(LOGS / "auditwheel-libc10.log", "build.log")
    write(
        "patches/0001-riscv.patch",
        "Subject: Accept riscv64\n\nUpstream-Status: Inappropriate [only our\nbuilders need it]\n"
        "\n--- a/torch_pin.py\n+++ b/torch_pin.py\n@@ -1 +1 @@\n"
        '-TORCH_VERSION = "2.13.0"\n+TORCH_VERSION = "2.13.1"\n',
    )


def output_of(script):
    output = ""
    for arguments in commands(script):
        words = [path for word in arguments for path in sorted(glob.glob(word)) or [word]]
        result = cli(*words)
        assert result.exit_code in (0, 1), result.output
        output += result.output
    return output


def general(text):
    """Without what depends on the Python that runs the tests, or on where lines break."""
    ours = builders.PYTHON
    text = text.replace(f"cp{ours}", "cp311").replace(f"ython 3.{ours[1:]}", "ython 3.11")
    text = text.replace(f"cpython-{ours}", "cpython-311")
    return " ".join(text.split())


@pytest.mark.parametrize("page", JOBS, ids=lambda page: page.stem)
def test_a_job_goes_as_its_page_says(page, request):
    request.getfixturevalue(page.stem.replace("-", "_"))
    output = None

    for language, text in blocks(page):
        if language == "sh":
            output = output_of(text)
        elif language == "text":
            for piece in text.split("…"):
                assert general(piece) in general(output), output
    assert output is not None, "the page has no commands"
