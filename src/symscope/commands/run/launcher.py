"""How this host can start an install's code: directly, or under qemu."""

import os
import shutil
import sys
from dataclasses import dataclass
from pathlib import Path

from symscope.errors import InputError
from symscope.inputs.install.environment import Environment
from symscope.inputs.install.files import DiskFile
from symscope.inputs.install.model import Install
from symscope.platforms.machine import host_platform, host_python

_QEMU_NAMES = {"arm64": "aarch64", "x86": "i386"}


@dataclass(frozen=True)
class Launcher:
    install: Install
    environment: Environment | None
    sysroot: str | None
    qemu: str | None

    @classmethod
    def for_install(
        cls, install: Install, environment: Environment | None, sysroot: str | None
    ) -> "Launcher":
        platform, host = install.machine.platform.without_release(), host_platform()
        if platform == host.without_release() and not sysroot:
            return cls(install, environment, None, None)
        if not (platform.is_linux and host.is_linux):
            raise InputError(f"this host cannot run code for {platform}; `check` needs no run")
        if not sysroot:
            raise InputError(f"to run code for {platform} under qemu, pass --sysroot")
        name = f"qemu-{_QEMU_NAMES.get(platform.arch, platform.arch)}"
        qemu = shutil.which(name) or shutil.which(f"{name}-static")
        if qemu is None:
            raise InputError(f"running code for {platform} needs {name}: install qemu-user")
        return cls(install, environment, os.path.abspath(sysroot), qemu)

    def python(self) -> tuple[list[str], dict[str, str]]:
        """The interpreter's command, and the variables that it needs."""
        install, python = self.install, self.install.machine.python
        # Inputs are never changed, so no bytecode is written.
        variables = {"PYTHONDONTWRITEBYTECODE": "1", "PYTHONUNBUFFERED": "1"}
        if self.qemu:
            usual = (f"{prefix}/bin/python{python}" for prefix in ("/usr", "/usr/local"))
            for path in filter(None, (install.interpreter, *usual)):
                if isinstance(file := install.layout.tree.file(path), DiskFile):
                    home = str(Path(file.path).parent.parent)
                    return [file.path, "-S"], variables | {"PYTHONHOME": home}
            raise InputError(f"--sysroot {self.sysroot} has no /usr/bin/python{python}")
        if self.environment:
            launcher = self.environment.prefix / "Scripts" / "python.exe"
            for candidate in (launcher, *self.environment.interpreters):
                if candidate.is_file():
                    return [str(candidate)], variables
            raise InputError(f"{self.environment.prefix}: its interpreter is gone")
        found = sys.executable if python == host_python() else shutil.which(f"python{python}")
        if not found:
            raise InputError(f"there is no python{python} on PATH: pass --python INTERPRETER")
        # Without site, so that only the targets can be imported.
        return [found, "-S"], variables | {"PYTHONPATH": ""}

    def wrap(
        self, command: list[str], variables: dict[str, str], *qemu_options: str
    ) -> tuple[list[str], dict[str, str]]:
        """The host's command and environment. The variables must not reach qemu's own loader."""
        if not self.qemu:
            return command, os.environ | variables
        settings = [word for item in variables.items() for word in ("-E", "=".join(item))]
        return [self.qemu, *qemu_options, "-L", self.sysroot or "/", *settings, *command], dict(
            os.environ
        )
