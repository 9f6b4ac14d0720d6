"""How each library was found, or every place that was tried."""

import posixpath
from collections.abc import Callable, Iterator

from symscope.commands.tree.results import Attempt, Dependency, Opening
from symscope.loader.analysis import Analysis
from symscope.loader.model import Edge, Load, Loaded, Purpose, SearchedPath, Via

_KINDS = {
    Purpose.MODULE: "module",
    Purpose.CTYPES: "ctypes",
    Purpose.NATIVE: "dlopen",
    Purpose.PLUG_IN: "plug-in",
    Purpose.PROGRAM: "program",
}


def openings(analysis: Analysis) -> Iterator[Opening]:
    shown = set()
    for load, scenario in analysis.loads.items():
        request, root = load.request, load.root.target.library
        is_imagined = request.purpose is Purpose.PROGRAM and root.binary is None
        # A file is shown again only if it then gets other libraries.
        key = (request.name, *(loaded.library for loaded in load.root.target.closure()))
        if not is_imagined and (analysis.is_explicit or (scenario.is_plain and key not in shown)):
            shown.add(key)
            yield Opening(
                kind=_KINDS[request.purpose],
                module=request.imported,
                is_global=bool(request.mode.is_global),
                order=tuple(analysis.display(loaded.library) for loaded in load.added),
                dependencies=tuple(dependencies_of(analysis, load)),
            )


def dependencies_of(
    analysis: Analysis, load: Load, is_wanted: Callable[[Edge], bool] = bool
) -> Iterator[Dependency]:
    line, display = load.request.line, analysis.install.layout.display
    if is_wanted(load.root):
        asker = f"{display(line.path)}:{line.number}" if line else None
        yield _dependency(analysis, load.root, asker, None, load)
    for loaded in load.added:
        for edge in filter(is_wanted, loaded.edges):
            yield _dependency(analysis, edge, analysis.display(loaded.library), loaded, load)


def _dependency(
    analysis: Analysis, edge: Edge, asker_name: str | None, asker: Loaded | None, load: Load
) -> Dependency:
    library, place = edge.target.library, edge.place
    if place is None:
        outcome, reason = _absence(edge)
    else:
        reason = _via(analysis, place, asker)
        if library.is_promised:
            outcome, reason = "system", "promised by the platform"
        elif edge.need.delayed:
            outcome = "delayed"
        else:
            outcome = (
                "reused" if place.via is Via.LOADED or edge.target not in load.added else "loaded"
            )
    display = analysis.install.layout.display
    return Dependency(
        name=display(edge.need.name),
        from_=asker_name,
        file=analysis.display(library) if place else None,
        outcome=outcome,
        reason=reason,
        tried=tuple(
            Attempt(
                path=display(posixpath.normpath(tried.place.path)),
                via=_via(analysis, tried.place, asker),
                verdict=tried.verdict.value,
            )
            for tried in edge.tried
        ),
    )


def _absence(edge: Edge) -> tuple[str, str]:
    if supplier := edge.target.library.supplier:
        return "unchecked", f"not found; {' or '.join(supplier.names)} may supply it"
    if edge.need.delayed:
        return "delayed", "not found; it is looked for again at its first call"
    if edge.need.optional:
        return "skipped", "not found; it is linked weakly"
    return "missing", "not found"


def _via(analysis: Analysis, place: SearchedPath, asker: Loaded | None) -> str:
    words = f"{place.via} {place.entry}".strip()
    if place.holder and not (asker and place.holder is asker.library):
        return f"{words} of {posixpath.basename(place.holder.name)}"
    return words
