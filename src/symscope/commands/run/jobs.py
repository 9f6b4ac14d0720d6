"""Deciding which processes to run."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from symscope.binary.model import Kind
from symscope.inputs.install.model import Install
from symscope.loader.analysis import Impact
from symscope.loader.scenarios import analyse
from symscope.rules.causes import captures
from symscope.startup.finder import lineage


class Job(NamedTuple):
    imports: tuple[str, ...] = ()
    script: Path | None = None
    library: str | None = None  # a path of the tree, as is `program`
    program: str | None = None


def jobs_for(install: Install, imports: Sequence[str], scripts: Sequence[Path]) -> list[Job]:
    if imports or scripts:
        return [Job(tuple(imports), script) for script in scripts] or [Job(tuple(imports))]
    analysis = analyse(install)
    jobs = []
    for library in analysis.subjects:
        if library.name in install.named_paths and library.name not in analysis.modules:
            is_program = library.image.kind is Kind.EXECUTABLE
            jobs.append(Job(program=library.name) if is_program else Job(library=library.name))
    # Other modules that load a library may need optional Python packages, so they are left out.
    wanted = {
        name
        for path, name in analysis.modules.items()
        if install.is_subject(install.binaries[path])
    }
    for owner, footprint in analysis.footprints.items():
        is_subject = any(map(install.is_subject, install.by_owner.get(owner, ())))
        own = [
            m for m in footprint.imports if m in wanted or ("." not in m and not owner.companion)
        ]
        if is_subject and own:
            jobs.append(Job(tuple(dict.fromkeys(own))))
    tried = {module for job in jobs for name in job.imports for module in lineage(name)}
    for modules in analysis.top_modules.values():
        jobs += (Job((module,)) for module in modules if module not in tried)
    for failure in analysis.failures:
        second = failure.load.request.imported
        if failure.impact is Impact.AFTER_OTHER_PACKAGE and failure.other and second:
            jobs.append(Job((*failure.other.split(", "), second)))
    for cause in captures.causes(analysis):
        if cause.is_between_packages and cause.is_reached:
            order = (cause.first.winner, cause.first.asker)
            jobs.append(Job(tuple(map(analysis.import_that_brings, order))))
    return list(dict.fromkeys(jobs))
