import os
from collections.abc import Iterator
from contextlib import suppress

from symscope.binary.linkable import Linkage
from symscope.binary.model import Format
from symscope.findings.records import Finding
from symscope.findings.rule import Rule
from symscope.findings.wording import count, listing, samples
from symscope.linker.build_tree import Definer
from symscope.linker.command import Output
from symscope.linker.files import StaticLibrary
from symscope.linker.line import Input
from symscope.linker.resolvers.table import shared_references
from symscope.rules.link import macros, undefined
from symscope.rules.link.scene import Scene

DOCUMENTATION = """A library defines a symbol that another binary needs, but does not export it.

Its declaration lacks `dllexport` or has hidden visibility, often because it carries another
library's export macro; or an export list leaves it out. symscope looks through the build tree, or
the current folder, for the object that defines it. Where the sources are at hand, it names the
macro on the declaration and the one that the library's exported symbols use.

It is an error. Where the linker allows undefined symbols, the link works and the load fails.
"""


def check(scene: Scene) -> Iterator[Finding]:
    for library, definers in undefined.causes(scene).not_exported.items():
        yield _finding(scene, library, definers)
    yield from _hidden_from_libraries(scene)


def _finding(scene: Scene, library: Input | None, definers: dict[bytes, Definer]) -> Finding:
    link = scene.link
    names = {undefined.bare(name): definer for name, definer in definers.items()}
    first = min(names, key=lambda name: (len(name), name))
    users = [unit.name for name in definers for unit in link.unresolved[name]] or [link.output]
    holder = _library_name(scene, library) if library else "its DLL"
    what = samples(link.names, names) if len(names) == 1 else count(len(names), "symbol")
    cause, fix = _cause(scene, library, first, names[first])
    hint, macro_fix = _macro_hint(scene, library, first)
    return RULE.finding(
        "error",
        scene.subject(*filter(None, [library])),
        f"{holder} does not export {what}",
        evidence=[
            f"imported by {listing(users, 2)}"
            + f": {samples(link.names, names)}" * (len(names) > 1),
            f"defined in  {listing((definer.name for definer in names.values()), 2)}",
            hint,
        ],
        why=cause + " The link works, and the load fails." * link.allows_undefined,
        fix=[macro_fix or fix],
        files=[
            users[0],
            *(d.name for d in names.values()),
            *([library.name] if library else []),
            *users,
        ],
        symbols=names,
    )


def _library_name(scene: Scene, library: Input) -> str:
    content = library.content
    members = content.objects() if isinstance(content, StaticLibrary) else ()
    return next((member.dll for member in members if member.dll), library.path.name)


def _cause(scene: Scene, library: Input | None, name: bytes, definer: Definer) -> tuple[str, str]:
    fix = "look at the export macro on its declaration: it must be this library's own"
    if scene.link.format is Format.PE:
        if name not in definer.object.directives.exports:
            return "it was compiled without dllexport, and no .def file lists it.", fix
        return (
            "the DLL's link did not take that object.",
            "link the object into the DLL, or rebuild it",
        )
    if definer.object.defined.get(name, 0) & Linkage.HIDDEN:
        return "it was compiled with hidden visibility.", fix
    maker = scene.tree.maker_of(library.path) if library else None
    if lists := maker and [*maker.version_scripts, *maker.export_lists, *maker.unexport_lists]:
        return f"{listing(lists)} leaves it out.", f"add it to {lists[0]}"
    return (
        "the library's link hides it, or did not take that object.",
        "add it to the library's export list, or link its archive whole and unhidden",
    )


def _macro_hint(scene: Scene, library: Input | None, name: bytes) -> tuple[str, str]:
    plain, sources = scene.link.names.plain_name, scene.tree.sources
    declared = macros.declarations([plain(name)], sources).get(plain(name))
    if declared is None:
        return "", ""
    exports = {plain(undefined.bare(n)) for n in undefined.names_in(library)} if library else ()
    usual = macros.usual_macro(exports, sources)
    where = f"{declared.path}:{declared.line}"
    with suppress(ValueError):  # no relative path leads to another of Windows's drives
        where = f"{os.path.relpath(declared.path, scene.tree.source_folder)}:{declared.line}"
    hint = f"declared at {where} with {declared.macro or 'no export macro'}"
    if usual is None or usual == declared.macro:
        return hint, ""
    change = f"replace {declared.macro} with {usual}" if declared.macro else f"add {usual}"
    return f"{hint}; the library's exports use {usual}", f"{change} at {where}"


def _hidden_from_libraries(scene: Scene) -> Iterator[Finding]:
    """A shared library on the line needs a name that only this program has, and hides."""
    link, table = scene.link, scene.link.table
    for source, library in table.shared if link.command.kind is Output.PROGRAM else ():
        defined = [name for name in shared_references(library) if name in table.definitions]
        names = [
            name for name in defined if not link.is_exported(name) and not table.exporter(name)
        ]
        if names:
            holders = [table.definitions[name].name for name in names]
            yield RULE.finding(
                "error",
                [*scene.subject(source), "hidden"],
                f"{scene.title} hides {samples(link.names, names)}, which {source.path.name} needs",
                evidence=[f"defined in {listing(holders, 2)}"],
                why="a hidden symbol can't satisfy a shared library's reference.",
                fix=[f"link it into {scene.called(source.path)}, or give it default visibility"],
                files=[source.name, *holders],
                symbols=names,
            )


RULE = Rule("not-exported", DOCUMENTATION, check)
