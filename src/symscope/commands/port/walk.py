"""Everything that the subjects need on one machine: to run, to be built and to be tested."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name
from packaging.version import Version

from symscope.commands.port.offers import Offers, Release, Unpacked
from symscope.commands.port.resolution import Demand, Resolved, resolve
from symscope.commands.port.results import Status
from symscope.commands.port.sources.limits import Stop
from symscope.index.selection import applies, combined
from symscope.platforms.machine import Machine

TEST_EXTRAS = frozenset(("test", "tests", "testing"))


@dataclass(frozen=True, eq=False)
class SourceProject:
    """A subject whose source is at hand."""

    name: str
    extras: frozenset[str]
    dependencies: Sequence[Requirement]
    build_requirements: Sequence[Requirement]
    test_requirements: Sequence[Requirement]
    pins: Sequence[Requirement]  # of the dependencies that it is compiled against
    unpacked: Unpacked


@dataclass(frozen=True)
class PortRequest:
    named: Sequence[Requirement]
    own: Sequence[SourceProject]
    listed: Sequence[Demand]
    with_tests: bool
    more_for_tests: Sequence[Requirement]
    # The source of a named subject's release, read as if it had been given.
    source_of: Callable[[Release], SourceProject | None]

    @property
    def subjects(self) -> list[str]:
        return [*(canonicalize_name(r.name) for r in self.named), *(o.name for o in self.own)]


@dataclass
class Node:
    name: str
    release: Release | None  # None if no release fits
    roles: set[str] = field(default_factory=set)
    demands: list[Demand] = field(default_factory=list)
    is_in_conflict: bool = False
    is_pure_source: bool = False  # builds anywhere, with no compiler
    stops: Sequence[Stop] = ()  # why its source does not build on this Python

    @property
    def status(self) -> Status:
        return self.release.status if self.release else "none"

    @property
    def is_blocker(self) -> bool:
        is_unbuilt = self.status in ("source", "none") and not self.is_pure_source
        return self.is_in_conflict or is_unbuilt or bool(self.stops)

    @property
    def is_the_work(self) -> bool:
        """Whether it is a subject to be built from its source, and so no obstacle to that."""
        return "subject" in self.roles and self.status == "source" and not self.is_in_conflict

    @property
    def rules_python_out(self) -> bool:
        """Whether the subjects need it, and it can be neither had nor built."""
        if self.roles == {"test"}:
            return False
        is_absent = self.status == "none" and not (self.release and "subject" in self.roles)
        return is_absent or self.is_in_conflict or not all(s.is_curable for s in self.stops)


class Walk:
    def __init__(self, offers: Offers, machine: Machine, request: PortRequest) -> None:
        self.machine = machine
        self._offers = offers
        self._request = request
        self._nodes: dict[tuple[str, Version | None], Node] = {}
        self._built: set[tuple[Release, str]] = set()
        self.abandoned: set[str] = set()
        self.roots = self._run_time_roots()
        running = resolve(offers, machine, self.roots)
        self._fetched = self._fetched_subjects(running)
        if pins := [Demand(one.name, pin) for one in self._fetched.values() for pin in one.pins]:
            running = resolve(offers, machine, [*self.roots, *pins])
        self._take(running, "run")
        for own in request.own:
            self._take(self._resolve(own.name, own.build_requirements), "build")
        if tests := self._test_roots():
            self._take(resolve(offers, machine, [*self.roots, *tests]), "test", but=running)

    @property
    def nodes(self) -> list[Node]:
        return list(self._nodes.values())

    @property
    def stops(self) -> list[Stop]:
        """What stops a build that the subjects need, their own too."""
        own = (stop for one in self._request.own for stop in one.unpacked.stops.on(self.machine))
        return [*own, *(s for node in self.nodes if node.roles != {"test"} for s in node.stops)]

    @property
    def is_possible_with_the_plan(self) -> bool:
        is_curable = all(stop.is_curable for stop in self.stops)
        return is_curable and not any(node.rules_python_out for node in self.nodes)

    def _fetched_subjects(self, running: Resolved) -> dict[str, SourceProject]:
        """A subject's source is read if it is to be built, or may declare what its tests need."""
        request = self._request
        named = (running.releases.get(canonicalize_name(r.name)) for r in request.named)
        wanted = [r for r in named if r and (request.with_tests or r.status == "source")]
        return {r.name: source for r in wanted if (source := request.source_of(r))}

    def _run_time_roots(self) -> list[Demand]:
        request = self._request
        roots = [Demand("", _with_extras(r, r.extras - TEST_EXTRAS)) for r in request.named]
        for own in request.own:
            roots += self._of_extras(own, {"", *own.extras} - TEST_EXTRAS)
            roots += [Demand(own.name, pin) for pin in own.pins]
        at_hand = {own.name for own in request.own}
        return [root for root in (*roots, *request.listed) if root.name not in at_hand]

    def _test_roots(self) -> list[Demand]:
        request, roots = self._request, []
        for wanted in request.named:
            if extras := TEST_EXTRAS if request.with_tests else wanted.extras & TEST_EXTRAS:
                roots.append(Demand("", _with_extras(wanted, extras)))
        for own in request.own:
            roots += self._of_extras(
                own, TEST_EXTRAS if request.with_tests else own.extras & TEST_EXTRAS
            )
        for own in (*request.own, *self._fetched.values()) if request.with_tests else ():
            roots += [Demand(own.name, wanted) for wanted in own.test_requirements]
        roots += [Demand(next(iter(request.subjects), ""), r) for r in request.more_for_tests]
        at_hand = {own.name for own in request.own}
        return [root for root in roots if root.name not in at_hand]

    def _of_extras(self, own: SourceProject, extras: Iterable[str]) -> list[Demand]:
        """The requirements of some extras of a project, and of the other extras that they name."""
        found, waiting, seen = [], sorted(extras), set(extras)
        for extra in waiting:
            for wanted in (r for r in own.dependencies if applies(r, self.machine, extra)):
                if canonicalize_name(wanted.name) == own.name:
                    waiting += sorted(wanted.extras - seen)
                    seen |= wanted.extras
                else:
                    found.append(Demand(own.name, combined([wanted])))
        return found

    def _resolve(self, by: str, requirements: Sequence[Requirement]) -> Resolved:
        return resolve(self._offers, self.machine, [Demand(by, each) for each in requirements])

    def _take(self, environment: Resolved, role: str, but: Resolved | None = None) -> None:
        to_build = []
        self.abandoned |= environment.abandoned
        for name, demands in environment.demands.items():
            if but and name in but.demands and name not in environment.conflicts:
                continue
            release = environment.releases.get(name)
            node = self._nodes.setdefault(
                (name, release.version if release else None), Node(name, release)
            )
            is_subject = role == "run" and name in self._request.subjects
            node.roles.add("subject" if is_subject else role)
            node.demands += [demand for demand in demands if demand not in node.demands]
            node.is_in_conflict |= name in environment.conflicts
            if release and release.status == "source":
                to_build.append((node, release))
        self._offers.prefetch_sources(release for _, release in to_build)
        for node, release in to_build:
            self._take_build_of(node, release, "test" if role == "test" else "build")

    def _take_build_of(self, node: Node, release: Release, role: str) -> None:
        if (release, role) not in self._built and (unpacked := self._offers.unpacked(release)):
            self._built.add((release, role))
            node.is_pure_source = unpacked.is_pure and not release.is_native_elsewhere
            node.stops = unpacked.stops.on(self.machine)
            declared = self._fetched.get(node.name) or unpacked.project
            self._take(self._resolve(node.name, declared.build_requirements), role)


def _with_extras(requirement: Requirement, extras: Iterable[str]) -> Requirement:
    changed = Requirement(str(requirement))
    changed.extras = set(extras)
    return changed
