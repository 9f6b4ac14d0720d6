from collections.abc import Iterator

from symscope.findings.records import Finding
from symscope.findings.rule import Rule
from symscope.findings.wording import count, samples
from symscope.rules.link import reordering, shadows
from symscope.rules.link.scene import Scene

DOCUMENTATION = """A shared library supplies names that an archive on the link line defines too.

The linker takes each name from the first library that has it. When a dependency starts to export a
library that you link statically, your archive is passed over in silence, and the output depends on
the dependency's copy. It is a warning. It is a note beside `direct-reference-to-import`, which is
the same cause when it breaks the link.

Put the archive before the shared library. The new order is simulated before it is advised.
"""


def check(scene: Scene) -> Iterator[Finding]:
    link = scene.link
    split = {(found.archive, found.shared) for found in shadows.splits(link)}
    for (archive, shared), names in shadows.shadowed(link).items():
        is_broken = any(shadows.is_direct(link, name) for name in names)
        if (archive, shared) in split and not is_broken:
            continue
        yield RULE.finding(
            "note" if is_broken else "warning",
            scene.subject(archive, shared),
            f"{shared.path.name} shadows {archive.path.name} in the link of {scene.title}",
            evidence=[
                f"{shared.name} supplies {count(len(names), 'symbol')} of {archive.name}:",
                f"  {samples(link.names, names, 3)}",
            ],
            why="the linker meets the shared library first, so the archive's code is left out.",
            fix=[reordering.move_ahead(scene, archive, shared, names)],
            files=[archive.name, shared.name, link.external[min(names)][0].name],
            symbols=names,
        )


RULE = Rule("shadowed-archive", DOCUMENTATION, check)
