"""Something links to a MODULE library, which CMake refuses."""

from collections.abc import Iterator

from symscope.commands.port.sources.cmake.targets import libraries, links_to, shown
from symscope.commands.port.sources.scene import Scene
from symscope.findings.records import Finding
from symscope.findings.rule import Rule


def check(scene: Scene) -> Iterator[Finding]:
    trace = scene.build.cmake
    # A name that is made both ways is made in branches that we couldn't tell apart.
    linkable = libraries(trace, "SHARED") | libraries(trace, "STATIC")
    for name, made in libraries(trace, "MODULE").items():
        links = links_to(trace, name)
        if not links or name in linkable:
            continue
        yield RULE.finding(
            "warning",
            [name],
            f"{name} is a MODULE library, which cannot be linked to",
            evidence=[
                f"{made.place} makes it a MODULE",
                *dict.fromkeys(f"{call.place} links {shown(call.args[0])} to it" for call in links),
            ],
            why="a MODULE is only for loading at run time, so CMake stops when it generates.",
            fix=[
                f"make it with add_library({name} SHARED …) and link it to Python::Module",
                "or move the shared code into a library of its own",
            ],
            files=[call.place.location for call in (made, *links)],
        )


RULE = Rule(
    "module-library-linked",
    """A CMake target links to a `MODULE` library.

    CMake refuses this. It often follows from changing `SHARED` to `MODULE` to cure
    `development-embed`.

    Make the library with `add_library(… SHARED)` and link it to `Python::Module`, or move the code
    that others need into a library of its own.
    """,
    check,
)
