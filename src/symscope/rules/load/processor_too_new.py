import re
from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from symscope.binary.code.facts import CodeFacts
from symscope.binary.code.features import FEATURES, NAMES_A_VARIANT
from symscope.binary.model import Format, Kind
from symscope.findings.merging import SEVERITIES
from symscope.findings.records import Finding, Severity
from symscope.findings.rule import Rule, until_then
from symscope.findings.wording import count, leaf, listing, package
from symscope.inputs.install.distribution import Distribution
from symscope.loader.analysis import Analysis
from symscope.loader.model import Library, Request
from symscope.platforms.processors import X86_LEVELS, Processor, first_with
from symscope.rules.causes import code

DOCUMENTATION = """A binary uses instructions that the processor lacks.

It was compiled with `-march=native`, `-mavx2` or the like, and dies with `Illegal instruction`, or
0xC000001D on Windows. `--cpu` names the processor. By default it is the host's for the host's own
environment, and otherwise `x86-64-v2`, `armv8-a`, or `apple-m1` on macOS.

It is an error when such an instruction runs at load with no test of the processor on the way, or
when the file's own notes declare a higher x86-64 level, which glibc then refuses. It is a warning
when loading is harmless but the whole file was compiled that way, so that the first real call
crashes. It is a warning too when the load depends on a condition in Python, when no import reaches
the file, and, for the default processor, when the package ships a check of the processor.

Code that chooses its instructions at run time is not reported. Nor is a file whose name says what
it is for, such as `_core_avx2.so`, or one that has a plainer alternative in its package, unless an
import loads it unconditionally.

Build for the baseline, and put newer code behind a test. `symscope run --cpu LEVEL` confirms a
finding under qemu.
"""

_CHECKS_THE_PROCESSOR = re.compile(r"cpu_?(feature_?)?(guard|check)|check_?cpu")


class _Need(NamedTuple):
    severity: Severity
    feature: str
    library: Library
    facts: CodeFacts
    declared: Processor | None

    @property
    def fails_at_load(self) -> bool:
        return bool(self.facts.at_load or self.declared)


def check(analysis: Analysis) -> Iterator[Finding]:
    if (processor := analysis.install.processor) is None:
        return
    by_owner: dict[Distribution | None, list[_Need]] = defaultdict(list)
    for library, facts in code.subjects(analysis):
        if need := _need(analysis, processor, library, facts):
            by_owner[library.owner].append(need)
    yield from (_finding(analysis, processor, needs) for needs in by_owner.values())


def _need(
    analysis: Analysis, processor: Processor, library: Library, facts: CodeFacts
) -> _Need | None:
    declared = X86_LEVELS[max(facts.declared_level - 1, 0)]
    # The psABI's levels leave out what merely came at the same time.
    marks = {"SSE4.2", "AVX2", "AVX-512"}.intersection(declared.features) - {*processor.features}
    used = (one.feature for one in (facts.at_load, facts.baseline and facts.baseline.newest) if one)
    if not (features := {*marks, *used}):
        return None
    feature = max(features, key=list(FEATURES[processor.arch]).index)
    need = _Need("warning", feature, library, facts, declared if marks else None)
    requests = _requests_for(analysis, library)
    is_sure = any(not request.is_conditional for request in requests)
    if NAMES_A_VARIANT.search(analysis.display(library).partition("/")[2] or leaf(library.name)):
        # Every module is also tried by itself, which says nothing of what its package chooses.
        itself = None if analysis.is_explicit else analysis.modules.get(library.name)
        is_sure = any(not r.is_conditional and r.imported not in (None, itself) for r in requests)
        if not is_sure:
            return None
    if not is_sure and _has_alternative(analysis, library, requests):
        return None
    is_known = processor.is_assumed and _own_check(analysis, library.owner)
    if need.fails_at_load and is_sure and not is_known:
        return need._replace(severity="error")
    is_tool = library.image.kind is Kind.EXECUTABLE and not requests
    return need._replace(severity="note") if is_tool else need


def _requests_for(analysis: Analysis, library: Library) -> list[Request]:
    loads = analysis.each_loaded()
    return [load.request for x, load, s in loads if x.library is library and s.is_reached]


