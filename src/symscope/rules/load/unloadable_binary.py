import re
import shlex
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from symscope.binary.model import SMALLEST_PAGE, HeaderFault, Image, Kind
from symscope.findings.edits import Edit
from symscope.findings.merging import SEVERITIES
from symscope.findings.records import Finding, Remedy, Severity
from symscope.findings.rule import Rule, until_then
from symscope.findings.wording import count, listing, package
from symscope.inputs.install.distribution import Distribution
from symscope.inputs.install.tree import typed_path
from symscope.loader.analysis import Analysis
from symscope.loader.model import Library
from symscope.platforms.machine import Release, System
from symscope.rules.causes import fix_command

DOCUMENTATION = """The loader refuses the file itself.

- It asks for an executable stack, which `dlopen` refuses from glibc 2.41 on. In an environment with
  an older glibc it is a warning.
- A segment's place in the file is not aligned like its address, as `strip` after `patchelf` can
  leave it. Every glibc needs whole pages; before 2.35, also the alignment that the segment names.
- It is for Apple silicon, and its code signature is missing or no longer matches its pages. macOS
  kills the process. This is an error even if no import reaches the file.
- Its header breaks one of the rules below, which dyld enforces from macOS 15.4 on if the file's SDK
  is recent enough. It is a warning on a real, older macOS, as is a duplicate rpath with an older
  SDK. No dyld has judged these: they are read from the source of dyld-1284 and dyld-1378.

Otherwise it is an error when an import reaches the file, and when none does, a warning for a
plug-in and a note for a program.

| dyld refuses | From SDK |
|---|---|
| An unknown, misshapen or repeated load command | any |
| An install name in a bundle, or none in a dylib | any |
| Segments that overlap, or take more of the file than of memory; no `__TEXT` at the start | any |
| A `__LINKEDIT` that is not `r--` | 10.11 |
| A `__TEXT` that is not `r-x`; segments out of order | 10.15 |
| A section that ends beyond its segment | 11 |
| No `LC_UUID` | 12 |
| A library that is named twice | 15 |
| A duplicate `LC_RPATH`; no library at all, not even libSystem | 15.4 |
| Two segments of one name; data that is not `rw-`; `__DATA_CONST` without `SG_READ_ONLY` | 26 |
"""

_FIRST_GLIBC_TO_REFUSE_STACK = (2, 41)
_FIRST_GLIBC_TO_NEED_ONLY_PAGES = (2, 35)
_GLIBC_VERSION = re.compile(r"GLIBC_(\d+)\.(\d+)")


class _Problem(NamedTuple):
    key: str
    what: str  # follows both "1 binary" and "2 binaries"
    why: str
    fix: str
    edit: Edit | None = None
    command: tuple[str, ...] = ()  # what mends a file in place, given its path


class _Found(NamedTuple):
    problem: _Problem
    severity: Severity
    detail: str = ""
    path: str = ""


_STACK = _Problem(
    "stack",
    "asking for an executable stack",
    "from glibc 2.41 on, the import fails with `cannot enable executable stack`. The usual cause "
    "is an assembly file without a .note.GNU-stack section.",
    "link with -Wl,-z,noexecstack",
    Edit(clear_stack=True),
)
_ALIGNMENT = _Problem(
    "alignment",
    "with a misaligned segment",
    "glibc refuses that with `ELF load command address/offset not properly aligned`, or `not "
    "page-aligned`. The usual causes are strip after patchelf, and patchelf 0.18.0.",
    "strip before the wheel is repaired, and use another release of patchelf",
)
_SIGNATURE = _Problem(
    "signature",
    "with a bad code signature",
    "macOS kills an arm64 process that loads such a file. Usually it was edited after linking.",
    "sign it again after the last edit, with `codesign --force --sign -`",
    Edit(sign=True),
    ("codesign", "--force", "--sign", "-"),
)
_STRICT = "dyld refuses that from macOS 15.4 on, at least in files from a recent SDK."
_RPATH = _Problem(
    "rpath",
    "with a duplicate rpath",
    _STRICT,
    "give each run path once, or drop one with `install_name_tool -delete_rpath`",
    Edit(drop_repeated_rpaths=True),
)
_DYLIB = _Problem("dylib", "naming a library twice", _STRICT, "link to each library once")
_RELINK = "link it again with a current linker, and update any tool that edits it afterwards"
_HEADER = {
    fault: _Problem(fault.value, what, _STRICT, fix)
    for fault, what, fix in (
        (HeaderFault.NO_UUID, "without LC_UUID", "link without -no_uuid"),
        (
            HeaderFault.NO_LIBRARY,
            "linking to no library",
            "link it to libSystem even if it uses none of it, with -Wl,-needed-lSystem",
        ),
        (HeaderFault.COMMANDS, "with invalid load commands", _RELINK),
        (HeaderFault.SEGMENTS, "with misplaced segments", _RELINK),
        (
            HeaderFault.PERMISSIONS,
            "with wrong segment permissions",
            "link it with a current linker, and without -segprot",
        ),
    )
}


