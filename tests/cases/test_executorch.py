"""ExecuTorch beside PyTorch: a crash on macOS, and its lesser faults."""

from collections import Counter

import pytest

import symscope
from tests.support.results import cli
from tests.support.wheels import published

pytestmark = pytest.mark.real_wheels

PORTABLE = "executorch/extension/pybindings/_portable_lib.cpython-311-darwin.so"
TORCH_CPU = "torch/lib/libtorch_cpu.dylib"


def for_macos(*requirements):
    return [published(requirement, "macosx_14_0_arm64") for requirement in requirements]


def ids(report, severity):
    return [finding.id for finding in report.findings if finding.severity == severity]


def test_the_split_thread_pool_is_the_one_error():
    wheels = for_macos("executorch==0.7.0", "torch==2.8.0")

    report = symscope.check(wheels)
    bindings = symscope.why("pthreadpool_*", wheels).bindings

    assert ids(report, "error") == ["split-library:executorch:pthreadpool:torch"]
    assert report.findings[0].files == (PORTABLE, TORCH_CPU)
    assert Counter(b.to for b in bindings if b.from_ == PORTABLE) == {TORCH_CPU: 25, PORTABLE: 15}
    assert {
        "missing-library:executorch:libquantized_ops_aot_lib",
        "split-library:executorch:KleidiAI:torch",
        "platform-too-new:torch:arm64",
    } <= set(ids(report, "warning"))
    assert not any(
        "xnn_" in name for f in report.findings if f.severity != "note" for name in f.symbols
    )


def test_the_fixed_release_has_no_error():
    report = symscope.check(for_macos("executorch==1.0.0", "torch==2.9.0"))

    assert ids(report, "error") == []
    assert "missing-library:executorch:_training_lib" in ids(report, "warning")


def test_on_linux_cpuinfo_comes_from_torch():
    wheels = [
        published(r, "manylinux_2_28_aarch64") for r in ("executorch==1.4.1", "torch==2.13.0")
    ]

    assert ids(symscope.check(wheels), "error") == []
    bindings = symscope.why("cpuinfo_get_uarch", wheels).bindings
    assert {b.to for b in bindings if b.from_.startswith("executorch/")} == {"torch/lib/libc10.so"}


def test_without_torch_it_says_once_how_to_supply_it():
    result = cli("check", published("executorch==1.4.1", "manylinux_2_28_x86_64"))

    assert result.exit_code == 0
    assert result.stdout.count("unchecked: torch") == 1
    assert "--with torch" in result.stdout


def test_torch_and_numpy_for_windows_are_clean():
    report = symscope.check([published(r, "win_amd64") for r in ("torch==2.9.0", "numpy==2.3.4")])

    assert (ids(report, "error"), ids(report, "warning"), report.unchecked) == ([], [], ())
