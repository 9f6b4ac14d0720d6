"""What in a project's build files stands in the way of a port."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from packaging.requirements import Requirement

from symscope.commands.port.sources.build import Build
from symscope.commands.port.sources.project import Project
from symscope.commands.port.sources.rules import (
    checkout_directory_name,
    development_embed,
    loose_build_pin,
    module_library_linked,
    undeclared_build_import,
    unsupported_processor,
)
from symscope.commands.port.sources.scene import Scene
from symscope.commands.port.sources.tree import SourceTree
from symscope.findings.records import Finding, Unchecked
from symscope.findings.rule import Rule
from symscope.findings.wording import listing, printable
from symscope.platforms.machine import Machine

RULES: tuple[Rule[Scene], ...] = (
    undeclared_build_import.RULE,
    unsupported_processor.RULE,
    development_embed.RULE,
    module_library_linked.RULE,
    checkout_directory_name.RULE,
    loose_build_pin.RULE,
)


@dataclass(frozen=True)
class Obstacles:
    findings: tuple[Finding, ...]
    unchecked: tuple[Unchecked, ...]
    build_imports: tuple[str, ...]  # projects that the build imports and doesn't declare
    compiled_against: tuple[str, ...]  # run-time dependencies whose libraries it links to
    pins: Mapping[str, str]  # of those, the versions that the source itself names
    checkout_name: str | None


def obstacles(
    tree: SourceTree, project: Project, machine: Machine, dependencies: Sequence[Requirement]
) -> Obstacles:
    scene = Scene(tree, project, machine, dependencies)
    return Obstacles(
        findings=tuple(finding for rule in RULES for finding in rule.check(scene)),
        unchecked=tuple(_unchecked(scene.build)),
        build_imports=tuple(scene.undeclared_imports),
        compiled_against=tuple(scene.linked_dependencies),
        pins={
            name: str(one.pin.version) for name, one in scene.linked_dependencies.items() if one.pin
        },
        checkout_name=scene.checkout_test[0] if scene.checkout_test else None,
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
