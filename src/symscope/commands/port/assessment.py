"""The subjects' sources and the walks of all Pythons, put together as a report."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name
from packaging.version import Version

from symscope.commands.port import source_builds
from symscope.commands.port.matrix import Matrix
from symscope.commands.port.offers import Offers, Release, Unpacked
from symscope.commands.port.own_settings import OwnSettings
from symscope.commands.port.plan import Build, plan_for
from symscope.commands.port.resolution import Demand, TooManyReleases, resolve_from_wheels
from symscope.commands.port.results import PortReport
from symscope.commands.port.sources.obstacles import Obstacles, obstacles
from symscope.commands.port.sources.stops import Stops, old_policy_stop
from symscope.commands.port.subjects import Source, Subjects
from symscope.commands.port.walk import PortRequest, SourceProject, Walk
from symscope.components import system_packages
from symscope.findings.merging import merged_findings, merged_unchecked
from symscope.findings.records import Unchecked
from symscope.findings.wording import listing, printable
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
        self._obstacles: dict[SourceProject, Obstacles] = {}
        self._older: dict[str, tuple[str, ...]] = {}
        self._unchecked = [
            _open(name, "it is locked to a repository, a folder or a URL", "port its source too")
            for name in subjects.elsewhere
        ]
        listed = [Demand(file, each) for file, own in subjects.listed.items() for each in own]
        own = [self._own(source) for source in subjects.sources]
        self._fetched: dict[tuple[str, Version], SourceProject | None] = {}
        self._request = PortRequest(
            subjects.named, own, listed, with_tests, for_tests, self._source_of
        )
        offers.progress.step(
            f"Resolving for Python {listing((str(m.python) for m in machines), 9)}"
        )
        self._walks = [Walk(offers, machine, self._request) for machine in machines]

    def _own(self, source: Source) -> SourceProject:
        tree, project = source.tree, source.project
        declared = project.dependencies
        needs = self._published_dependencies(source) if declared is None else declared
        unpacked = Unpacked(tree, project, Stops(tree, project))
        return self._read(unpacked, source.extras, needs, self._machines)

    def _source_of(self, release: Release) -> SourceProject | None:
        key = release.name, release.version
        if key not in self._fetched:
            unpacked, needs = self._offers.unpacked(release), self._offers.requirements(release)
            pin = Requirement(f"{release.name}=={release.version}")
            # Its source is judged only for the Pythons on which it has no wheel.
            offered = {m: self._offers.releases(pin, m, free=True) for m in self._machines}
            machines = [m for m, own in offered.items() if own and not own[0].wheel]
            self._fetched[key] = unpacked and self._read(unpacked, frozenset(), needs, machines)
        return self._fetched[key]

    def _read(
        self,
        unpacked: Unpacked,
        extras: frozenset[str],
        needs: Sequence[Requirement],
        machines: Sequence[Machine],
    ) -> SourceProject:
        """`machines` are those on which it is built."""
        tree, project, stops = unpacked
        found = obstacles(tree, project, machines, needs, stops) if machines else None
        pins = [Requirement(f"{name}=={pin}") for name, pin in found.pins.items()] if found else []
        imports = map(Requirement, found.build_imports if found else ())
        to_build = [*project.build_requirements, *imports, *pins]
        source = SourceProject(
            project.name, extras, needs, to_build, project.test_requirements, pins, unpacked
        )
        self._obstacles |= {source: found} if found else {}
        return source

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

    def _subjects_left_open(self) -> Iterator[Unchecked]:
        nodes = [node for walk in self._walks for node in walk.nodes]
        for name in sorted(
            {n.name for n in nodes if "subject" in n.roles and n.release and n.status == "none"}
        ):
            cause = "it has no source on the indexes, so what its build needs is not known"
            yield _open(name, cause, "give its source folder")
        sources = [*self._request.own, *filter(None, self._fetched.values())]
        has_tests = any("test" in n.roles for n in nodes) or any(
            s.test_requirements for s in sources
        )
        if self._request.with_tests and self._request.subjects and not has_tests:
            cause = "no test dependencies were found in its extras, groups or requirements files"
            item = _open(self._request.subjects[0], cause, "name them with --test-requires")
            yield replace(item, id=f"port:no-tests:{self._request.subjects[0]}")

    def _is_installable(self, walk: Walk) -> bool:
        running = [node for node in walk.nodes if node.roles & {"subject", "run"}]
        if all(node.status in ("native", "pure") and not node.is_in_conflict for node in running):
            return True
        try:
            roots = [root.requirement for root in walk.roots]
            releases = resolve_from_wheels(self._offers, walk.machine, roots)
        except TooManyReleases:
            cause = "too many older releases would have to be tried, to see if wheels alone suffice"
            self._unchecked.append(
                _open(f"Python {walk.machine.python}", cause, "add lower bounds")
            )
            return False
        chosen = {node.name: node.release for node in running}
        older = sorted(
            f"{r.name}=={r.version}" for r in releases or () if chosen.get(r.name, r) != r
        )
        self._older |= {str(walk.machine.python): tuple(older)} if older else {}
        return releases is not None

    def report(self, index: IndexOptions, are_pythons_named: bool) -> PortReport:
        matrix = Matrix(self._offers, self._walks)
        possible = [walk for walk in self._walks if walk.is_possible_with_the_plan]
        self._unchecked += self._subjects_left_open()
        found = self._obstacles.values()
        build = self._build(matrix, possible, index, are_pythons_named)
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
            pythons=tuple(str(walk.machine.python) for walk in possible if not walk.stops),
            installable=tuple(installable),
            blockers=matrix.blockers(),
            build_order=matrix.build_order([own.name for own in self._request.own]),
            packages=matrix.packages(),
            findings=merged_findings(finding for one in found for finding in one.findings),
            unchecked=merged_unchecked(
                [*self._unchecked, *(item for one in found for item in one.unchecked)]
            ),
            plan=plan_for(build),
            with_plan=tuple(str(walk.machine.python) for walk in possible),
            older_releases=self._older,
            system_packages=self._system_packages(),
        )

    def _subjects_needs(self) -> list[str]:
        built = (source.unpacked.project for source in self._obstacles)
        needs = (source_builds.system_needs(p.name, p.build_requirements) for p in built)
        return list(dict.fromkeys(need for own in needs for need in own))

    def _system_packages(self) -> dict[str, tuple[str, ...]]:
        needs = self._subjects_needs() if self._machines[0].platform.is_linux else []
        managers = system_packages.MANAGERS if needs else ()
        return {manager: tuple(system_packages.packages_of(needs, manager)) for manager in managers}

    def _build(
        self, matrix: Matrix, possible: list[Walk], index: IndexOptions, are_pythons_named: bool
    ) -> Build:
        walks, request = possible or self._walks, self._request
        subject = next(iter([*self._obstacles, *filter(None, self._fetched.values())]), None)
        found = self._obstacles.get(subject) if subject else None
        if found and found.needs_the_gil and not are_pythons_named:
            walks = [walk for walk in walks if not walk.machine.python.free_threaded] or walks
        blockers = [node for walk in walks for node in walk.nodes if node.is_blocker]
        to_build = {n.name: n.release for n in blockers if n.release and n.status == "source"}
        needs = [need for name in to_build for need in matrix.system_needs(name)]
        sources = [*map(self._offers.unpacked, to_build.values())]
        sources += [subject.unpacked] if subject else []
        declared = subject.test_requirements if subject and request.with_tests else ()
        absent = {node.name for node in blockers if node.status == "none"}
        tests = (*declared, *request.more_for_tests)
        stops = [stop for walk in walks for stop in walk.stops]
        for source in filter(None, sources):
            stops += map(old_policy_stop, source.stops.old_policies(walks[-1].machine)[:1])
        return Build(
            machines=[walk.machine for walk in walks],
            is_possible=bool(possible),
            indexes=index,
            system_needs=list(dict.fromkeys([*needs, *self._subjects_needs()])),
            build_requirements=subject.unpacked.project.build_requirements if subject else (),
            test_requirements=[r for r in tests if canonicalize_name(r.name) not in absent],
            obstacles=found,
            stops=stops,
            own=OwnSettings(subject.unpacked.tree if subject else None),
        )


def _open(subject: str, cause: str, fix: str) -> Unchecked:
    name = subject.partition(" ")[0].lower()
    message = printable(f"{subject}: {cause}")
    return Unchecked(id=f"port:{name}", message=message, fix=fix, files=(), libraries=())