def _has_alternative(analysis: Analysis, library: Library, requests: list[Request]) -> bool:
    """Whether the package has a plainer build of it, or loads one under the same condition."""
    conditions = {request.guard for request in requests}
    for other, facts in code.subjects(analysis):
        if other.owner is library.owner and not (facts.at_load or facts.baseline):
            is_twin = bool(other.exported) and other.strong == library.strong
            theirs = (r.guard for r in _requests_for(analysis, other) if r.is_conditional)
            if is_twin or (conditions and not conditions.isdisjoint(theirs)):
                return True
    return False


def _own_check(analysis: Analysis, owner: Distribution | None) -> str | None:
    layout = analysis.install.layout
    paths = (path for path, its in layout.owners.items() if its is owner and "cpu" in path)
    return next((layout.display(p) for p in paths if _CHECKS_THE_PROCESSOR.search(leaf(p))), None)


def _finding(analysis: Analysis, processor: Processor, needs: list[_Need]) -> Finding:
    order = list(FEATURES[processor.arch])
    needs.sort(
        key=lambda x: (SEVERITIES.index(x.severity), not x.fails_at_load, -order.index(x.feature))
    )
    first, owner = needs[0], needs[0].library.owner
    level = first_with(first.feature)
    files = [analysis.display(need.library) for need in needs]
    return RULE.finding(
        first.severity,
        [package(owner), processor.arch],
        f"{package(owner)} needs {first.feature}{f' ({level})' if level else ''}, "
        f"which {processor} lacks",
        evidence=[
            *_evidence(files[0], first),
            f"also affected: {listing(map(leaf, files[1:]))}" if files[1:] else "",
        ],
        why=_consequence(analysis, first),
        fix=[
            _how_to_build(first.library, processor),
            f"if it is meant only for such processors, check it with --cpu {level}"
            if level and processor.is_assumed
            else None,
            until_then(
                "build it on this machine",
                f"pip install --force-reinstall --no-deps --no-cache-dir --no-binary {owner.name} "
                f"{owner.name}=={owner.version}",
            )
            if processor.is_host and owner and owner.metadata and not owner.conda
            else None,
        ],
        files=files,
        imports=(code.importing(analysis, need.library) for need in needs),
    )


def _evidence(file: str, need: _Need) -> Iterator[str]:
    at_load, baseline = need.facts.at_load, need.facts.baseline
    if need.declared:
        yield f"{file} declares that it needs {need.declared}"
    if at_load:
        yield f"{file} runs {at_load.feature} at load, with no test of the processor on the way:"
        yield f"  {code.described(at_load.instruction)}"
    if baseline:
        subject = "all of it" if need.fails_at_load else f"all of {file}"
        share = f"{baseline.newer} of {count(baseline.telling, 'telling function')} in a sample"
        yield f"{subject} was compiled for a newer processor, by {share}"
        if not at_load or at_load.feature != need.feature:
            yield f"  {baseline.newest.feature}: {code.described(baseline.newest.instruction)}"


def _consequence(analysis: Analysis, need: _Need) -> str:
    module = code.importing(analysis, need.library)
    action = f"`import {module}`" if module else f"loading {leaf(need.library.name)}"
    death = "0xC000001D" if need.library.image.format is Format.PE else "`Illegal instruction`"
    if need.declared:
        return f"from glibc 2.33 on, {action} fails with `CPU ISA level is lower than required`."
    if not need.facts.at_load:
        return f"it loads, and on such a processor its first real work dies with {death}."
    own_check = need.severity != "error" and _own_check(analysis, need.library.owner)
    unless = f", unless {own_check} refuses first" if own_check else ""
    return f"on such a processor, {action} dies with {death}{unless}."


def _how_to_build(library: Library, processor: Processor) -> str:
    if library.image.format is Format.PE and processor.arch == "x86_64":
        flags = "without /arch:AVX, /arch:AVX2 or -march=native"
    else:
        baseline = "-march=x86-64-v2" if processor.arch == "x86_64" else "-march=armv8-a"
        if not (processor.is_host or processor.is_assumed) or processor.name == "apple-m1":
            baseline = f"-m{'arch' if processor.name[:3] in ('x86', 'arm') else 'cpu'}={processor}"
        flags = f"with {baseline}, not -march=native"
    return f"compile it {flags}, and call newer code only after a test of the processor"


RULE = Rule("processor-too-new", DOCUMENTATION, check)
