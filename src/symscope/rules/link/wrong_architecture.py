from collections import Counter, defaultdict
from collections.abc import Iterator

from symscope.findings.records import Finding
from symscope.findings.rule import Rule
from symscope.findings.wording import count, listing
from symscope.linker.command import Linker
from symscope.rules.link import undefined
from symscope.rules.link.scene import Scene

DOCUMENTATION = """An input of a link is for another processor or system.

In `link`, it is an error when an object, an archive, a member that is taken or a shared library is
for another machine than the command and most of its objects. A library that `-l` passes over on the
way to a fitting one is no finding. Apple's linkers ignore a library for another processor, so one
that nothing needs is a warning. They refuse code for another of Apple's systems, such as iOS.
"""


def check(scene: Scene) -> Iterator[Finding]:
    link, line = scene.link, scene.link.line
    groups = defaultdict(list)
    missed = set()
    for source in line.foreign:
        if not link.command.linker.is_apple or undefined.is_missed(link, source):
            missed.add(source.machine)
        groups[source.machine].append(source.name)
    for unit in link.members:
        if unit.object.arch not in (None, line.arch):
            groups[unit.object.format, unit.object.arch].append(unit.name)
            missed.add((unit.object.format, unit.object.arch))
    for (binary_format, arch), files in groups.items():
        theirs, ours = (
            (arch, line.arch) if binary_format is line.format else (binary_format, line.format)
        )
        yield RULE.finding(
            "error" if (binary_format, arch) in missed else "warning",
            [*scene.subject(), str(theirs)],
            f"{scene.title} is for {ours}, but has {count(len(files), 'input')} for {theirs}",
            evidence=[listing(files)],
            why="it was built for another machine, often the host's in a cross build, so the "
            "linker can't use it.",
            fix=["build it with the same toolchain, or point the build at the target's copy"],
            files=files,
        )
    if link.command.linker.is_apple:
        yield from _for_other_systems(scene)


def _for_other_systems(scene: Scene) -> Iterator[Finding]:
    link, command = scene.link, scene.link.command
    objects = {unit.name: unit.object.os for unit in link.table.units}
    ours = (
        command.os or next(iter(Counter(filter(None, objects.values())).most_common()), [None])[0]
    )
    if command.linker is Linker.APPLE:  # it reads an archive's members whether it takes them or not
        taken = {unit.input for unit in link.members}
        objects |= {x.name: a.sample.os for x, a in link.archives if a.sample and x not in taken}
    # One dylib may serve both macOS and Mac Catalyst.
    dylibs = {x.name: dylib.image.os for x, dylib in link.table.shared if ours != "Mac Catalyst"}
    groups = defaultdict(list)
    for name, theirs in (objects | dylibs).items():
        # Before LC_BUILD_VERSION, only the processor told the simulator from iOS.
        is_simulator = (ours, theirs) == ("iOS simulator", "iOS") and link.line.arch != "arm64"
        if ours and theirs not in (None, ours) and not is_simulator:
            groups[theirs].append(name)
    for theirs, files in groups.items():
        is_tolerated = command.is_classic and objects.keys().isdisjoint(files)
        yield RULE.finding(
            "warning" if is_tolerated else "error",
            [*scene.subject(), str(theirs)],
            f"{scene.title} is for {ours}, but has {count(len(files), 'input')} for {theirs}",
            evidence=[listing(files)],
            why="the processor is the same, but each of Apple's systems has its own libraries.",
            fix=[f"build it for {ours}, with that system's SDK"],
            files=files,
        )


RULE = Rule("wrong-architecture", DOCUMENTATION, check)
