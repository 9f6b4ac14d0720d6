from pathlib import Path

import pytest

from tests.support.wheels import pack


def configure(text):
    Path("pyproject.toml").write_text(f"[tool.symscope]\n{text}")


@pytest.fixture
def broken(linux):
    """Makes a wheel whose module needs a library that it lacks."""

    def build(version="1.0", library="libgone-0a1b2c3d.so.1", python="311", more=""):
        gone = linux.library(library, "EXPORT int f(void) { return 1; }")
        suffix = f".cpython-{python}-x86_64-linux-gnu.so"
        modules = [linux.extension("pkg.ext", "CALLS(f)", suffix, needs=[gone])]
        modules += [linux.extension("pkg.other", more, suffix)] if more else []
        tag = f"cp{python}-cp{python}-{linux.platform_tag}"
        return linux.wheel("pkg", *modules, tag=tag, version=version)

    return build


@pytest.fixture
def healthy(linux):
    return linux.wheel("pkg", linux.extension("pkg.ext"), version="3.0")


@pytest.fixture
def hostile(linux):
    name = "x%0A::error::<img src=y>```[a](b) @someone {0}"
    module = linux.extension("pkg.ext", "CALLS(absent)")
    files = {f"pkg/{name}/{module.path.name}": module.content, "pkg/\x1b[2J.so": b"junk"}
    return pack(linux.folder, "pkg", files, f"cp311-cp311-{linux.platform_tag}")
