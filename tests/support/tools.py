"""Finding and running the toolchains that fixtures need."""

import os
import shutil
import subprocess
import sys
import sysconfig

import pytest

INSTALL_LINE = (
    "apt-get install gcc g++ clang-19 lld-19 llvm-19 musl-tools qemu-user g++-riscv64-linux-gnu "
    "g++-mingw-w64-x86-64-posix wine wine64 patchelf gdb gdb-multiarch cmake make ninja-build "
    "mold meson rpm pkgconf chromium chromium-driver"
)
IS_LINUX = sys.platform == "linux"
# These make the same files on any host. Elsewhere than on Linux, `gcc` or `ld` is another program.
_PORTABLE = ("clang", "ld.lld", "ld64.lld", "lld", "llvm-", "git")


def unavailable(what):
    """Skip for a newcomer, but fail in Linux's CI, where everything must be there."""
    message = f"{what}; on Debian 12: {INSTALL_LINE}"
    if IS_LINUX and os.environ.get("CI"):
        pytest.fail(message, pytrace=False)
    pytest.skip(message)


def tool(name):
    """The path of a program. LLVM's are found with or without their version suffix."""
    if not IS_LINUX and not name.startswith(_PORTABLE):
        pytest.skip(f"this test needs Linux's {name}")
    if not IS_LINUX and name.startswith("clang"):
        tool("ld.lld")  # Apple's clang comes without it, and lacks most targets
    # The environment that runs the tests need not be activated.
    path = os.pathsep.join([*os.get_exec_path(), sysconfig.get_path("scripts")])
    found = shutil.which(f"{name}-19", path=path) or shutil.which(name, path=path)
    return found or unavailable(f"{name} is missing")


def run(*command, check=True, **options):
    done = subprocess.run(
        [str(part) for part in command], capture_output=True, text=True, timeout=300, **options
    )
    if check and done.returncode:
        pytest.fail(f"{' '.join(map(str, command))}\n{done.stdout}{done.stderr}", pytrace=False)
    return done
