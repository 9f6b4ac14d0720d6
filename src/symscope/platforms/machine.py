"""The machine that an analysis is for: a platform and a Python."""

import re
import sys
import sysconfig
from dataclasses import dataclass, replace
from enum import StrEnum
from functools import cache, cached_property

from packaging import tags

from symscope.binary.model import Format
from symscope.errors import InputError

Release = tuple[int, int]
FIRST_WITH_ABI3T: Release = (3, 15)


class System(StrEnum):
    """An operating system together with its loader."""

    GLIBC = "glibc"
    MUSL = "musl"
    MACOS = "macos"
    WINDOWS = "windows"


# Stands in for "any release" when choosing wheels; later than every tag in use.
_LATEST = {System.GLIBC: (2, 60), System.MUSL: (1, 3), System.MACOS: (40, 0)}
_LEGACY_MANYLINUX = {"manylinux1": (2, 5), "manylinux2010": (2, 12), "manylinux2014": (2, 17)}
_SYSTEM_WORDS = {
    "linux": System.GLIBC,
    "manylinux": System.GLIBC,
    "musl": System.MUSL,
    "musllinux": System.MUSL,
    "alpine": System.MUSL,
    "macos": System.MACOS,
    "macosx": System.MACOS,
    "mac": System.MACOS,
    "osx": System.MACOS,
    "darwin": System.MACOS,
    "win": System.WINDOWS,
    "windows": System.WINDOWS,
}
_ARCH_WORDS = {
    "x86_64": ("x86_64",),
    "amd64": ("x86_64",),
    "x64": ("x86_64",),
    "i386": ("x86",),
    "i686": ("x86",),
    "x86": ("x86",),
    "aarch64": ("arm64",),
    "arm64": ("arm64",),
    "arm": ("arm",),
    "armv6l": ("arm",),
    "armv7l": ("arm",),
    "ppc64le": ("ppc64le",),
    "ppc64": ("ppc64",),
    "s390x": ("s390x",),
    "riscv64": ("riscv64",),
    "loongarch64": ("loongarch64",),
    "universal2": ("arm64", "x86_64"),
    # The older fat tags also name 32-bit slices, which no supported macOS loads.
    "intel": ("x86_64",),
    "universal": ("x86_64",),
}
_LINUX_ARCH = {"x86": "i686", "arm64": "aarch64", "arm": "armv7l"}
_WINDOWS_TAG = {"x86": "win32", "x86_64": "win_amd64", "arm64": "win_arm64"}
_TAG = re.compile(r"([a-z]+\d*)(?:_(\d+)(?:_(\d+))?)?_([a-z]\w*)")


@dataclass(frozen=True, order=True)
class Platform:
    """A system and a processor.

    `release` is the oldest glibc, musl or macOS that must work, or None for a current one.
    """

    system: System
    arch: str
    release: Release | None = None

    @property
    def is_linux(self) -> bool:
        return self.system in (System.GLIBC, System.MUSL)

    @property
    def binary_format(self) -> Format:
        if self.is_linux:
            return Format.ELF
        return Format.MACHO if self.system is System.MACOS else Format.PE

    @property
    def processor(self) -> str:
        """The processor as the system itself spells it."""
        if self.is_linux:
            return _LINUX_ARCH.get(self.arch, self.arch)
        if self.system is System.WINDOWS:
            return {"x86_64": "AMD64", "arm64": "ARM64"}.get(self.arch, self.arch)
        return self.arch

    def without_release(self) -> "Platform":
        return replace(self, release=None)

    def accepted_tags(self) -> list[str]:
        """The platform tags of the wheels that install here, best first."""
        if self.system is System.WINDOWS:
            return [_WINDOWS_TAG[self.arch]]
        major, newest = self.release or _LATEST[self.system]
        if self.system is System.MACOS:
            return list(tags.mac_platforms((major, newest), self.arch))
        family = "manylinux" if self.system is System.GLIBC else "musllinux"
        legacy = {release: name for name, release in _LEGACY_MANYLINUX.items()}
        found = []
        for minor in range(newest, -1, -1):
            found.append(f"{family}_{major}_{minor}_{self.processor}")
            if (major, minor) in legacy:
                found.append(f"{legacy[major, minor]}_{self.processor}")
        return [*found, f"linux_{self.processor}"]

    def __str__(self) -> str:
        if self.release or self.system is System.WINDOWS:
            return self.accepted_tags()[0]
        word = {System.GLIBC: "linux", System.MUSL: "musllinux"}.get(self.system, self.system)
        return f"{word}-{self.processor}"


