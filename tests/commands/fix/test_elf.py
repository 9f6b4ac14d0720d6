import sys

import pytest

import symscope
from tests.commands.fix import pools
from tests.support import builders, riscv
from tests.support.results import verdicts
from tests.support.tools import run, tool
from tests.support.wheels import unpack

OPENER = """
#include <dlfcn.h>
#include <stdio.h>
void *PyModuleDef_Init(void *definition) { return definition; }
int main(void) {
    dlopen("first/libpool.so", RTLD_NOW | RTLD_GLOBAL);
    void *module = dlopen(MODULE, RTLD_NOW);
    int (*threads)(void) = dlsym(module, "threads");
    printf("%d %d", threads(), dlsym(module, "pool_threads") != 0);
}
"""


def output(site, wheels, code, python=(sys.executable,)):
    return run(*python, "-c", code, cwd=unpack(site, *wheels)).stdout.strip()


def test_a_split_on_glibc_really_works_afterwards(host_linux):
    wheel, rival = pools.split(host_linux)

    report = symscope.fix(wheel, with_=rival, output_dir="out")

    assert [finding.id for finding in report.cured] == ["split-library:second:pool:first"]
    (edit,), (move,) = report.edits, report.bindings
    assert edit.hidden == ("pool_create", "pool_threads")
    assert (move.symbol, move.after) == ("pool_create", (edit.file,))
    assert "first/libpool.so" in move.before
    assert output("before", [wheel, rival], pools.ASK) == "-1"
    assert output("after", [*report.written, rival], pools.ASK) == "8"


def test_a_split_on_musl_really_works_afterwards(tmp_path):
    musl = builders.Linux(tmp_path, builders.HostLinux(tmp_path).arch, "musllinux_1_2")
    wheel, rival = pools.split(musl)
    (tmp_path / "opener.c").write_text(OPENER)
    module = f'-DMODULE="second/ext{musl.module_suffix}"'
    run(tool("musl-gcc"), module, "-rdynamic", "opener.c", "-o", "opener", cwd=tmp_path)

    report = symscope.fix(wheel, with_=rival, output_dir="out")

    assert "can no longer be linked against" in report.edits[0].changes[0]
    assert run(tmp_path / "opener", cwd=unpack("before", wheel, rival)).stdout == "-1 1"
    assert run(tmp_path / "opener", cwd=unpack("after", *report.written, rival)).stdout == "8 0"


def test_a_split_on_riscv64_really_works_afterwards(tmp_path):
    linux, root = builders.Linux(tmp_path, "riscv64", "manylinux_2_39"), riscv.sysroot()
    tag = "cp311-abi3-manylinux_2_39_riscv64"
    ext = linux.extension("second.ext", pools.NEW + pools.USER, suffix=".abi3.so")
    wheel, rival = linux.wheel("second", ext, tag=tag), pools.rival(linux, tag=tag)
    python = (tool("qemu-riscv64"), "-L", root, root / f"usr/bin/python{riscv.PYTHON}", "-S")

    report = symscope.fix(wheel, with_=rival, output_dir="out")

    assert output("before", [wheel, rival], pools.ASK, python) == "-1"
    assert output("after", [*report.written, rival], pools.ASK, python) == "8"


@pytest.mark.parametrize("arch", ["i686", "s390x"])
def test_other_word_sizes_and_byte_orders(tmp_path, arch):
    linux = builders.Linux(tmp_path, arch)
    linux.module_suffix = ".so"
    wheel, rival = pools.split(linux)

    report = symscope.fix(wheel, with_=rival, output_dir="out")

    assert report.edits[0].hidden == ("pool_create", "pool_threads")
    assert verdicts(symscope.check(report.written, with_=rival)) == []


def test_a_name_that_is_kept_is_tied_but_still_exported(host_linux):
    wheel, rival = pools.split(host_linux)

    report = symscope.fix(wheel, with_=rival, keep="pool_create", output_dir="out")

    assert (report.edits[0].hidden, report.edits[0].pinned) == (("pool_threads",), ("pool_create",))
    code = f"{pools.ASK}; ctypes.CDLL(second.ext.__file__).pool_create"
    assert output("site", [*report.written, rival], code) == "8"


