import re
from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from symscope.binary.model import NO_MACHINE, Image, Kind
from symscope.binary.names import library_stem
from symscope.findings.records import Finding, Severity
from symscope.findings.rule import Rule
from symscope.findings.wording import count, listing, package
from symscope.inputs.install.distribution import Distribution
from symscope.inputs.install.model import Binary
from symscope.loader.analysis import Analysis
from symscope.loader.model import MissingLibrary
from symscope.platforms.machine import System
from symscope.rules.causes import failures

DOCUMENTATION = """A binary is for another processor or system than its wheel or environment.

That includes a universal file that lacks a slice which the tag claims, a library for iOS in a
macOS wheel, an ELF file with no machine type, and a RISC-V or Arm binary with the wrong float ABI.
Each is an error, whether or not an import reaches it.

It is a warning when a RISC-V binary uses extensions beyond rv64gc, since it may choose them at run
time; when a program for macOS needs Rosetta; and when a wheel tagged `any` holds an extension
module. Files that a package ships on purpose for other machines are passed over: those with a twin
for this one, those whose path names their processor, and programs that Windows emulates.

Build every binary, bundled ones too, for the wheel's platform.
"""

_FLOAT_ABIS = {"riscv64": "double", "arm": "hard"}
_RV64GC = frozenset("i m a f d c g zicsr zifencei zmmul zaamo zalrsc zca zcd zicntr zihpm".split())
_ARCH_WORDS = {
    "x86": r"x86(?![_-]64)|i[3-6]86|ia32|win32|32(-?bits?)?",
    "x86_64": r"x86[_-]64|x64|amd64|win64",
    "arm64": r"arm64|aarch64",
    "arm": r"arm(?!64)\w*",
}
# The programs that Windows runs besides its own.
_EMULATED = {"x86_64": ("x86",), "arm64": ("x86", "x86_64")}


class _Problem(NamedTuple):
    severity: Severity
    key: str
    what: str
    why: str
    fix: str


_WITHOUT_MACHINE = _Problem(
    "error",
    "no-machine",
    "with no machine type in the ELF header",
    "the loader passes over such a file, and says `No such file or directory`. The usual cause is "
    "the strip or objcopy of another architecture.",
    "strip it with the target's own binutils, or not at all",
)
_IN_PURE_WHEEL = _Problem(
    "warning",
    "any",
    "in a wheel tagged `any`",
    "pip installs such a wheel on every platform, and the modules load on only one.",
    "give the wheel a platform tag",
)
_NOT_HOST_CODE = _Problem(
    "error",
    "not-code",
    "that no process can load",
    "it is an object file, debug information, or code for another kind of device.",
    "ship the linked library, built for the wheel's platform",
)


def check(analysis: Analysis) -> Iterator[Finding]:
    install = analysis.install
    groups: dict[tuple[Distribution | None, _Problem], list[Binary]] = defaultdict(list)
    asked_for = {failures.rejected_file(f) for f, _ in failures.faults_of(analysis, MissingLibrary)}
    for binary in dict.fromkeys(install.binaries.values()):
        is_wanted = install.is_subject(binary) and not install.is_test_data(binary)
        is_candidate = binary in asked_for or (is_wanted and not analysis.is_explicit)
        if is_candidate and (problem := _misfit(analysis, binary, binary in asked_for)):
            groups[binary.owner, problem].append(binary)
    for library in analysis.subjects:
        if library.binary and (problem := _wrong_variant(library.image, library.owner)):
            groups[library.owner, problem].append(library.binary)
    for (owner, problem), binaries in groups.items():
        files = [install.layout.display(binary.path) for binary in binaries]
        yield RULE.finding(
            problem.severity,
            [package(owner), install.machine.platform.arch, problem.key],
            f"{package(owner)} has {count(len(files), 'binary', 'binaries')} {problem.what}",
            evidence=[listing(files, 5)],
            why=problem.why,
            fix=[problem.fix],
            files=files,
        )


