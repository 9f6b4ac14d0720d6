"""How to get a system library, with the package manager of the machine in question."""

import re
import shlex
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress

from symscope.components.system_libraries import system_library
from symscope.findings.records import Remedy
from symscope.findings.rule import for_owner
from symscope.findings.wording import leaf, listing
from symscope.inputs.install.files import READ_ERRORS
from symscope.inputs.install.model import Install
from symscope.platforms.machine import System
from symscope.rules.causes.installer import conda_command

_RELEASE_FILES = ("/etc/os-release", "/usr/lib/os-release")
_FAMILY = re.compile(rb"(?m)^ID(?:_LIKE)?=(.*)")
_MANAGERS = {b"debian": "apt", b"ubuntu": "apt", b"fedora": "dnf", b"rhel": "dnf", b"alpine": "apk"}
_USUAL = {System.GLIBC: ("apt", "dnf"), System.MUSL: ("apk",), System.MACOS: ("brew",)}
_VERSIONED = re.compile(r"\.so\.\d")


def remedies(install: Install, names: Iterable[str], sees_conda: bool = True) -> Iterator[Remedy]:
    files = list(dict.fromkeys(map(leaf, names)))
    known = [library for library in map(system_library, files) if library]
    them = "it" if len(files) == 1 else "them"
    conda_has_all = len(known) == len(files) and all(library.conda for library in known)
    if install.conda.packages and sees_conda and conda_has_all:
        packages = dict.fromkeys(library.conda for library in known)
        yield for_owner(f"install {them}", conda_command(install, "-c", "conda-forge", *packages))
        return
    managers = _managers(install)
    commands = [(manager, _command(install, manager, files)) for manager in managers]
    for manager, command in commands if known or install.has_real_system else ():
        if command:
            yield for_owner(f"install {them}" + f" with {manager}" * (len(managers) > 1), command)
    if not (known and any(command for _, command in commands)):
        yield for_owner(f"install a system package that has {listing(files)}, if there is one")


def _managers(install: Install) -> Sequence[str]:
    tree = install.layout.tree
    for file in filter(None, map(tree.file, _RELEASE_FILES if install.has_real_system else ())):
        with suppress(*READ_ERRORS):
            words = re.findall(rb"\w+", b" ".join(_FAMILY.findall(file.read(1 << 16))))
            return [_MANAGERS[word] for word in words if word in _MANAGERS][:1]
    return _USUAL.get(install.machine.platform.system, ())


def _command(install: Install, manager: str, files: list[str]) -> str | None:
    packages = [_package(install, manager, file) for file in files]
    verb = {"apt": "apt-get install", "apk": "apk add"}.get(manager, f"{manager} install")
    return f"{verb} {shlex.join(dict.fromkeys(packages))}" if all(packages) else None


def _package(install: Install, manager: str, file: str) -> str:
    known = system_library(file)
    if manager == "brew":
        return known.brew if known else ""
    if not _VERSIONED.search(file):
        file = known.file if known else ""
    if manager == "apt":
        if not known:
            return ""
        # Debian names a library's package after its version.
        ours, wanted = (name.partition(".so.")[2].partition(".")[0] for name in (known.file, file))
        if ours == wanted:
            return known.apt
        return known.apt.removesuffix(ours) + wanted if known.apt.endswith(ours) else ""
    is_32 = install.machine.platform.arch in ("x86", "arm")
    return file and (f"so:{file}" if manager == "apk" else file + "()(64bit)" * (not is_32))
