"""The public `port` function."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name
from packaging.version import Version

from symscope.errors import DownloadError, InputError
from symscope.index.client import Index
from symscope.index.progress import Progress, listener
from symscope.index.selection import fits_python
from symscope.index.settings import IndexOptions
from symscope.inputs.keywords import Targets, strings
from symscope.platforms.machine import Machine, Platform, Python, parse_platform, parse_python
from symscope.porting import source_builds
from symscope.porting.matrix import Matrix
from symscope.porting.offers import Offers
from symscope.porting.plan import Build, plan_for
from symscope.porting.resolution import Demand, Undecided, installs_from_wheels
from symscope.porting.results import PortReport
from symscope.porting.subjects import Source, Subjects, parse_requirement, subjects_of
from symscope.porting.walk import Own, Walk, Wishes
from symscope.results import Unchecked
from symscope.rules.merging import merged_findings, merged_unchecked
from symscope.rules.wording import printable
from symscope.sources.obstacles import Obstacles, obstacles

_USUAL_PYTHONS = tuple(Python((3, minor)) for minor in range(10, 16))


def port(
    targets: Targets = (),
    *,
    platform: str,
    python: str | Iterable[str] = (),
    test: bool = False,
    test_requires: str | Iterable[str] = (),
    requirements: Targets = (),
    index_url: str | None = None,
    extra_index_urls: str | Iterable[str] = (),
    find_links: Targets = (),
    no_index: bool = False,
) -> PortReport:
    """Every obstacle to building and installing the targets on a platform. Nothing is run."""
    target, *others = parse_platform(platform)
    if others:
        raise InputError(f"{platform} is two platforms: port to arm64 and to x86_64 in turn")
    asked = _pythons(strings(python))
    subjects = subjects_of(strings(targets), strings(requirements))
    given = IndexOptions(index_url, strings(extra_index_urls), strings(find_links), no_index)
    options = subjects.index.merged(given)
    for_tests = [parse_requirement(text) for text in strings(test_requires)]
    with (
        Index(options, listener.get(Progress())) as index,
        closing(Offers(index, subjects.constraints, subjects.locked)) as offers,
    ):
        index.prefetch(wanted.name for wanted in subjects.named if not wanted.url)
        machines = _machines(offers, subjects, target, asked)
        return _Port(offers, subjects, machines, test, for_tests).report(options)


def _pythons(texts: Sequence[str]) -> list[Python]:
    found = {word: parse_python(word) for text in texts for word in text.replace(",", " ").split()}
    if wrong := [word for word, python in found.items() if not python]:
        raise InputError(f"--python {wrong[0]}: give a version such as 3.13 or 3.14t")
    return sorted(set(filter(None, found.values())))


def _machines(
    offers: Offers, subjects: Subjects, platform: Platform, asked: list[Python]
) -> list[Machine]:
    """By default, the Pythons that the subjects' newest releases support."""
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


class _Port:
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
            _open(name, "it is locked to a repository or a folder", "port its source too")
            for name in subjects.elsewhere
        ]
        listed = [Demand(file, each) for file, own in subjects.listed.items() for each in own]
        own = [self._own(source) for source in subjects.sources]
        self._wishes = Wishes(subjects.named, own, listed, with_tests, for_tests)
        self._walks = [Walk(offers, machine, self._wishes) for machine in machines]
        # The subjects that come from an index, as far as their sources do too.
        self._fetched = list(self._fetched_subjects())

    def _own(self, source: Source) -> Own:
        project = source.project
        dependencies = project.dependencies
        own = self._published_dependencies(source) if dependencies is None else dependencies
        found = obstacles(source.tree, project, self._machines[-1], own)
        self._obstacles.append(found)
        pins = [Requirement(f"{name}=={version}") for name, version in found.pins.items()]
        to_build = [*project.build_requirements, *map(Requirement, found.build_imports), *pins]
        return Own(project.name, source.extras, [*own, *pins], to_build, project.test_requirements)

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

    def _fetched_subjects(self) -> Iterator[Own]:
        nodes = (n for walk in self._walks for n in walk.nodes if "subject" in n.roles)
        for release in {n.name: n.release for n in nodes if n.release and n.is_blocker}.values():
            if unpacked := self._offers.unpacked(release):
                project, needs = unpacked.project, self._offers.requirements(release)
                self._obstacles.append(obstacles(unpacked.tree, project, self._machines[-1], needs))
                yield Own(release.name, frozenset(), needs, project.build_requirements, ())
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
        except Undecided:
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
        return PortReport(
            platform=str(self._machines[0].platform),
            considered=tuple(str(machine.python) for machine in self._machines),
            pythons=tuple(str(walk.machine.python) for walk in possible),
            installable=tuple(installable),
            blockers=matrix.blockers(),
            build_order=matrix.build_order([own.name for own in self._wishes.own]),
            packages=matrix.packages(),
            findings=merged_findings(f for found in self._obstacles for f in found.findings),
            unchecked=merged_unchecked(
                [*self._unchecked, *(item for found in self._obstacles for item in found.unchecked)]
            ),
            plan=plan_for(self._build(matrix, possible, index)),
        )

    def _build(self, matrix: Matrix, possible: list[Walk], index: IndexOptions) -> Build:
        walks = possible or self._walks
        subject = next(iter([*self._wishes.own, *self._fetched]), None)
        found = next(iter(self._obstacles), None)
        blockers = [node for walk in walks for node in walk.nodes if node.is_blocker]
        needs = [
            n
            for node in blockers
            if node.status == "source"
            for n in matrix.system_needs(node.name)
        ]
        absent = {node.name for node in blockers if node.status == "none"}
        tests = [*(subject.test_requirements if subject else ()), *self._wishes.more_for_tests]
        build = Build(
            machines=[walk.machine for walk in walks],
            is_possible=bool(possible),
            indexes=index,
            system_needs=list(dict.fromkeys(needs)),
            build_requirements=(),
            test_requirements=[r for r in tests if canonicalize_name(r.name) not in absent]
            if self._wishes.with_tests or self._wishes.more_for_tests
            else (),
            obstacles=found,
            lenders=found.compiled_against if found else (),
        )
        if not subject:
            return build
        own_needs = source_builds.system_needs(subject.name, subject.build_requirements)
        return build._replace(
            system_needs=list(dict.fromkeys([*needs, *own_needs])),
            build_requirements=subject.build_requirements,
        )


def _open(subject: str, cause: str, fix: str) -> Unchecked:
    name = subject.partition(" ")[0].lower()
    message = printable(f"{subject}: {cause}")
    return Unchecked(id=f"port:{name}", message=message, fix=fix, files=(), libraries=())
