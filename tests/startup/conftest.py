"""Wheels of inline Python source, and their steps in a form that is short to write."""

import textwrap
import zipfile
from dataclasses import replace

import pytest

from symscope.inputs.install.layout import empty_layout
from symscope.inputs.install.wheel import Wheel
from symscope.platforms.machine import Machine, parse_platform, parse_python
from symscope.startup import Startup
from symscope.startup import steps as s
from symscope.startup.finder import lineage

PLATFORMS = {
    "linux": "manylinux_2_28_x86_64",
    "musl": "musllinux_1_2_aarch64",
    "macos": "macosx_14_0_arm64",
    "windows": "win_amd64",
}
PRELUDE = "import ctypes, glob, os, sys; HERE = os.path.dirname(__file__)\n"


class Install:
    def __init__(self, wheel, system, python, thorough):
        machine = Machine(parse_platform(PLATFORMS[system])[0], parse_python(python))
        self.layout = empty_layout(machine)
        wheel.install(self.layout)
        self.distribution = wheel.distribution
        self.site = self.layout.site_dirs[0]
        extensions = [path for path in self.layout.owners if "/_ext" in path]
        self.startup = Startup(self.layout, extensions)
        self.thorough = thorough

    def steps(self, module="pkg"):
        steps = self.startup.steps(module)
        return self.brief(steps if self.thorough else self._leading_on(steps, lineage(module)))

    def _leading_on(self, steps, running):
        """Without the imports of installed modules that lead to no native code."""
        for step in steps:
            if isinstance(step, s.Attempt | s.Maybe):
                if body := list(self._leading_on(step.body, running)):
                    yield replace(step, body=body)
            elif not (
                isinstance(step, s.Import)
                and self.startup.find(step.module)
                and self.startup.inert_modules(step.module, running)
            ):
                yield step

    def brief(self, steps):
        return [self._brief(step) for step in steps]

    def _brief(self, step):
        show = self.layout.display
        match step:
            case s.Import():
                return f"import {step.module}"
            case s.AbsentModule():
                return f"absent {step.module}"
            case s.OpenLibrary():
                return f"open {show(step.name)}" + (" global" if step.mode.is_global else "")
            case s.UnknownLoad():
                return "unknown"
            case s.SetDlopenFlags(mode=None):
                return "restore flags"
            case s.SetDlopenFlags():
                return "flags global" if step.mode.is_global else "flags local"
            case s.Maybe():
                return {"maybe": self.brief(step.body)}
            case s.Attempt():
                ending = "raise" if step.reraises else "except"
                return {"try": self.brief(step.body), ending: self.brief(step.fallback)}
        words = {
            s.LoadExtension: "extension",
            s.AddDllDirectory: "add",
            s.RemoveDllDirectory: "remove",
            s.ExtendPath: "path",
        }
        return f"{words[type(step)]} {show(step.path)}"


@pytest.fixture
def install(tmp_path_factory):
    """Install a wheel of these files. Those whose names begin with `_ext` are extensions."""

    def build(files, system="linux", python="3.11", thorough=False):
        path = tmp_path_factory.mktemp("wheel") / "pkg-1.0-py3-none-any.whl"
        with zipfile.ZipFile(path, "w") as archive:
            archive.writestr("pkg-1.0.dist-info/METADATA", "Name: pkg\nVersion: 1.0\n")
            for name, text in files.items():
                archive.writestr(name, textwrap.dedent(text) if isinstance(text, str) else text)
        return Install(Wheel.at(path), system, python, thorough)

    return build


@pytest.fixture
def package(install):
    """Install `pkg` with this `__init__.py`, after a line of common imports, and empty files."""

    def build(source, *names, system="linux", **modules):
        files = {f"pkg/{name}": "" for name in ("_ext.so", "_ext.pyd", *names)}
        files |= {f"pkg/{name}.py": text for name, text in modules.items()}
        return install({"pkg/__init__.py": PRELUDE + textwrap.dedent(source), **files}, system)

    return build
