"""The build insists on the name of its folder."""

from collections.abc import Iterator

from symscope.commands.port.sources.scene import Scene
from symscope.findings.records import Finding
from symscope.findings.rule import Rule


def check(scene: Scene) -> Iterator[Finding]:
    if scene.checkout_test is None:
        return
    name, test, error = scene.checkout_test
    yield RULE.finding(
        "warning",
        [name],
        f"the source must be in a folder named {name}",
        evidence=[f"{test} tests the folder's name", f"{error.place} fails for any other"],
        why="cibuildwheel mounts the project as /project on Linux, "
        "and an sdist unpacks into a folder that carries its version.",
        fix=[f"check it out as {name}/, and from the folder above run: cibuildwheel {name}"],
        files=[test.location],
    )


RULE = Rule(
    "checkout-directory-name",
    """The build fails unless the source's folder has a certain name.

    cibuildwheel copies the current folder to `/project` in its Linux containers, and an sdist
    unpacks into `name-version`.

    Check the source out into a subfolder of that name, and give it to cibuildwheel as the package.
    """,
    check,
)
