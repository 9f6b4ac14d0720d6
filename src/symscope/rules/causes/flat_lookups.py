"""Names that a macOS link left undefined, and that nothing installed defines."""

from collections import defaultdict
from collections.abc import Iterator

from symscope.binary.model import Lookup
from symscope.binary.names import is_cxx
from symscope.findings.records import Finding
from symscope.findings.rule import Rule
from symscope.findings.wording import count, leaf, listing, package, samples
from symscope.inputs.install.distribution import Distribution
from symscope.loader.analysis import Analysis
from symscope.loader.model import Bindings, Library, Loaded, Source

_STUB_BINDER = b"dyld_stub_binder"


def check(analysis: Analysis, rule: Rule[Analysis]) -> Iterator[Finding]:
    by_owner: dict[Distribution | None, dict[Library, set[bytes]]] = defaultdict(dict)
    for loaded, _, scenario in analysis.distinctly_bound:
        library = loaded.library
        for bindings in (
            loaded.bindings if scenario.is_reached and analysis.is_subject(library) else ()
        ):
            if names := unlinked(loaded, bindings):
                by_owner[library.owner].setdefault(library, set()).update(names)
    for owner, found in by_owner.items():
        first, *others = found
        everything = set().union(*found.values())
        yield rule.finding(
            "warning",
            [package(owner), "flat-namespace"],
            f"{package(owner)} needs {count(len(everything), 'symbol')} that none of its "
            "libraries defines",
            evidence=[
                f"{analysis.display(first)} refers to {samples(first.image, found[first], 3)}",
                f"also affected: {listing(leaf(x.name) for x in others)}" if others else "",
            ],
            why="a library or framework was left out of the link. Unless something else in the "
            "process has loaded it, the import fails with `symbol not found in flat namespace`.",
            fix=["add the missing library or -framework to the link"],
            files=map(analysis.display, found),
            symbols=everything,
        )


def unlinked(asker: Loaded, bindings: Bindings) -> set[bytes]:
    """Of the names that macOS might define, those that the linker searched for in vain.

    Unless it was told to use the flat namespace throughout, it ties each name that a linked library
    has to that library, the system's included. But a framework loads many others, unknown to us.
    """
    if not bindings.supplier or bindings.supplier.source is not Source.SYSTEM:
        return set()
    image = asker.image
    tied = (group.names for group in image.references if group.lookup is Lookup.LIBRARY)
    is_two_level = any(names - {_STUB_BINDER} for names in tied)
    has_framework = any(x.library.name.startswith("/System/") for x in asker.closure())
    if bindings.references.lookup is not Lookup.SCOPE or has_framework or not is_two_level:
        return set()
    return {name for name in bindings.names if not is_cxx(image.plain_name(name))}
