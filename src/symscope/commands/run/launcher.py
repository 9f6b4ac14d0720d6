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
from symscope.platforms.processors import Processor, host_processor

_QEMU_NAMES = {"arm64": "aarch64", "x86": "i386"}


@dataclass(frozen=True)
class Launcher:
    install: Install
    environment: Environment | None
    sysroot: str | None
    qemu: str | None
    model: str | None = None  # for qemu's -cpu

    @classmethod
    def for_install(
        cls, install: Install, environment: Environment | None, sysroot: str | None
    ) -> "Launcher":
        platform, host = install.machine.platform.without_release(), host_platform()
        is_native = platform == host.without_release() and not sysroot
        model = _emulated_model(install.processor, is_native)
        if is_native and not model:
            return cls(install, environment, None, None)
        if not (platform.is_linux and host.is_linux):
            raise InputError(f"this host cannot run code for {platform}; `check` needs no run")
        if not (sysroot or is_native):
            raise InputError(f"to run code for {platform} under qemu, pass --sysroot")
        name = f"qemu-{_QEMU_NAMES.get(platform.arch, platform.arch)}"
        qemu = shutil.which(name) or shutil.which(f"{name}-static")
        if qemu is None:
            raise InputError(f"running code for {platform} needs {name}: install qemu-user")
        return cls(install, environment, sysroot and os.path.abspath(sysroot), qemu, model)

    def python(self) -> tuple[list[str], dict[str, str]]:
        """The interpreter's command, and the variables that it needs."""
        install, python = self.install, self.install.machine.python
        # Inputs are never changed, so no bytecode is written.
        variables = {"PYTHONDONTWRITEBYTECODE": "1", "PYTHONUNBUFFERED": "1"}
        if self.sysroot:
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
        if self.model:
            # That variable would force the host's kernels on the emulated processor.
            qemu_options += ("-cpu", self.model, "-U", "OPENBLAS_CORETYPE")
        return [self.qemu, *qemu_options, "-L", self.sysroot or "/", *settings, *command], dict(
            os.environ
        )


def _emulated_model(processor: Processor | None, is_native: bool) -> str | None:
    """The model for qemu, if `--cpu` was given. One that qemu lacks has to be the host's."""
    if processor is None or processor.is_host or processor.is_assumed:
        return None
    if processor.qemu and host_platform().is_linux:
        return processor.qemu
    host = host_processor()
    if not (
        is_native and host and processor.qemu is None and {*processor.features} <= {*host.features}
    ):
        raise InputError(f"this host cannot emulate {processor}; `check --cpu` needs no run")
    return None
