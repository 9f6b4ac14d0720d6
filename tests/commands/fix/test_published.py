"""Published wheels, fixed and then run or inspected."""

import platform
import sys

import lief
import pytest

import symscope
from tests.commands.fix import apple
from tests.support.results import verdicts
from tests.support.tools import run
from tests.support.wheels import published, unpack

pytestmark = pytest.mark.real_wheels
runs_here = pytest.mark.skipif(
    (sys.platform, platform.machine(), sys.version_info[:2]) != ("linux", "x86_64", (3, 11)),
    reason="these wheels are for CPython 3.11 on x86-64 Linux",
)

HEXT = """
import hext
rule = hext.Rule('<a href:filter(/x.+/):link />')
print(rule.extract(hext.Html('<a href="xy"></a>')))
"""
EXAMPLES = {
    "hext==1.0.11": (HEXT, "[{'link': 'xy'}]"),
    "PyYAML==6.0.2": (
        "import yaml; print(yaml.load(yaml.dump({'a': [1]}, Dumper=yaml.CDumper), yaml.CLoader))",
        "{'a': [1]}",
    ),
    "Brotli==1.1.0": (
        "import brotli; print(len(brotli.decompress(brotli.compress(b'ab' * 999))))",
        "1998",
    ),
    "ujson==5.10.0": (
        "import ujson; print(ujson.loads(ujson.dumps({'a': [1.5, None]})))",
        "{'a': [1.5, None]}",
    ),
    "kiwisolver==1.4.7": (
        "import kiwisolver as k\n"
        "x, s = k.Variable(), k.Solver(); s.addConstraint(2 * x == 6); s.updateVariables()\n"
        "try: s.addConstraint(x == 4)\n"
        "except k.UnsatisfiableConstraint: print(x.value())",
        "3.0",
    ),
    "pillow==10.4.0": (
        "import io; from PIL import Image\n"
        "for form in ('PNG', 'JPEG', 'WEBP', 'TIFF', 'JPEG2000'):\n"
        "    Image.new('RGB', (9, 9), 'white').save(file := io.BytesIO(), form)\n"
        "    print(Image.open(file).getpixel((4, 4))[0], end=' ')",
        "255 255 255 255 255",
    ),
}


def for_linux(requirement):
    return published(requirement, "manylinux_2_28_x86_64")


def python(code, site, *wheels):
    return run(sys.executable, "-S", "-c", code, cwd=unpack(site, *wheels), check=False)


@runs_here
def test_hext_no_longer_crashes_after_scipy():
    wheel, *others = map(for_linux, ("hext==1.0.11", "numpy==2.1.3", "scipy==1.14.1"))
    code = "import scipy.spatial" + HEXT

    report = symscope.fix(wheel, with_=others, output_dir="out")

    before = python(code, "site", wheel, *others)
    assert (before.returncode < 0, "bad_cast" in before.stderr) == (True, True)
    assert python(code, "site", *report.written).stdout == "[{'link': 'xy'}]\n"


@runs_here
@pytest.mark.parametrize("requirement", EXAMPLES)
def test_a_wheel_works_with_everything_unneeded_hidden(requirement):
    code, expected = EXAMPLES[requirement]

    report = symscope.fix(for_linux(requirement), hide="*", output_dir="out")

    assert any(edit.hidden for edit in report.edits), report.refusals
    done = python(code, "site", *report.written)
    assert (done.returncode, done.stdout.strip()) == (0, expected), done.stderr
    assert symscope.fix(report.written[0], hide="*", dry_run=True).outcome == "unchanged"


def test_executorch_has_no_error_beside_torch():
    wheel, torch = (
        published(r, "macosx_14_0_arm64") for r in ("executorch==0.7.0", "torch==2.8.0")
    )

    report = symscope.fix(wheel, with_=torch, output_dir="out")

    assert verdicts(symscope.check(report.written, with_=torch)) == [("warning", "split-library")]
    assert sum("pthreadpool" in move.symbol for move in report.bindings) == 25
    member = "executorch/extension/pybindings/_portable_lib.cpython-311-darwin.so"
    old, site = unpack("old", wheel) / member, unpack("site", *report.written)
    rows = [apple.objdump(path, "--weak-bind").splitlines()[1:] for path in (old, site / member)]
    assert rows[1] == [row for row in rows[0] if " _pthreadpool_" not in row] != rows[0]
    parsed = lief.MachO.parse(str(site / member))
    names = {binding.symbol.name for binding in parsed.at(0).dyld_info.bindings}
    assert not [n for n in names | apple.exports(site / member)[0] if n.startswith("_pthreadpool")]
    for edit in report.edits:
        apple.assert_signed(site / edit.file)
