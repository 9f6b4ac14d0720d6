"""A dependency that is compiled against may be another release at run time."""

from collections.abc import Iterator

from packaging.version import Version

from symscope.commands.port.sources.scene import LinkedDependency, Scene
from symscope.findings.records import Finding
from symscope.findings.rule import Rule


def check(scene: Scene) -> Iterator[Finding]:
    for name, lender in scene.linked_dependencies.items():
        if not _is_loose(lender):
            continue
        pin, declared, requirement = lender.pin, lender.declared, lender.requirement
        fault = f"allows more than the pinned {pin.version}" if pin else "has no upper bound"
        series = f"{pin.version.major}.{pin.version.minor}" if pin else "X.Y"
        places = [declared, pin.place if pin else None, lender.linked]
        yield RULE.finding(
            "warning",
            [name],
            f"{name} is compiled against, but {requirement} {fault}",
            evidence=[
                f"{declared or 'the metadata'} requires {requirement}",
                f"{pin.place} pins {pin.version}" if pin else "",
                f"{lender.linked} uses its libraries",
            ],
            why=f"the libraries of {name} change between releases, "
            "so the build or the import can fail with a newer one.",
            fix=[
                f"build with {name}=={pin.version if pin else 'X.Y.Z'}, "
                f"and require {name}=={series}.* in the wheel"
            ],
            files=[place.location for place in places if place],
        )


def _is_loose(lender: LinkedDependency) -> bool:
    allowed = lender.requirement.specifier
    if lender.pin is None:
        return not any(one.operator in ("<", "<=", "==", "===", "~=") for one in allowed)
    pinned = lender.pin.version
    later = (f"{pinned.major}.{pinned.minor + 1}", f"{pinned.major + 1}.0")
    return any(allowed.contains(Version(version)) for version in later)


RULE = Rule(
    "loose-build-pin",
    """A dependency that is compiled against has no upper bound, or a range beyond the source's pin.

    torch, pyarrow and TensorFlow keep no stable C++ ABI. An installer takes the newest release
    that the range allows, which may not fit the headers that the project was written or built for.

    Build with the pinned release, and require its series in the wheel.
    """,
    check,
)
