import re
from collections import defaultdict
from collections.abc import Iterator

from symscope.binary.code.facts import Open, Reaction
from symscope.binary.names import library_stem
from symscope.findings.records import Finding
from symscope.findings.rule import Rule
from symscope.findings.wording import count, leaf, listing, package
from symscope.inputs.install.distribution import Distribution
from symscope.loader import native_opens
from symscope.loader.analysis import Analysis
from symscope.loader.model import Library, Loaded, Source
from symscope.loader.process import Process
from symscope.rules.causes import code

DOCUMENTATION = """A binary opens a library when it is first used, and will not find it.

Repair tools bundle what a file links to, but cannot see `dlopen` or `LoadLibrary`. So a wheel may
hold cuDNN's small front library without the parts that do the work. The import succeeds, and the
first use fails on every machine that doesn't happen to have them.

It is a warning when the code then ends the process or raises a Python exception, and when it
complains of a part that is named after the binary itself. A probe, after which the code carries on,
is not reported. Nor is a driver or another package's library, or a name that is put together at
run time. A library that is needed while the import runs is `missing-library`'s.

Bundle the parts under their own names, beside the binary, or depend on a package that has them.
"""

_Missing = list[tuple[Library, Open]]
_WHAT_FOLLOWS = {
    Reaction.COMPLAINS: "prints an error",
    Reaction.THROWS: "throws an exception",
    Reaction.RAISES: "raises an exception",
    Reaction.EXITS: "ends the process",
}


def check(analysis: Analysis) -> Iterator[Finding]:
    groups: dict[tuple[Distribution | None, str], _Missing] = defaultdict(list)
    seen = set()
    for loaded, load, scenario in analysis.each_loaded():
        library = loaded.library
        if library.may_open_libraries and library not in seen and not load.fails:
            seen.add(library)
            opens = native_opens.opens_of(analysis.install, library)
            for opened in opens if analysis.is_subject(library) else ():
                if _is_missing(analysis, scenario.process, loaded, opened):
                    groups[library.owner, library_stem(library.name)].append((library, opened))
    return (_finding(analysis, missing) for missing in groups.values())


def _is_own_part(library: Library, name: str) -> bool:
    stem = library_stem(library.image.name or library.name).lower()
    return bool(re.match(rf"{re.escape(stem)}(?![a-z])", leaf(name).lower()))


def _is_missing(analysis: Analysis, process: Process, caller: Loaded, opened: Open) -> bool:
    is_own = _is_own_part(caller.library, opened.name)
    if opened.is_needed_at_load or opened.reaction < (
        Reaction.COMPLAINS if is_own else Reaction.RAISES
    ):
        return False
    if caller.library not in process.loaded:
        return False
    # Whatever is installed may well be loaded by then, or be made findable.
    copies = analysis.install.binaries_named(opened.name)
    if any(copy.owner is not caller.library.owner for copy in copies):
        return False
    root = process.fork().open(native_opens.request_for(caller, opened)).root
    supplier = root.target.library.supplier
    if root.place or (copies and _is_loaded_elsewhere(analysis, opened.name)):
        return False
    return not supplier or (is_own and supplier.source is not Source.DEPENDENCY)


def _is_loaded_elsewhere(analysis: Analysis, name: str) -> bool:
    return any(leaf(library.name).lower() == leaf(name).lower() for library in analysis.reached)


def _finding(analysis: Analysis, missing: _Missing) -> Finding:
    library, first = max(missing, key=lambda item: item[1].reaction)
    names = list(dict.fromkeys(opened.name for _, opened in missing))
    owner, file = package(library.owner), analysis.display(library)
    parts = count(len(names), "library", "libraries")
    shipped = [copy for name in names for copy in analysis.install.binaries_named(name)]
    return RULE.finding(
        "warning" if library in analysis.reached else "note",
        [owner, library_stem(library.name)],
        f"{owner} has {leaf(file)} without {parts} that it opens"
        if not shipped
        else f"{leaf(file)} of {owner} cannot find {listing(names)}, which it opens",
        evidence=[
            f"{file} opens {first.name} in {code.function_name(first.function)}, "
            f"and {_WHAT_FOLLOWS[first.reaction]} if it cannot",
            f"not found: {listing(names, 8)}",
            *(
                f"{analysis.install.layout.display(copy.path)} is not searched"
                for copy in shipped[:1]
            ),
        ],
        why="repair tools cannot see a library that is opened by name. The import works, and the "
        "first use fails unless the machine happens to have it.",
        fix=[
            f"open it by its full path, or give {leaf(file)} a run path to its folder"
            if shipped
            else f"bundle what it opens under the same names, beside {leaf(file)}; or leave that "
            "out too, and depend on a package that has them all"
        ],
        files=[file],
        libraries=names,
        imports=[code.importing(analysis, library)],
    )


RULE = Rule("missing-part", DOCUMENTATION, check)
