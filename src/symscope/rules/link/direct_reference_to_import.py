from collections import defaultdict
from collections.abc import Iterator

from symscope.binary.model import Format
from symscope.findings.records import Finding
from symscope.findings.rule import Rule
from symscope.findings.wording import count, listing, samples
from symscope.linker.command import Linker, Output
from symscope.linker.line import Input
from symscope.rules.link import reordering, shadows, undefined
from symscope.rules.link.scene import Scene

DOCUMENTATION = """Code that expects a symbol in its own image gets it from a shared library.

The compiler was told that the symbol is local, and reaches it at a fixed distance. No linker can
turn that into an import, so it is an error.

- On macOS the symbol was declared hidden. Usually a dylib has begun to shadow an archive. The
  linker of Xcode 15 and later says `invalid use of ADRP`. The classic one and `ld64.lld` say
  nothing, and the code gets the address of the image's own header. If no input defines the symbol,
  the classic one says `illegal text reloc`.
- On Linux the reference is hidden, and only a shared library defines it.
- On Windows, data from a DLL was not declared `dllimport`.

Put the archive that defines the symbol before the shared library, or correct its declaration.
"""


def check(scene: Scene) -> Iterator[Finding]:
    link = scene.link
    archive_of = {name: pair[0] for pair, names in shadows.shadowed(link).items() for name in names}
    groups: dict[tuple[Input | None, Input | None], set[bytes]] = defaultdict(set)
    if link.command.linker.is_apple:
        looked_up = (
            link.unresolved
            if link.allows_undefined and link.command.kind is not Output.OBJECT
            else {}
        )
        for name in (*link.imported, *looked_up):
            if name in link.external and shadows.is_direct(link, name):
                groups[link.imported.get(name), archive_of.get(name)].add(name)
    is_unknown = undefined.has_unknown_inputs(link)
    for shared, names in undefined.causes(scene).not_importable.items():
        groups[shared, None] |= names
    yield from (
        _finding(scene, *key, names) for key, names in groups.items() if key[0] or not is_unknown
    )


def _finding(
    scene: Scene, shared: Input | None, archive: Input | None, names: set[bytes]
) -> Finding:
    link = scene.link
    users = list(dict.fromkeys(u.name for name in sorted(names) for u in link.external[name]))
    source = shared.path.name if shared else "outside the link"
    what = samples(link.names, names) if len(names) == 1 else count(len(names), "symbol")
    why, fix = _diagnosis(scene, shared)
    if shared and archive:
        why = (
            f"{shared.path.name} comes before {archive.path.name} on the line, and wins. But {why}"
        )
        fix = reordering.move_ahead(scene, archive, shared, shadows.shadowed(link)[archive, shared])
    return RULE.finding(
        "error",
        scene.subject(*filter(None, [shared])),
        f"{scene.title} gets {what} from {source}, out of its code's reach",
        evidence=[
            f"wanted by   {listing(users, 2)}: {samples(link.names, names)}",
            f"supplied by {shared.name}" if shared else "no input defines it",
            f"instead of  {archive.name}" if archive else "",
        ],
        why=why,
        fix=[fix],
        files=[users[0], *(x.name for x in (shared, archive) if x), *users],
        symbols=names,
    )


def _diagnosis(scene: Scene, shared: Input | None) -> tuple[str, str]:
    link = scene.link
    if link.format is Format.PE:
        return (
            "an import library has no stand-in for data, so the link fails with LNK2019.",
            "declare it __declspec(dllimport), with the library's export macro",
        )
    fix = "link the archive that defines it, or declare it with default visibility"
    if link.format is Format.ELF:
        return "the reference is hidden, and no shared library can satisfy such a one.", fix
    message = "`invalid use of ADRP`" if link.line.arch == "arm64" else "a relocation error"
    silent = "links it without a word, to the image's own header"
    classic = silent if shared else "fails with `illegal text reloc`"
    if link.command.linker is Linker.LLD_MACHO:
        outcome = f"ld64.lld {silent}"
    elif link.command.is_classic:
        outcome = f"Apple's classic linker {classic}"
    else:
        outcome = (
            f"Apple's linker fails with {message} since Xcode 15, and the classic one {classic}"
        )
    return f"the code was compiled to find it in the same image: {outcome}.", fix


RULE = Rule("direct-reference-to-import", DOCUMENTATION, check)
