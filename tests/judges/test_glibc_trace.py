import os

import pytest

from symscope.commands.run import glibc_trace as trace
from tests.support.tools import run, tool

PROGRAM = """
#include <dlfcn.h>
#include <stdio.h>
int main(int count, char **paths) {
    fputs("the program's own line\\n", stderr);
    dlsym(dlopen(paths[1], RTLD_NOW | RTLD_GLOBAL), "call");
    return dlopen(paths[2], RTLD_NOW) != 0;
}
"""


@pytest.fixture
def traced(host_linux, tmp_path):
    core = host_linux.library(
        "lib core.so", "int f(void) { return 1; }", flags=["-Wl,--default-symver"]
    )
    source = "int f(void); int call(void) { return f(); }"
    good = host_linux.library("libgood.so", source, needs=[core], rpath=core.path.parent)
    bad = host_linux.library("libbad.so", "CALLS(absent)")
    run(tool("gcc"), "-xc", "-", "-o", tmp_path / "program", "-ldl", input=PROGRAM)
    variables = os.environ | {"LD_DEBUG": trace.CATEGORIES}
    output = run(tmp_path / "program", good.path, bad.path, env=variables).stderr
    records = trace.read_trace(output.encode().splitlines(keepends=True))
    # Records are tuples, so two kinds with the same fields would compare equal.
    return [(type(r), *r) for r in records], str(core.path), str(good.path), str(bad.path)


def test_a_dlopen_is_told_step_by_step(traced, tmp_path):
    records, core, good, _ = traced
    steps = [
        (trace.Requested, good, str(tmp_path / "program"), True),
        (trace.Requested, "lib core.so", good, False),
        (trace.Relocating, core),
        (trace.Relocating, good),
        (trace.Bound, good, core, b"f", "lib core.so", True),
        (trace.MadeGlobal, good),
        (trace.Initialising, good),
        (trace.Opened, good),
        (trace.Bound, good, good, b"call", None, False),
    ]

    assert set(steps) <= set(records)
    assert [record for record in records if record in steps][:5] == steps[:5]


def test_a_failed_dlopen_says_why_and_unloads(traced):
    records, _, _, bad = traced

    assert (trace.Failed, bad, "symbol lookup error: undefined symbol: absent") in records
    assert (trace.Unloaded, bad) in records
    assert (trace.Opened, bad) not in records