def _misfit(analysis: Analysis, binary: Binary, is_asked_for: bool) -> _Problem | None:
    install, platform = analysis.install, analysis.install.machine.platform
    images = [image for image in binary.images if image.kind is not Kind.INERT]
    if not binary.images or install.image_of(binary):
        return None
    if not images:
        return _NOT_HOST_CODE if is_asked_for else None
    first = images[0]
    if first.arch == NO_MACHINE:
        return _WITHOUT_MACHINE
    if not is_asked_for and _is_meant_for_others(analysis, binary, first):
        return None
    archs = listing(image.arch for image in images)
    is_our_format = first.format is platform.binary_format
    what = f"for {archs}, not {platform.arch}" if is_our_format else f"in {first.format} format"
    fix = f"rebuild for {platform}, or correct the wheel's tag"
    if platform.system is System.MACOS and first.kind is Kind.EXECUTABLE and first.arch == "x86_64":
        return _Problem(
            "warning", "rosetta", what, "such a program runs only where Rosetta is installed.", fix
        )
    if _is_in_pure_wheel(first, binary.owner) and not is_asked_for:
        return _IN_PURE_WHEEL  # `missing-module` tells whether an import needs it
    return _Problem(
        "error", "machine", what, f"no process on {platform} can load such a file.", fix
    )


def _is_meant_for_others(analysis: Analysis, binary: Binary, image: Image) -> bool:
    install, platform, owner = analysis.install, analysis.install.machine.platform, binary.owner
    fitting = list(filter(install.image_of, install.by_owner.get(owner, []))) if owner else []
    if _neutral_stem(binary) in map(_neutral_stem, fitting):
        return True
    if image.entry_points or binary.path in install.named_paths:
        return False
    is_packaged = owner and (owner.tags or install.is_environment)
    if owner and is_packaged and not owner.claim_on(platform):  # a pure package's data
        return True
    if image.kind is Kind.EXECUTABLE:
        if platform.system is System.WINDOWS and image.arch in _EMULATED.get(platform.arch, ()):
            return True
    elif not image.exports and not image.needs:  # only resources
        return True
    is_other_system = image.format is not platform.binary_format
    path = install.layout.display(binary.path)
    return bool(fitting) and (is_other_system or _names_arch(path, image.arch))


def _names_arch(path: str, arch: str) -> bool:
    words = _ARCH_WORDS.get(arch, re.escape(arch))
    return bool(re.search(rf"(?<![a-z0-9])({words})(?![a-z0-9])", path.lower()))


def _neutral_stem(binary: Binary) -> str:
    """What the builds of one library for several processors have in common."""
    any_arch = "|".join([*_ARCH_WORDS.values(), r"(32|64)(-?bits?)?"])
    return re.sub(rf"^lib|[_-]?({any_arch})", "", library_stem(binary.leaf).lower())


def _wrong_variant(image: Image, owner: Distribution | None) -> _Problem | None:
    if image.os not in (None, "macOS"):
        why = "dyld refuses a file that is built for another Apple platform."
        return _Problem("error", "os", f"for {image.os}", why, "rebuild with the macOS SDK")
    wanted = _FLOAT_ABIS.get(image.arch)
    if wanted and image.float_abi not in (None, wanted):
        flag = "-mabi=lp64d" if image.arch == "riscv64" else "-mfloat-abi=hard"
        why = f"the platform uses the {wanted}-float ABI, and the loader refuses any other."
        what = f"with the {image.float_abi}-float ABI"
        return _Problem("error", "float-abi", what, why, f"rebuild with {flag}")
    if extra := _beyond_rv64gc(image.instruction_set):
        why = "the tag promises only rv64gc. Unless the code checks first, it dies with SIGILL."
        what = f"that may use the RISC-V extensions {listing(extra, 6)}"
        return _Problem("warning", "instruction-set", what, why, "rebuild with -march=rv64gc")
    return _IN_PURE_WHEEL if _is_in_pure_wheel(image, owner) else None


def _is_in_pure_wheel(image: Image, owner: Distribution | None) -> bool:
    return bool(image.entry_points and owner and owner.is_pure)


def _beyond_rv64gc(instruction_set: str | None) -> list[str]:
    """From a string such as `rv64i2p1_m2p0_zba1p0`."""
    parts = (instruction_set or "")[4:].split("_")
    names = [re.sub(r"\d+p\d+$", "", part) for part in parts if part]
    return [name for name in names if name not in _RV64GC]


RULE = Rule("wrong-architecture", DOCUMENTATION, check)