def check(analysis: Analysis) -> Iterator[Finding]:
    groups: dict[tuple[Distribution | None, _Problem], dict[str, _Found]] = defaultdict(dict)
    for library in analysis.needed:
        is_program = library.image.kind is Kind.EXECUTABLE
        for found in _problems(analysis, library):
            if library not in analysis.reached and found.problem is not _SIGNATURE:
                found = found._replace(severity="note" if is_program else "warning")
            groups[library.owner, found.problem][analysis.display(library)] = found._replace(
                path=library.name
            )
    return (_finding(analysis, *key, by_file) for key, by_file in groups.items())


def _finding(
    analysis: Analysis, owner: Distribution | None, problem: _Problem, by_file: dict[str, _Found]
) -> Finding:
    files = sorted(by_file, key=lambda file: SEVERITIES.index(by_file[file].severity))
    lines = [": ".join(filter(None, (file, by_file[file].detail))) for file in files]
    severity = by_file[files[0]].severity
    is_curable = problem.edit and severity != "note"
    return RULE.finding(
        severity,
        [package(owner), problem.key],
        f"{package(owner)} has {count(len(files), 'binary', 'binaries')} {problem.what}",
        evidence=[*lines[:3], f"and {listing(files[3:], 0)}" if files[3:] else ""],
        why=problem.why,
        fix=[
            problem.fix,
            _in_place(owner, problem, by_file.values()),
            *(fix_command.advice(analysis, owner) if is_curable else ()),
        ],
        files=files,
        edits=[(file, problem.edit) for file in files if problem.edit],
    )


def _in_place(
    owner: Distribution | None, problem: _Problem, found: Iterable[_Found]
) -> Remedy | None:
    """Only for files that are on disk. A wheel's are mended by `fix`."""
    if not problem.command or (owner and owner.wheel):
        return None
    paths = [typed_path(one.path) for one in found]
    return until_then("mend it in place", shlex.join([*problem.command, *paths]))


def _problems(analysis: Analysis, library: Library) -> Iterable[_Found]:
    system = analysis.install.machine.platform.system
    if system is System.MACOS:
        return _refused_on_macos(analysis, library.image)
    is_dlopened = system is System.GLIBC and library.image.kind is not Kind.EXECUTABLE
    return _refused_by_glibc(analysis, library) if is_dlopened else ()


def _refused_by_glibc(analysis: Analysis, library: Library) -> Iterator[_Found]:
    """A tag claims every glibc from its own on; a real system has just the one."""
    image = library.image
    if image.executable_stack:
        real = _real_glibc(analysis)
        is_refused = real is None or real >= _FIRST_GLIBC_TO_REFUSE_STACK
        yield _Found(_STACK, "error" if is_refused else "warning")
    if image.broken_alignment == SMALLEST_PAGE:
        yield _Found(_ALIGNMENT, "error")
    elif image.broken_alignment:
        oldest = _real_glibc(analysis) or analysis.install.floor_for(library.owner)
        if oldest and oldest < _FIRST_GLIBC_TO_NEED_ONLY_PAGES:
            yield _Found(_ALIGNMENT, "error", "refused before glibc 2.35")


def _refused_on_macos(analysis: Analysis, image: Image) -> Iterator[_Found]:
    """A tag claims every macOS from its own on; a real system has just the one."""
    if image.signature_fault:
        yield _Found(_SIGNATURE, "error", image.signature_fault)
    install = analysis.install
    # A host's tag gives only the major release, so all of macOS 15 counts as strict.
    is_lenient = install.has_real_system and (install.machine.platform.release or (15,)) < (15,)
    for found in _refused_by_dyld(image):
        yield found._replace(severity="warning") if is_lenient else found


def _refused_by_dyld(image: Image) -> Iterator[_Found]:
    sdk = image.sdk or (0, 0)
    if twice := _repeated(image.rpaths):
        yield _Found(_RPATH, "error" if sdk >= (15, 4) else "warning", twice)
    if sdk >= (15, 0) and (twice := _repeated(need.name for need in image.needs)):
        yield _Found(_DYLIB, "error", twice)
    yield from (_Found(_HEADER[fault], "error", detail) for fault, detail in image.header_faults)


def _real_glibc(analysis: Analysis) -> Release | None:
    libcs = (x for x in analysis.coexisting if x.image.name == "libc.so.6" and x.library.binary)
    matches = (_GLIBC_VERSION.match(v) for libc in libcs for v in libc.image.defined_versions)
    return max(((int(match[1]), int(match[2])) for match in matches if match), default=None)


def _repeated(names: Iterable[str]) -> str:
    return listing(name for name, times in Counter(names).items() if times > 1)


RULE = Rule("unloadable-binary", DOCUMENTATION, check)
