"""The build imports a project that an isolated build lacks."""

from collections.abc import Iterator

from symscope.commands.port.sources.scene import Scene
from symscope.findings.records import Finding
from symscope.findings.rule import Rule

_MOST_PLACES = 3


def check(scene: Scene) -> Iterator[Finding]:
    for project, imports in scene.undeclared_imports.items():
        lender = scene.linked_dependencies.get(project)
        wanted = f"{project}=={lender.pin.version}" if lender and lender.pin else project
        lines = [
            f"{one.place} needs {one.module}" + (f", run by {one.run_by}" if one.run_by else "")
            for one in imports
        ]
        more = len(lines) - _MOST_PLACES
        yield RULE.finding(
            "warning",
            [project],
            f"the build imports {project}, which build-system.requires omits",
            evidence=[*lines[:_MOST_PLACES], f"and {more} more" if more > 0 else ""],
            why="an isolated build has only the declared requirements, so the import fails.",
            fix=[
                f'add "{wanted}" to build-system.requires in pyproject.toml',
                "or install it with the other build requirements, and build without isolation",
            ],
            files=[one.place.location for one in imports],
        )


RULE = Rule(
    "undeclared-build-import",
    """The build imports a project that `build-system.requires` omits.

    pip, build and cibuildwheel build in an environment that holds only the declared requirements.
    The import may be in `setup.py`, or in Python that CMake runs. Imports whose failure is handled
    are not reported.

    Declare the project, or install it first and build with `--no-build-isolation`.
    """,
    check,
)
