from collections import defaultdict
from collections.abc import Iterator

from symscope.binary.names import is_cxx, library_stem
from symscope.components.catalogue import group
from symscope.components.entries import Component, library_named, name_key
from symscope.findings.records import Finding
from symscope.findings.rule import Rule
from symscope.findings.wording import leaf, listing, package, samples
from symscope.loader.analysis import Analysis
from symscope.loader.model import Library, Outcome

DOCUMENTATION = """A wheel uses a third-party library that another wheel only happens to export.

The lender linked the library in for its own use, and its names are no part of its interface. Any
release may hide, update or drop them. It is a note, one for each pair of packages. It covers the C
libraries of the catalogue.

Link a hidden copy of your own, or pin the lender to one release.
"""

_Borrowed = dict[Component, tuple[Library, Library, set[bytes]]]


def check(analysis: Analysis) -> Iterator[Finding]:
    imported: dict[tuple[Library, Library], set[bytes]] = defaultdict(set)
    for loaded, _, scenario in analysis.distinctly_bound:
        asker = loaded.library
        for bindings in loaded.bindings if scenario.is_plain and analysis.is_subject(asker) else ():
            lender = bindings.target
            is_bound = bindings.outcome is Outcome.BOUND
            if is_bound and lender and lender.owner not in (None, asker.owner):
                imported[asker, lender] |= bindings.names - asker.exported
    by_packages: dict[tuple[str, str], _Borrowed] = defaultdict(dict)
    for (asker, lender), names in imported.items():
        plain_c = [name for name in names if not is_cxx(asker.image.plain_name(name))]
        for component, own in group(asker.image, plain_c).items():
            if _is_incidental(component, lender):
                found = by_packages[package(asker.owner), package(lender.owner)]
                found.setdefault(component, (asker, lender, set()))[2].update(own)
    for (owner, lending), borrowed in by_packages.items():
        rows = sorted(borrowed.items(), key=lambda row: row[0].name)
        yield RULE.finding(
            "note",
            [owner, lending],
            f"{owner} borrows {listing(component.name for component, _ in rows)} from {lending}",
            evidence=[
                f"{component.name} from {leaf(lender.name)}: {samples(asker.image, names)}"
                for component, (asker, lender, names) in rows
            ],
            why=f"{lending} exports these only by the way, so any release may change or hide them.",
            fix=[f"link a hidden copy of your own, or pin {lending} to one release"],
            files=[analysis.display(library) for _, found in rows for library in found[:2]],
            symbols=[name for _, found in rows for name in found[2]],
        )


def _is_incidental(component: Component, lender: Library) -> bool:
    """Whether the lender is neither the library's own file nor its own package."""
    entry = library_named(component.name)
    stem = library_stem(lender.name).lower()
    return entry is not None and not (
        entry.owns_file(lender.name)
        or not entry.spellings.isdisjoint((name_key(stem), name_key(package(lender.owner))))
    )


RULE = Rule("borrowed-library", DOCUMENTATION, check)
