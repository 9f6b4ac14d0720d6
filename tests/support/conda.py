"""The judges that Debian lacks. `scripts/install_judges.sh` takes them from conda-forge."""

import os
from pathlib import Path

import pytest

from tests.support.tools import IS_LINUX

_CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
_FOLDER = Path(os.environ.get("SYMSCOPE_JUDGES") or _CACHE / "symscope-judges")


def apple(name):
    """The path of `ld`, `otool` or another of Apple's tools. Each handles x86_64 too."""
    return _program("ld64", f"arm64-apple-darwin20.0.0-{name}")


def python_3_15():
    return _program("python3.15", "python3.15")


def _program(environment, name):
    path = _FOLDER / environment / "bin" / name
    if not path.exists():
        message = f"{name} is missing; on Linux, with micromamba: scripts/install_judges.sh"
        if IS_LINUX and os.environ.get("CI"):
            pytest.fail(message, pytrace=False)
        pytest.skip(message)
    return str(path)
