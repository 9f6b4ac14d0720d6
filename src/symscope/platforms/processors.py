"""Processors, as `--cpu` names them, and the instruction set extensions that each one has."""

import re
import sys
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

from symscope.binary.code.features import FEATURES
from symscope.errors import InputError
from symscope.platforms.machine import Platform, System, host_platform


@dataclass(frozen=True)
class Processor:
    name: str
    arch: str
    features: tuple[str, ...]
    qemu: str | None = None  # the nearest model that qemu emulates
    is_host: bool = False
    is_assumed: bool = False  # the platform's default, which nobody named

    def __str__(self) -> str:
        return "this machine's processor" if self.is_host else self.name


def _family(arch: str, *rows: tuple[str, str, str | None]) -> list[Processor]:
    """Each row has a name, what it adds to the row before, and a model of qemu's."""
    found: list[Processor] = []
    for name, added, qemu in rows:
        features = (*(found[-1].features if found else ()), *added.split())
        found.append(Processor(name, arch, features, qemu))
    return found


# The levels of the x86-64 psABI. Processors of level 3 also have AES and its contemporaries.
X86_LEVELS = _family(
    "x86_64",
    ("x86-64", "", "qemu64,-pni,-cx16,-lahf-lm"),
    ("x86-64-v2", "SSE3 SSSE3 SSE4.1 SSE4.2 POPCNT CMPXCHG16B", "Nehalem"),
    ("x86-64-v3", "AVX AVX2 FMA F16C BMI1 BMI2 MOVBE AES PCLMUL", "Haswell,check=off"),
    ("x86-64-v4", "AVX-512 ADX", None),
)
_ARM_LEVELS = _family(
    "arm64",
    ("armv8-a", "", "cortex-a53"),
    ("armv8.1-a", "LSE RDM", "cortex-a76"),
    ("armv8.2-a", "", "cortex-a76"),
    ("armv8.3-a", "RCPC PAuth JSCVT", "max,sve=off"),
    ("armv8.4-a", "DotProd RCPC2", "max,sve=off"),
    ("armv8.5-a", "", "max,sve=off"),
    ("armv8.6-a", "I8MM BF16", "max,sve=off"),
)
_ARM_8_2, _ARM_8_5 = _ARM_LEVELS[2].features, _ARM_LEVELS[5].features
_APPLE_M1 = Processor("apple-m1", "arm64", (*_ARM_8_5, "FP16", "SHA3"))
PROCESSORS = {
    processor.name: processor
    for processor in (
        *X86_LEVELS,
        *_ARM_LEVELS,
        Processor("armv9-a", "arm64", (*_ARM_8_5, "FP16", "SVE"), "max"),
        Processor("neoverse-n1", "arm64", (*_ARM_8_2, "RCPC", "DotProd", "FP16"), "neoverse-n1"),
        _APPLE_M1,
    )
}

# For IsProcessorFeaturePresent: PF_AVX2_ and PF_AVX512F_INSTRUCTIONS_AVAILABLE.
_WINDOWS_LEVEL_TESTS = (40, 41)


def parse_processor(text: str) -> Processor:
    """Read a `--cpu` value."""
    name = text.strip().lower().replace("_", "-")
    name = {"x86-64-v1": "x86-64", "armv8.0-a": "armv8-a"}.get(name, name)
    if name not in PROCESSORS:
        raise InputError(f"unknown processor {text!r}: give one of {', '.join(PROCESSORS)}")
    return PROCESSORS[name]


def default_processor(platform: Platform) -> Processor | None:
    """What a wheel for a platform may expect. None where instructions are not read."""
    arm = _APPLE_M1 if platform.system is System.MACOS else _ARM_LEVELS[0]
    found = {"arm64": arm, "x86_64": X86_LEVELS[1]}.get(platform.arch)
    return found and replace(found, is_assumed=True)


@cache
def host_processor() -> Processor | None:
    """The platform's default, where the system doesn't tell."""
    platform = host_platform()
    known = FEATURES.get(platform.arch)
    if sys.platform == "win32" and platform.arch == "x86_64":
        from ctypes import windll

        answers = map(windll.kernel32.IsProcessorFeaturePresent, _WINDOWS_LEVEL_TESTS)
        features = X86_LEVELS[1 + sum(map(bool, answers))].features
        return Processor("host", platform.arch, features, is_host=True)
    with suppress(OSError):
        listed = re.search(r"(?m)^(?:flags|Features)\s*:(.*)", Path("/proc/cpuinfo").read_text())
        if known and listed:
            features = tuple(name for name, flag in known.items() if flag in listed[1].split())
            return Processor("host", platform.arch, features, is_host=True)
    return default_processor(platform)


def lacking(processor: Processor) -> tuple[str, ...]:
    """The features that a processor is without, oldest first."""
    return tuple(name for name in FEATURES[processor.arch] if name not in processor.features)


def first_with(feature: str) -> Processor | None:
    """The lowest level that has a feature. Some belong to no level."""
    return next((p for p in PROCESSORS.values() if feature in p.features), None)
