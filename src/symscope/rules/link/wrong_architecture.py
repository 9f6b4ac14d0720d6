from collections import defaultdict
from collections.abc import Iterator

from symscope.findings.records import Finding
from symscope.findings.rule import Rule
from symscope.findings.wording import count, listing
from symscope.rules.link.scene import Scene

DOCUMENTATION = """An input of a link is for another processor or system.

In `link`, it is an error when an object, an archive, a member that is taken or a shared library is
for another machine than the command and most of its objects. A library that `-l` passes over on the
way to a fitting one is no finding.
"""


def check(scene: Scene) -> Iterator[Finding]:
    link, line = scene.link, scene.link.line
    groups = defaultdict(list)
    for source in line.foreign:
        groups[source.machine].append(source.name)
    for unit in link.members:
        if unit.object.arch not in (None, line.arch):
            groups[unit.object.format, unit.object.arch].append(unit.name)
    for (binary_format, arch), files in groups.items():
        theirs, ours = (
            (arch, line.arch) if binary_format is line.format else (binary_format, line.format)
        )
        yield RULE.finding(
            "error",
            [*scene.subject(), str(theirs)],
            f"{scene.title} is for {ours}, but has {count(len(files), 'input')} for {theirs}",
            evidence=[listing(files)],
            why="it was built for another machine, often the host's in a cross build, so the "
            "linker can't use it.",
            fix=["build it with the same toolchain, or point the build at the target's copy"],
            files=files,
        )


RULE = Rule("wrong-architecture", DOCUMENTATION, check)
