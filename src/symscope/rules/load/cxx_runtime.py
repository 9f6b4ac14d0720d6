import re
from collections.abc import Iterator
from typing import NamedTuple

from symscope.binary.model import Format, Image
from symscope.findings.records import Finding, Remedy
from symscope.findings.rule import Rule, until_then
from symscope.findings.wording import leaf, listing, package, release
from symscope.inputs.install.model import Binary
from symscope.loader.analysis import Analysis
from symscope.loader.model import Library
from symscope.loader.windows import system32_file
from symscope.rules.causes import code
from symscope.rules.causes.clashes import clashes

DOCUMENTATION = """A binary needs a Visual C++ runtime of at least some version.

Microsoft supports a binary only on a `msvcp140.dll` that is as new as the toolset that built it. A
wheel that bundles none gets the system's, or Anaconda's. A note gives the version that it needs.

One step is known to crash: from toolset 14.40 on, `std::mutex` is set up at compile time, and an
older runtime faults when it is first locked. That is an error when the runtime that would be loaded
is among the inputs, and is older: in the environment, in the wheel, or in the system.

Bundle the runtime with delvewheel, or define `_DISABLE_CONSTEXPR_MUTEX_CONSTRUCTOR`.
"""

_FIRST_WITH_CONSTEXPR_MUTEX = (14, 40)
_RUNTIME = re.compile(r"msvcp140(-[0-9a-f]+)?\.dll", re.IGNORECASE)


class _Use(NamedTuple):
    asker: Library
    runtime: Binary | None  # if it is among the inputs
    version: tuple[int, ...] | None

    @property
    def crashes(self) -> bool:
        is_old = self.version is not None and self.version < _FIRST_WITH_CONSTEXPR_MUTEX
        return is_old and _has_constexpr_mutex(self.asker.image)


def _has_constexpr_mutex(image: Image) -> bool:
    is_new = (image.linker_version or (0, 0)) >= _FIRST_WITH_CONSTEXPR_MUTEX
    used = image.referenced
    return is_new and b"_Mtx_lock" in used and b"_Mtx_init_in_situ" not in used


def check(analysis: Analysis) -> Iterator[Finding]:
    if analysis.install.machine.platform.binary_format is not Format.PE:
        return
    by_owner: dict[str, list[_Use]] = {}
    for use in dict.fromkeys(_uses(analysis)):
        by_owner.setdefault(package(use.asker.owner), []).append(use)
    for owner, uses in by_owner.items():
        if crashing := [use for use in uses if use.crashes]:
            yield _too_old(analysis, owner, crashing)
        elif unbundled := [use.asker for use in uses if not (use.runtime and use.runtime.owner)]:
            yield _needed(analysis, owner, list(dict.fromkeys(unbundled)))


def _uses(analysis: Analysis) -> Iterator[_Use]:
    install = analysis.install
    # Another package's copy that merely came first is `library-name-clash`'s.
    clashing = {(clash.asker.library, clash.got) for clash in clashes(analysis)}
    for loaded, _, _ in analysis.distinctly_bound:
        asker = loaded.library
        for edge in loaded.edges if analysis.is_subject(asker) else ():
            got = edge.target.library
            if _RUNTIME.fullmatch(edge.need.name) and edge.place and (asker, got) not in clashing:
                binary = got.binary or system32_file(install, got.name)
                image = install.image_of(binary) if binary else None
                yield _Use(asker, binary, image.file_version if image else None)


def _too_old(analysis: Analysis, owner: str, uses: list[_Use]) -> Finding:
    uses.sort(key=lambda use: use.asker not in analysis.reached)
    asker, runtime, version = uses[0]
    assert runtime
    files = [analysis.display(use.asker) for use in uses]
    file, found = analysis.install.layout.display(runtime.path), release((version or ())[:2])
    return RULE.finding(
        "error" if asker in analysis.reached else "warning",
        [owner, "too-old"],
        f"{owner} needs the Visual C++ runtime 14.40 or later, and gets {found}",
        evidence=[
            f"{files[0]} was linked by toolset {release(asker.image.linker_version or ())}, "
            f"and gets {file}",
            f"also affected: {listing(map(leaf, files[1:]))}" if files[1:] else "",
        ],
        why="its std::mutex is set up at compile time, and an older runtime crashes with an access "
        "violation when it first locks one.",
        fix=[
            _how_to_build(is_mutex=True),
            None if runtime.owner is asker.owner else _how_to_update(analysis),
        ],
        files=[*files, file],
        symbols=[b"_Mtx_lock"],
        imports=(code.importing(analysis, use.asker) for use in uses),
    )


def _how_to_update(analysis: Analysis) -> Remedy:
    layout = analysis.install.layout
    if layout.tree.is_dir(f"{layout.base_prefix}/conda-meta"):
        return until_then("update the runtime", 'conda install "vc14_runtime>=14.40"')
    return until_then("put the current Visual C++ Redistributable in that copy's place")


def _needed(analysis: Analysis, owner: str, askers: list[Library]) -> Finding:
    newest = max(asker.image.linker_version or (14, 0) for asker in askers)
    locking = [analysis.display(x) for x in askers if _has_constexpr_mutex(x.image)]
    files = [*locking, *map(analysis.display, askers)]
    crash = f"{listing(map(leaf, locking), 1)} will crash on one before 14.40, at a std::mutex"
    return RULE.finding(
        "note",
        [owner],
        f"{owner} needs the Visual C++ runtime {release(newest)} or later, and does not bundle it",
        evidence=[f"msvcp140.dll is needed by {listing(files)}", crash if locking else ""],
        why="it gets the system's copy, or Anaconda's, which may be older or absent.",
        fix=[_how_to_build(bool(locking))],
        files=files,
    )


def _how_to_build(is_mutex: bool) -> str:
    other = ", or compile with /D_DISABLE_CONSTEXPR_MUTEX_CONSTRUCTOR" * is_mutex
    return f"bundle a runtime as new as the compiler, with `delvewheel repair`{other}"


RULE = Rule("cxx-runtime", DOCUMENTATION, check)
