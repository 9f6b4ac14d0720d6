"""The Pythons that a port is considered for."""

from collections.abc import Sequence

from packaging.version import Version

from symscope.commands.port.offers import Offers
from symscope.commands.port.subjects import Subjects
from symscope.errors import DownloadError, InputError
from symscope.index.selection import fits_python
from symscope.platforms.machine import Machine, Platform, Python, parse_python

_USUAL_PYTHONS = (
    *(Python((3, minor)) for minor in range(10, 16)),
    *(Python((3, minor), free_threaded=True) for minor in range(14, 16)),
)


def pythons_named(texts: Sequence[str]) -> list[Python]:
    found = {word: parse_python(word) for text in texts for word in text.replace(",", " ").split()}
    if wrong := [word for word, python in found.items() if not python]:
        raise InputError(f"--python {wrong[0]}: give a version such as 3.13 or 3.14t")
    return sorted(set(filter(None, found.values())))


def machines_for(
    offers: Offers, subjects: Subjects, platform: Platform, asked: list[Python]
) -> list[Machine]:
    """A machine for each Python asked for, else for those that the subjects' releases support."""
    # Windows on Arm has had CPython releases only since 3.11.
    oldest = (3, 11) if str(platform) == "win_arm64" else (3, 0)
    machines = [
        Machine(platform, p) for p in asked or _USUAL_PYTHONS if asked or p.version >= oldest
    ]
    for source in subjects.sources:
        machines = [m for m in machines if fits_python(source.project.requires_python, m)]
        if not machines:
            project = source.project
            raise InputError(
                f"{project.name} requires Python {project.requires_python}: pass --python"
            )
    for wanted in subjects.named:
        offered = {m: {r.version for r in offers.releases(wanted, m)} for m in machines}
        newest = max((Version(v.public) for own in offered.values() for v in own), default=None)
        if newest is None and not asked:
            raise DownloadError(
                offers.index.why_no_wheel(wanted, machines[-1], subjects.constraints)
            )
        if not any(offers.index.versions(wanted.name)) and not wanted.url:
            raise DownloadError(offers.index.why_no_wheel(wanted, machines[-1]))
        machines = [
            m for m in machines if asked or any(v.public == str(newest) for v in offered[m])
        ]
    return machines
