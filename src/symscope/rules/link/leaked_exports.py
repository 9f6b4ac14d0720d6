from collections import defaultdict
from collections.abc import Iterator

from symscope.binary.linkable import Linkage
from symscope.binary.model import Format
from symscope.findings.records import Finding
from symscope.findings.rule import Rule
from symscope.findings.wording import count, listing, samples
from symscope.linker.command import Output
from symscope.linker.line import Input
from symscope.linker.link import Link
from symscope.linker.resolvers.table import Unit
from symscope.rules.link.scene import Scene

DOCUMENTATION = """A shared library exports the symbols of archives that it links.

In `link`, it is a note when a shared library exports the strong symbols of archive members, which
on Windows means their `dllexport` ones. An archive that is linked whole is taken to be meant for
export.
"""

_FIXES = {
    Format.ELF: "link with -Wl,--exclude-libs,ALL",
    Format.MACHO: "link those archives with -load_hidden",
    Format.PE: "build those archives without dllexport",
}


def check(scene: Scene) -> Iterator[Finding]:
    link = scene.link
    if link.command.kind is not Output.SHARED or link.command.loads_all or link.format is None:
        return
    leaked: dict[Input, list[bytes]] = defaultdict(list)
    for unit in link.members:
        if not (unit.input.item.whole or unit.input.is_system) and (names := _exports(link, unit)):
            leaked[unit.input] += names
    if leaked:
        names = [name for own in leaked.values() for name in own]
        sizes = (f"{source.name} ({len(own):,})" for source, own in leaked.items())
        yield RULE.finding(
            "note",
            scene.subject(),
            f"{scene.title} exports {count(len(names), 'symbol')} of its archives",
            evidence=[listing(sizes), samples(link.names, names, 3)],
            why="they can capture, or be captured by, another copy of that code in the process.",
            fix=[_FIXES[link.format]],
            files=[link.output, *(source.name for source in leaked)],
            symbols=names,
        )


def _exports(link: Link, unit: Unit) -> list[bytes]:
    if link.format is Format.PE:
        return list(unit.object.directives.exports)
    strong = [name for name, linkage in unit.object.defined.items() if not linkage & Linkage.VAGUE]
    return [n for n in strong if link.is_exported(n) and not link.export_lists.names(n)]


RULE = Rule("leaked-exports", DOCUMENTATION, check)
