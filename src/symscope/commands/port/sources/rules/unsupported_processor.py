"""The build stops for this processor, and not for a common one."""

import textwrap
from collections import Counter
from collections.abc import Iterator

from symscope.commands.port.sources.cmake.targets import shown
from symscope.commands.port.sources.scene import Scene
from symscope.findings.records import Finding
from symscope.findings.rule import Rule


def check(scene: Scene) -> Iterator[Finding]:
    """Reading the build again for other processors sees through any derived variable."""
    platform = scene.machine.platform
    pending = {refusal.place: refusal for refusal in scene.build.refusals}
    per_file: Counter[str] = Counter()  # for ids, which must outlast a change of line numbers
    for arch in ("x86_64", "arm64"):
        if not pending or arch == platform.arch:
            continue
        other = scene.build_for(arch)
        reached = {call.place for call in other.cmake.named("message")}
        reached |= {refusal.place for refusal in other.refusals}
        for place in sorted(pending.keys() - reached):
            refusal = pending.pop(place)
            message = textwrap.shorten(shown(refusal.message), 100, placeholder="…")
            per_file[place.path] += 1
            ordinal = per_file[place.path]
            yield RULE.finding(
                "warning",
                [place.path] if ordinal == 1 else [place.path, str(ordinal)],
                f"{place.path} stops the build on {platform.processor}",
                evidence=[
                    f"{refusal.test} has a test that {arch} gets past",
                    f"{place} fails" + (f": {message}" if message else ""),
                ],
                why="the build depends on the processor, and has no branch for this one.",
                fix=[
                    f"add a branch for {platform.processor} with portable code, "
                    "or turn off the part of the build that needs it"
                ],
                files=[place.location],
            )


RULE = Rule(
    "unsupported-processor",
    """A test of the processor has no branch for the target, and ends in a fatal error.

    The error is a `message(FATAL_ERROR)` in CMake, an `error()` in Meson, or a `raise` or `exit`
    in `setup.py`. It is reported if the target reaches it, and x86-64 or Arm64 on the same system
    does not.

    Add a branch that uses portable code, or turn off the option that leads there.
    """,
    check,
)