def test_musl_cannot_tie_a_name_that_is_kept(musl):
    wheel, rival = pools.split(musl)

    report = symscope.fix(wheel, with_=rival, keep="pool_create", output_dir="out")

    assert (report.outcome, report.written) == ("refused", ())
    assert "musl cannot" in report.refusals[0].reason


def test_the_wheel_that_captures_can_withdraw_its_copy(host_linux):
    victim, wheel = pools.split(host_linux)

    report = symscope.fix(wheel, with_=victim, output_dir="out")

    assert report.edits[0].hidden == ("pool_create",)
    assert output("site", [*report.written, victim], pools.ASK) == "8"


def test_hiding_keeps_what_siblings_and_ctypes_use(host_linux):
    core = host_linux.library("pkg/libcore.so", pools.NEW + "int spare; __thread int depth = 3;")
    source = pools.USER + "__thread int own = 5; int more(void) { return own; }"
    ext = host_linux.extension("pkg.ext", source, needs=[core], rpath="$ORIGIN")
    code = "import ctypes, pkg.ext as e; x = ctypes.CDLL(e.__file__); print(x.threads(), x.more())"
    wheel = host_linux.wheel("pkg", core, ext, files={"pkg/ask.py": code})

    report = symscope.fix(wheel, hide="*", output_dir="out")

    assert [(edit.hidden, edit.kept) for edit in report.edits] == [
        (("own",), ("PyInit_ext", "more", "threads")),
        (("depth", "spare"), ("pool_create", "pool_threads")),
    ]
    assert output("site", report.written, "import pkg.ask") == "8 5"


def test_hiding_keeps_what_is_called_through_another_modules_handle(linux):
    files = {
        "pkg/handle.py": "import ctypes; lib = ctypes.CDLL('libpool.so')",
        "pkg/api.py": "from .handle import lib; lib.pool_create()",
    }
    wheel = linux.wheel("pkg", linux.library("pkg/libpool.so", pools.NEW), files=files)

    (edit,) = symscope.fix(wheel, hide="*", dry_run=True).edits

    assert (edit.hidden, edit.kept) == (("pool_threads",), ("pool_create",))


def test_a_needless_executable_stack_is_cleared(host_linux):
    ext = host_linux.extension("pkg.ext", flags=["-Wl,-z,execstack"])

    report = symscope.fix(host_linux.wheel("pkg", ext), output_dir="out")

    assert [finding.id for finding in report.cured] == ["unloadable-binary:pkg:stack"]
    code = "import pkg.ext; print([x.split()[1] for x in open('/proc/self/maps') if '[stack' in x])"
    assert output("site", report.written, code) == "['rw-p']"


def test_a_stack_that_runs_code_stays_executable(host_linux):
    nested = "int f(int (*use)(int (*)(void)), int n) { int g(void) { return n; } return use(g); }"
    wheel = host_linux.wheel("pkg", host_linux.extension("pkg.ext", nested))

    report = symscope.fix(wheel, output_dir="out")

    assert report.outcome == "refused"
    assert "nested functions" in report.refusals[0].reason


def test_a_stack_whose_code_cannot_be_recognised_stays_executable(tmp_path):
    linux = builders.Linux(tmp_path, "s390x")
    wheel = linux.wheel("pkg", linux.extension("pkg.ext", flags=["-z", "execstack"]))

    assert "cannot be recognised" in symscope.fix(wheel, dry_run=True).refusals[0].reason


def test_run_paths_are_restored_all_the_way_down(host_linux):
    tool("patchelf")
    deep = host_linux.library("pkg/deep/libpool.so", pools.NEW)
    core = host_linux.library("pkg/lib/libcore.so", pools.USER, needs=[deep], rpath="/gone")
    ext = host_linux.extension("pkg.ext", "CALLS(threads)", needs=[core], rpath="/gone")

    report = symscope.fix(host_linux.wheel("pkg", ext, core, deep), output_dir="out")

    assert [edit.changes for edit in report.edits] == [
        ("added the run path $ORIGIN/lib",),
        ("added the run path $ORIGIN/../deep",),
    ]
    code = "import ctypes, pkg.ext; print(ctypes.CDLL(pkg.ext.__file__).threads())"
    assert output("site", report.written, code) == "8"
