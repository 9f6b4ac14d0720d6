"""Who defines a name, who refers to it, and who wins."""

from collections.abc import Iterator
from fnmatch import fnmatchcase
from functools import cache

from symscope.binary.model import Trait, text
from symscope.binary.names import library_stem
from symscope.binary.patterns import SymbolPattern
from symscope.commands.tree.openings import dependencies_of
from symscope.commands.tree.results import Dependency
from symscope.commands.why.results import Binding, Definition
from symscope.loader.analysis import Analysis, Scenario
from symscope.loader.model import Bindings, Edge, Library, Load, Outcome, Reason

_STRENGTHS = ((Trait.UNIQUE, "unique"), (Trait.WEAK, "weak"), (Trait.PROTECTED, "protected"))


def bindings(analysis: Analysis, pattern: SymbolPattern) -> list[Binding]:
    matching = cache(lambda lib: frozenset(pattern.select(lib.image, lib.image.referenced)))
    found: dict[tuple[str, str, str | None, str], Binding] = {}
    for loaded, load, scenario in analysis.each_loaded():
        wanted = matching(loaded.library)
        for group in loaded.bindings if wanted else ():
            if not (names := wanted & group.names):
                continue
            is_bound = group.outcome is Outcome.BOUND and group.target
            asker = analysis.display(loaded.library)
            target = analysis.display(group.target) if group.target and is_bound else None
            reason = _reason(analysis, group, load)
            for name in map(text, names):
                if (key := (name, asker, target, group.outcome)) not in found:
                    found[key] = Binding(
                        symbol=name,
                        from_=asker,
                        to=target,
                        outcome=group.outcome.value,
                        reason=reason,
                        after=_imported_before(scenario, load),
                    )
    # A load that fails for want of an import says nothing new once another scenario has bound it.
    bound = {(b.symbol, b.from_) for b in found.values() if b.to}
    absent = Reason.LIBRARY_ABSENT.value
    return [
        binding
        for binding in found.values()
        if (binding.symbol, binding.from_) not in bound or not binding.reason.startswith(absent)
    ]


def _reason(analysis: Analysis, group: Bindings, load: Load) -> str:
    request = load.made_global.get(group.target) if group.target else None
    if group.reason is Reason.GLOBAL_SCOPE and request and request.line:
        where = f"{analysis.install.layout.display(request.line.path)}:{request.line.number}"
        return f"{group.reason} (RTLD_GLOBAL at {where})"
    if group.outcome is not Outcome.BOUND and group.target:
        return f"{group.reason} ({analysis.display(group.target)})"
    return group.reason.value


def _imported_before(scenario: Scenario, load: Load) -> tuple[str, ...]:
    if scenario.is_plain or load.request.imported not in scenario.imports:
        return ()
    earlier = scenario.imports[: scenario.imports.index(load.request.imported)]
    return tuple(dict.fromkeys(module.partition(".")[0] for module in earlier))


def definitions(analysis: Analysis, pattern: SymbolPattern) -> Iterator[Definition]:
    installed = map(analysis.world.library_of, analysis.install.binaries.values())
    loaded = (loaded.library for loaded, _, _ in analysis.each_loaded())
    for library in dict.fromkeys([*filter(None, installed), *loaded]):
        image = library.image
        for name in pattern.select(image, image.exports):
            traits = image.exports[name]
            if not traits & Trait.ADDRESS_ONLY:
                yield Definition(
                    symbol=text(name),
                    file=analysis.display(library),
                    strength=next((word for bit, word in _STRENGTHS if traits & bit), "strong"),
                    versions=tuple(v.name for v in image.versions.get(name, ()) if v.name),
                )


def loaders(analysis: Analysis, name: str) -> Iterator[Dependency]:
    """Every request for a library, known by its path, its file name or the start of that."""

    def is_meant(edge: Edge) -> bool:
        return _is_named(analysis, edge.target.library, name.lower())

    for load in analysis.loads:
        yield from dependencies_of(analysis, load, is_meant)


def _is_named(analysis: Analysis, library: Library, name: str) -> bool:
    path = analysis.display(library).lower()
    leaf = path.rpartition("/")[2]
    is_file_pattern = "." in name or "/" in name
    return (
        name in (path, leaf, library_stem(leaf))
        or leaf.startswith(f"{name}.")
        or (is_file_pattern and any(fnmatchcase(spelling, name) for spelling in (path, leaf)))
    )
