"""What in a project's build files stands in the way of a port."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from packaging.requirements import Requirement

from symscope.commands.port.sources.build import Build
from symscope.commands.port.sources.project import Project
from symscope.commands.port.sources.rules import (
    build_tool_version,
    checkout_directory_name,
    development_embed,
    loose_build_pin,
    module_library_linked,
    needs_the_gil,
    source_too_old,
    undeclared_build_import,
    unsupported_processor,
)
from symscope.commands.port.sources.scene import Scene
from symscope.commands.port.sources.stops import Stops
from symscope.commands.port.sources.tree import SourceTree
from symscope.findings.records import Finding, Unchecked
from symscope.findings.rule import Rule
from symscope.findings.wording import listing, printable
from symscope.platforms.machine import Machine

RULES: tuple[Rule[Scene], ...] = (
    source_too_old.RULE,
    undeclared_build_import.RULE,
    unsupported_processor.RULE,
    development_embed.RULE,
    module_library_linked.RULE,
    checkout_directory_name.RULE,
    loose_build_pin.RULE,
    build_tool_version.RULE,
    needs_the_gil.RULE,
)


@dataclass(frozen=True)
class Obstacles:
    findings: tuple[Finding, ...]
    unchecked: tuple[Unchecked, ...]
    build_imports: tuple[str, ...]  # projects that the build imports and doesn't declare
    compiled_against: tuple[str, ...]  # run-time dependencies whose libraries it links to
    pins: Mapping[str, str]  # of those, the versions that the source itself names
    checkout_name: str | None
    needs_the_gil: bool


def obstacles(
    tree: SourceTree,
    project: Project,
    machines: Sequence[Machine],
    dependencies: Sequence[Requirement],
    stops: Stops,
) -> Obstacles:
    scene = Scene(tree, project, machines[-1], dependencies, stops, machines)
    return Obstacles(
        findings=tuple(finding for rule in RULES for finding in rule.check(scene)),
        unchecked=(*_unchecked(scene.build), *_untried(scene)),
        build_imports=tuple(scene.undeclared_imports),
        compiled_against=tuple(scene.linked_dependencies),
        pins={
            name: str(one.pin.version) for name, one in scene.linked_dependencies.items() if one.pin
        },
        checkout_name=scene.checkout_test[0] if scene.checkout_test else None,
        needs_the_gil=bool(needs_the_gil.modules_needing_it(scene)),
    )


def _untried(scene: Scene) -> Iterator[Unchecked]:
    """Only a compiler can tell whether hand-written C suits a Python that came out after it."""
    named = (re.search(r"Python :: 3[.](\d{1,2})$", one) for one in scene.project.classifiers)
    newest = max((int(match[1]) for match in named if match), default=None)
    # PyO3 knows its limits, but only since 0.20.3.
    is_judged = scene.stops.cargo and scene.stops.cargo.pyo3_limits
    files = [path for path in scene.stops.entries if not (path.endswith(".rs") and is_judged)]
    later = [m for m in scene.machines if newest and m.python.version > (3, newest)]
    if files and (untried := [str(m.python) for m in later if not scene.stops.on(m)]):
        yield Unchecked(
            id=f"untried-python:{scene.project.name}",
            message=printable(
                f"{scene.project.name} names no Python after 3.{newest}, and its code may need "
                f"changes for {listing(untried, 9)} that only a compiler finds"
            ),
            fix="build it for that Python on any platform",
            files=tuple(files),
            libraries=(),
        )


def _unchecked(build: Build) -> Iterator[Unchecked]:
    for path, cause in build.unread.items():
        yield Unchecked(
            id=f"unread-build-file:{path}",
            message=printable(f"{path} was not read to its end: {cause}"),
            fix="look through it for obstacles yourself",
            files=(path,),
            libraries=(),
        )
    if absent := build.cmake.absent:
        yield Unchecked(
            id="absent-build-files",
            message=printable(f"the build may use files that the source lacks: {listing(absent)}"),
            fix="if they are in submodules: git submodule update --init --recursive",
            files=tuple(absent),
            libraries=(),
        )
