"""Instructions that a processor lacks: those that run at load, and those all over a file."""

import re
from collections.abc import Iterable, Iterator
from functools import partial
from itertools import islice

from symscope.binary.code.at_load import AtLoad
from symscope.binary.code.facts import Baseline, Requirement
from symscope.binary.code.features import FEATURES, NAMES_A_VARIANT
from symscope.binary.code.functions import Code
from symscope.binary.code.paths import tests_processor
from symscope.binary.model import text

_WIDEST = ("AVX-512", "SVE")
_SAMPLED_FUNCTIONS = 256
_SEARCHED_BYTES, _DECODED_BYTES = 8 << 10, 1 << 10  # of each
_MANY_KERNELS = 8
_TRIES = 8  # of the places in each that may hold a newer instruction
# In a file that tests the processor, kernels may be most of the code, but not nearly all.
_NEARLY_ALL, _ENOUGH_FUNCTIONS, _ENOUGH_BINDINGS = 0.96, 20, 5
_DESCRIBES_PROCESSOR = re.compile(rb"/proc/(self/auxv|cpuinfo)")
_ASKS_FOR_PROCESSOR = re.compile(
    rb"(?i)getauxval|sysctl|IsProcessorFeaturePresent|elf_aux_info"
    rb"|cpu_?(id|info|model|feature|flags|caps?\b|supports|has|detect|isa)|ia32cap|armcap"
    rb"|_rtld_global_ro|hardwaresupport|has_?(avx|sse|neon)"
)


def _suspects(
    code: Code, parts: Iterable[range], features: tuple[str, ...], tries: int | None = None
) -> Iterator[tuple[int, str]]:
    """The start of each part that seems to use one of the features, and the first that it does."""
    architecture = code.architecture
    for part, found in code.find(partial(architecture.may_lack, features=features), parts, tries):
        used = (feature for feature in map(architecture.feature_of, found) if feature in features)
        if feature := next(used, None):
            yield part.start, feature


def may_lack_any(code: Code) -> bool:
    return not code.is_small or any(_suspects(code, code.program.code, code.architecture.lacking))


def _in_function(code: Code, start: int) -> dict[int, str]:
    """The feature of each instruction that is lacking. Data among the code is left out."""
    instructions = code.function(start).instructions.values()
    features = ((one.address, code.architecture.feature_of(one)) for one in instructions)
    return {address: feature for address, feature in features if feature}


def _rank(code: Code, feature: str) -> int:
    return list(FEATURES[code.architecture.name]).index(feature)


def needed_at_load(at_load: AtLoad, baseline: Baseline | None) -> Requirement | None:
    """An instruction that is sure to run at load: one of the widest vectors', if there is any."""
    lacking = at_load.code.architecture.lacking
    found = _reached(at_load, lacking)
    widest = tuple(feature for feature in lacking if feature in _WIDEST)
    if found and widest and found.feature not in widest:
        return _reached(at_load, widest) or found
    pervasive = at_load.code.architecture.pervasive_features[0]
    if not found and baseline and baseline.newer >= _ENOUGH_FUNCTIONS and pervasive in lacking:
        # Where every function has the feature, no branch is there to avoid it.
        return _reached(at_load, (pervasive,), is_everywhere=True)
    return found


def _reached(
    at_load: AtLoad, features: tuple[str, ...], is_everywhere: bool = False
) -> Requirement | None:
    code = at_load.code
    sites = (
        (start, {at for at, feature in _in_function(code, start).items() if feature in features})
        for start, _ in _suspects(code, at_load.extents, features)
    )
    if not (found := at_load.route_to(sites, takes_any_branch=lambda _: is_everywhere)):
        return None
    route, site = found
    return Requirement(_in_function(code, route[-1])[site], code.described(site, route))


def whole_file(at_load: AtLoad) -> Baseline | None:
    """Judge from evenly spread functions whether all were compiled for a newer processor."""
    code = at_load.code
    starts = code.program.function_starts or [part.start for part in code.program.code]
    sample = list(starts[:: len(starts) // _SAMPLED_FUNCTIONS + 1])
    parts = {start: code.extent(start)[:_SEARCHED_BYTES] for start in sample}
    suspects = dict(_suspects(code, parts.values(), code.architecture.lacking, _TRIES))
    if not suspects:
        return None
    feature = max(suspects.values(), key=lambda feature: _rank(code, feature))
    if not (dispatches := _may_dispatch(at_load, list(suspects))):
        groups = [(sample, 1, 0.5)]
    elif (feature := code.architecture.pervasive_features[0]) in code.architecture.lacking:
        suspects = {
            start: own
            for start, own in suspects.items()
            if own in code.architecture.pervasive_features
        }
        # The code that talks to Python is never among the kernels that a test chooses from.
        bindings = list(filter(code.calls_python, sample)) if code.program.module_entries else []
        groups = [
            (sample, _ENOUGH_FUNCTIONS, _NEARLY_ALL),
            (bindings, _ENOUGH_BINDINGS, _NEARLY_ALL),
        ]
    else:
        return None
    for group, enough, share in groups:
        newer = [start for start in group if start in suspects]
        if len(newer) < enough:
            continue
        others = (parts[start] for start in group if start not in suspects)
        older = (part for part in others if _has_superseded(code, part, feature))
        older_count = len(list(islice(older, int(len(newer) * (1 - share) / share) + 1)))
        if len(newer) >= share * (len(newer) + older_count):
            # A function with both forms chooses between them, as libgcc's atomics do.
            newer = [start for start in newer if not _has_superseded(code, parts[start], feature)]
            kernels = _WIDEST if dispatches else ()  # these may be behind its test all the same
            return _confirmed(code, newer, older_count, kernels) if len(newer) >= enough else None
    return None


def _are_named_kernels(code: Code, newer: list[int]) -> bool:
    """Many functions that are named after an extension are there for a caller to choose from."""
    if len(newer) < _MANY_KERNELS:
        return False
    names = [text(code.name(start)) for start in newer[:: len(newer) // _MANY_KERNELS]]
    return 2 * len(list(filter(NAMES_A_VARIANT.search, names))) > len(names)


def _may_dispatch(at_load: AtLoad, newer: list[int]) -> bool:
    code = at_load.code
    if code.program.has_indirect_functions() or _are_named_kernels(code, newer):
        return True
    if any(map(_ASKS_FOR_PROCESSOR.search, set(code.program.imports.values()))):
        return True
    if code.is_small and code.program.has_text(_DESCRIBES_PROCESSOR):
        return True
    return tests_processor(code, *at_load.extents, *code.program.code)  # the likeliest first


def _has_superseded(code: Code, part: range, feature: str) -> bool:
    architecture, address = code.architecture, part.start
    while address in part[:_DECODED_BYTES] and (batch := architecture.decode(address)):
        if any(one.address in part and architecture.is_superseded(one, feature) for one in batch):
            return True
        address = batch[-1].address + batch[-1].size
    return False


def _confirmed(
    code: Code, newer: list[int], older_count: int, but: tuple[str, ...]
) -> Baseline | None:
    found = [
        (-_rank(code, feature), start, address, feature)
        for start in newer
        for address, feature in _in_function(code, start).items()
        if feature not in but
    ]
    if not found:
        return None
    _, start, address, feature = min(found)
    count = len({start for _, start, _, _ in found})
    return Baseline(
        Requirement(feature, code.described(address, [start])), count, count + older_count
    )