@cache
def platforms_of_tag(tag: str) -> tuple[Platform, ...]:
    """The platforms that a tag claims: none for `any` or a system that we don't model."""
    match = _TAG.fullmatch("win_x86" if tag == "win32" else re.sub(r"[-.]", "_", tag.lower()))
    if not match:
        return ()
    word, major, minor, arch = match.groups()
    release = (int(major), int(minor or 0)) if major else _LEGACY_MANYLINUX.get(word)
    system = System.GLIBC if word in _LEGACY_MANYLINUX else _SYSTEM_WORDS.get(word)
    if system is None:
        return ()
    archs = _ARCH_WORDS.get(arch, ())
    if system is System.WINDOWS:
        return tuple(Platform(system, arch) for arch in archs if arch in _WINDOWS_TAG)
    if system is System.MACOS:
        # Apple silicon began with macOS 11, whatever a universal tag says.
        return tuple(
            Platform(system, arch, release and max(release, (11 if arch == "arm64" else 0, 0)))
            for arch in archs
            if arch in ("arm64", "x86_64")
        )
    return tuple(Platform(system, arch, release) for arch in archs[:1])


def parse_platform(text: str) -> tuple[Platform, ...]:
    """Read a `--platform` value. A universal2 tag gives two platforms."""
    # A compressed tag set, as copied from a file name, claims the oldest of its members.
    parts = [text] if platforms_of_tag(text) else text.split(".")
    found = [platforms_of_tag(part) for part in parts]
    if not all(found):
        raise InputError(
            f"unknown platform {text!r}: give a wheel tag such as manylinux_2_28_x86_64, "
            "macosx_14_0_arm64 or win_amd64, or a name such as linux-riscv64 or macos-arm64"
        )
    return min(found, key=lambda platforms: platforms[0].release or (0, 0))


@cache
def host_platform() -> Platform:
    for tag in tags.platform_tags():
        # Plain linux_* may come first, and says nothing of the C library.
        if not tag.startswith("linux") and (found := platforms_of_tag(tag)):
            return found[0]
    return parse_platform(sysconfig.get_platform())[0]


@dataclass(frozen=True, order=True)
class Python:
    version: Release
    free_threaded: bool = False
    implementation: str = "cp"

    @property
    def abi(self) -> str:
        """The ABI tag, such as `cp313t`."""
        flags = "t" if self.free_threaded else "m" if self.version < (3, 8) else ""
        return f"{self.implementation}{self.version[0]}{self.version[1]}{flags}"

    @property
    def has_abi3t(self) -> bool:
        """Whether it loads the stable ABI that builds with and without the GIL share (PEP 803)."""
        return self.implementation == "cp" and self.version >= FIRST_WITH_ABI3T

    def __str__(self) -> str:
        name = "" if self.implementation == "cp" else "pypy"
        return f"{name}{self.version[0]}.{self.version[1]}{'t' if self.free_threaded else ''}"


def parse_python(text: str) -> Python | None:
    """Read `3.11`, `3.13t`, `3.11.7`, `cp311` or `pypy3.10`. None if it is no version."""
    match = re.fullmatch(r"(cp|py|pp|pypy|python)?([23])\.?(\d{1,2})(?:\.\d+)?(t?)m?u?", text)
    if not match:
        return None
    name, major, minor, threading = match.groups()
    implementation = "pp" if name in ("pp", "pypy") else "cp"
    return Python((int(major), int(minor)), bool(threading), implementation)


def host_python() -> Python:
    return Python(sys.version_info[:2], bool(sysconfig.get_config_var("Py_GIL_DISABLED")))


@dataclass(frozen=True, order=True)
class Machine:
    platform: Platform
    python: Python

    @cached_property
    def wheel_tags(self) -> tuple[tags.Tag, ...]:
        """The tags of the wheels that install here, best first."""
        platforms = self.platform.accepted_tags()
        version = self.python.version
        interpreter = f"{self.python.implementation}{version[0]}{version[1]}"
        if self.python.implementation == "cp":
            native = tags.cpython_tags(version, [self.python.abi], platforms)
        else:
            abi = f"pypy{version[0]}{version[1]}_pp73"
            native = tags.generic_tags(interpreter, [abi], platforms)
        return (*native, *tags.compatible_tags(version, interpreter, platforms))

    @cached_property
    def markers(self) -> dict[str, str]:
        """Every environment marker, so that none is filled in from the host."""
        system = {System.MACOS: "Darwin", System.WINDOWS: "Windows"}.get(
            self.platform.system, "Linux"
        )
        version = "{}.{}".format(*self.python.version)
        is_cpython = self.python.implementation == "cp"
        return {
            "implementation_name": "cpython" if is_cpython else "pypy",
            "implementation_version": f"{version}.99",
            "os_name": "nt" if system == "Windows" else "posix",
            "platform_machine": self.platform.processor,
            "platform_python_implementation": "CPython" if is_cpython else "PyPy",
            "platform_release": self._kernel_release(),
            "platform_system": system,
            "platform_version": "",
            # X.Y stands for its latest patch release.
            "python_full_version": f"{version}.99",
            "python_version": version,
            "sys_platform": "win32" if system == "Windows" else system.lower(),
        }

    def _kernel_release(self) -> str:
        if self.platform.system is not System.MACOS:
            return "10" if self.platform.system is System.WINDOWS else "6.1.0"
        major, minor = self.platform.release or (26, 0)
        darwin = minor + 4 if major == 10 else major + 9 if major < 26 else major - 1
        return f"{darwin}.0.0"

    def __str__(self) -> str:
        return f"{self.platform}, Python {self.python}"
