from collections.abc import Iterator

from symscope.findings.records import Finding
from symscope.findings.rule import Rule
from symscope.findings.wording import samples
from symscope.rules.link import reordering, shadows
from symscope.rules.link.scene import Scene

DOCUMENTATION = """A link takes a library partly from an archive, and partly from a shared copy.

In `link`, it is a warning when an archive supplies one part of a library and a shared copy of it
supplies another.
"""


def check(scene: Scene) -> Iterator[Finding]:
    link = scene.link
    for component, shared, archive, imported, linked, shadowed in shadows.splits(link):
        if any(shadows.is_direct(link, name) for name in shadowed):
            continue  # the link fails for the same cause
        holder = link.table.definitions[min(linked)].input
        rows = [(imported, shared.name), (linked, holder.name)]
        width = max(len(name) for _, name in rows)
        yield RULE.finding(
            "warning",
            [*scene.subject(shared), component.name],
            f"{scene.title} takes {component.name} from two copies",
            evidence=[
                f"{len(n):>5,} from {where:<{width}}   {samples(link.names, n)}"
                for n, where in rows
            ],
            why="the linker chooses for each name by itself. What one copy creates, the other "
            "then works on.",
            fix=[
                reordering.move_ahead(scene, archive, shared, shadowed)
                if shadowed
                else f"link either {scene.called(archive.path)} or {scene.called(shared.path)}"
            ],
            files=[archive.name, shared.name, holder.name],
            symbols=imported | linked,
        )


RULE = Rule("split-library", DOCUMENTATION, check)
