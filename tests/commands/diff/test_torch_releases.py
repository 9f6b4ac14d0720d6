"""PyTorch 2.6.0 began to export an XNNPACK kernel, which broke ExecuTorch's link on macOS."""

import platformdirs
import pytest

import symscope
from tests.commands.diff.building import archive
from tests.support.results import cli

pytestmark = pytest.mark.real_wheels

KERNEL = "xnn_f32_vcopysign_ukernel__neon_u8"
MACHINE = {"platform": "macosx_14_0_arm64", "python": "3.11"}


@pytest.fixture(autouse=True)
def _keep_downloads(_isolated, monkeypatch):
    monkeypatch.setenv("SYMSCOPE_CACHE_DIR", platformdirs.user_cache_dir("symscope", False))


def test_what_libtorch_cpu_gains_and_loses():
    diff = symscope.diff("torch==2.5.1", "torch==2.6.0", **MACHINE)

    (change,) = [c for c in diff.libraries if c.file == "torch/lib/libtorch_cpu.dylib"]
    assert (len(change.added), len(change.removed)) == (1412, 1157)
    assert f"_{KERNEL}" in change.added


def test_the_kernel_comes_first_and_all_fits_a_screen(macos):
    own = archive(macos, "libmicrokernels-prod.a", f"HIDDEN void {KERNEL}(void) {{}}")

    result = cli("diff", "torch==2.5.1", "torch==2.6.0", "--python", "3.11", "--with", own)

    lines = result.stdout.splitlines()
    assert lines[0].startswith("warning[shadowed-archive]: torch/lib/libtorch_cpu.dylib")
    assert KERNEL in lines[1]
    assert len(lines) <= 50


def test_bisect_names_the_release():
    result = symscope.bisect("torch>=2.4,<2.10", exports=KERNEL, **MACHINE)

    assert (result.previous, result.first) == ("2.5.1", "2.6.0")
    assert len(result.trials) <= 6
