"""The subjects' sources and the walks of all Pythons, put together as a report."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from symscope.commands.port import source_builds
from symscope.commands.port.matrix import Matrix
from symscope.commands.port.offers import Offers
from symscope.commands.port.plan import Build, plan_for
from symscope.commands.port.resolution import Demand, TooManyReleases, installs_from_wheels
from symscope.commands.port.results import PortReport
from symscope.commands.port.sources.obstacles import Obstacles, obstacles
from symscope.commands.port.subjects import Source, Subjects
from symscope.commands.port.walk import PortRequest, SourceProject, Walk
from symscope.findings.merging import merged_findings, merged_unchecked
from symscope.findings.records import Unchecked
from symscope.findings.wording import printable
from symscope.index.provider import MOST_REJECTIONS
from symscope.index.settings import IndexOptions
from symscope.platforms.machine import Machine


class Assessment:
    def __init__(
        self,
        offers: Offers,
        subjects: Subjects,
        machines: list[Machine],
        with_tests: bool,
        for_tests: list[Requirement],
    ) -> None:
        self._offers = offers
        self._machines = machines
        self._obstacles: list[Obstacles] = []
        self._unchecked = [
            _open(name, "it is locked to a repository, a folder or a URL", "port its source too")
            for name in subjects.elsewhere
        ]
        listed = [Demand(file, each) for file, own in subjects.listed.items() for each in own]
        own = [self._own(source) for source in subjects.sources]
        self._request = PortRequest(subjects.named, own, listed, with_tests, for_tests)
        self._walks = [Walk(offers, machine, self._request) for machine in machines]
        # The subjects that come from an index, as far as their sources do too.
        self._fetched = list(self._fetched_subjects())

    def _own(self, source: Source) -> SourceProject:
        project = source.project
        dependencies = project.dependencies
        own = self._published_dependencies(source) if dependencies is None else dependencies
        found = obstacles(source.tree, project, self._machines[-1], own)
        self._obstacles.append(found)
        pins = [Requirement(f"{name}=={version}") for name, version in found.pins.items()]
        to_build = [*project.build_requirements, *map(Requirement, found.build_imports), *pins]
        return SourceProject(
            project.name, source.extras, [*own, *pins], to_build, project.test_requirements
        )

    def _published_dependencies(self, source: Source) -> Sequence[Requirement]:
        name, version = source.project.name, source.project.version
        published = self._offers.releases(Requirement(name), self._machines[-1], free=True)
        with_wheels = [release for release in published if release.wheels]
        if not with_wheels:
            cause = "only its setup.py knows its dependencies, and no wheel is published"
            self._unchecked.append(_open(name, cause, "list them in a file, and give that with -r"))
            return ()
        release = max(with_wheels, key=lambda r: (r.version == version, r.version))
        if release.version != version:
            cause = f"its dependencies are dynamic, so those of release {release.version} were used"
            self._unchecked.append(_open(name, cause, "give any that differ in a file, with -r"))
        return self._offers.requirements(release)

    def _fetched_subjects(self) -> Iterator[SourceProject]:
        nodes = (n for walk in self._walks for n in walk.nodes if "subject" in n.roles)
        for release in {n.name: n.release for n in nodes if n.release and n.is_blocker}.values():
            if unpacked := self._offers.unpacked(release):
                project, needs = unpacked.project, self._offers.requirements(release)
                self._obstacles.append(obstacles(unpacked.tree, project, self._machines[-1], needs))
                yield SourceProject(
                    release.name, frozenset(), needs, project.build_requirements, ()
                )
            elif not release.source:
                cause = "it has no source on the indexes, so what its build needs is not known"
                self._unchecked.append(_open(release.name, cause, "give its source folder"))

    def _is_installable(self, walk: Walk) -> bool:
        running = [node for node in walk.nodes if node.roles & {"subject", "run"}]
        if all(node.status in ("native", "pure") and not node.is_in_conflict for node in running):
            return True
        try:
            roots = [root.requirement for root in walk.roots]
            return installs_from_wheels(self._offers, walk.machine, roots)
        except TooManyReleases:
            cause = "too many older releases would have to be tried, to see if wheels alone suffice"
            self._unchecked.append(
                _open(f"Python {walk.machine.python}", cause, "add lower bounds")
            )
            return False

    def report(self, index: IndexOptions) -> PortReport:
        matrix = Matrix(self._offers, self._walks)
        possible = [w for w in self._walks if not any(node.rules_python_out for node in w.nodes)]
        installable = [str(w.machine.python) for w in self._walks if self._is_installable(w)]
        for name, cause in self._offers.unreadable.items():
            self._unchecked.append(_open(name, cause, "port its source, to see what it needs"))
        for name in sorted({name for walk in self._walks for name in walk.abandoned}):
            cause = f"the search for versions that agree stopped after {MOST_REJECTIONS} releases"
            item = _open(name, cause, "pin the packages that need it")
            self._unchecked.append(replace(item, id=f"port:conflict:{name}"))
        return PortReport(
            platform=str(self._machines[0].platform),
            considered=tuple(str(machine.python) for machine in self._machines),
            pythons=tuple(str(walk.machine.python) for walk in possible),
            installable=tuple(installable),
            blockers=matrix.blockers(),
            build_order=matrix.build_order([own.name for own in self._request.own]),
            packages=matrix.packages(),
            findings=merged_findings(f for found in self._obstacles for f in found.findings),
            unchecked=merged_unchecked(
                [*self._unchecked, *(item for found in self._obstacles for item in found.unchecked)]
            ),
            plan=plan_for(self._build(matrix, possible, index)),
        )

    def _build(self, matrix: Matrix, possible: list[Walk], index: IndexOptions) -> Build:
        walks, request = possible or self._walks, self._request
        subject = next(iter([*request.own, *self._fetched]), None)
        blockers = [node for walk in walks for node in walk.nodes if node.is_blocker]
        to_build = dict.fromkeys(node.name for node in blockers if node.status == "source")
        needs = [need for name in to_build for need in matrix.system_needs(name)]
        if subject:
            needs += source_builds.system_needs(subject.name, subject.build_requirements)
        declared = subject.test_requirements if subject and request.with_tests else ()
        absent = {node.name for node in blockers if node.status == "none"}
        tests = (*declared, *request.more_for_tests)
        return Build(
            machines=[walk.machine for walk in walks],
            is_possible=bool(possible),
            indexes=index,
            system_needs=list(dict.fromkeys(needs)),
            build_requirements=subject.build_requirements if subject else (),
            test_requirements=[r for r in tests if canonicalize_name(r.name) not in absent],
            obstacles=next(iter(self._obstacles), None),
        )


def _open(subject: str, cause: str, fix: str) -> Unchecked:
    name = subject.partition(" ")[0].lower()
    message = printable(f"{subject}: {cause}")
    return Unchecked(id=f"port:{name}", message=message, fix=fix, files=(), libraries=())
