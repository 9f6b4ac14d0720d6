"""The build needs a CMake or a Rust that the build machine may not have."""

from collections.abc import Iterator

from symscope.commands.port.sources.scene import Scene
from symscope.commands.port.sources.stops import old_policy_stop
from symscope.findings.records import Finding
from symscope.findings.rule import Rule

# Debian 12's. A source that is content with this builds with any system's.
_COMMON_RUST = (1, 63)


def check(scene: Scene) -> Iterator[Finding]:
    is_stopped = any(stop.subject == "cmake" for stop in scene.stops.on(scene.machine))
    places = scene.stops.old_policies(scene.machine)
    if places and not is_stopped and not scene.pins_cmake:
        stop = old_policy_stop(places[0])
        [(name, value)] = stop.variables.items()
        yield RULE.finding(
            "warning",
            ["cmake"],
            stop.reason,
            evidence=[f"{place} asks for it" for place in places[:3]],
            why="the build takes the machine's CMake, or else the newest.",
            fix=[stop.fix, f"or build with {name}={value}, as the plan does"],
            files=[place.location for place in places],
        )
    if (rust := scene.stops.cargo and scene.stops.cargo.rust) and rust[0].release > _COMMON_RUST:
        yield RULE.finding(
            "note",
            ["rust"],
            f"the build needs Rust {rust[0]} or later",
            evidence=[f"{rust[1]} asks for it, and its crates may ask for more"],
            why="a system's own Rust is often older.",
            fix=["install Rust with rustup"],
            files=[rust[1].location],
        )


RULE = Rule(
    "build-tool-version",
    """The build needs a CMake or a Rust that the build machine may not have.

    CMake 4 refuses a `cmake_minimum_required` below 3.5. The oldest Rust follows from
    `rust-version`, the edition and the version of PyO3.

    The plan sets `CMAKE_POLICY_VERSION_MINIMUM`, and installs Rust with rustup.
    """,
    check,
)
