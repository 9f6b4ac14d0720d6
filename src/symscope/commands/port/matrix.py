"""The walks of all Pythons as one matrix, with its blockers and their build order."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from packaging.requirements import Requirement

from symscope.commands.port import source_builds
from symscope.commands.port.offers import Offers
from symscope.commands.port.results import Availability, Blocker, PortedPackage
from symscope.commands.port.walk import Node, Walk
from symscope.components import system_packages
from symscope.findings.wording import listing
from symscope.index.selection import combined
from symscope.platforms.machine import Machine

_ROLES = ("subject", "run", "build", "test")
_Cells = list[tuple[Machine, Node]]


class Matrix:
    def __init__(self, offers: Offers, walks: Sequence[Walk]) -> None:
        self._offers = offers
        rows: dict[str, _Cells] = defaultdict(list)
        for walk in walks:
            for node in walk.nodes:
                rows[node.name].append((walk.machine, node))
        self._rows = dict(sorted(rows.items()))

    def packages(self) -> tuple[PortedPackage, ...]:
        return tuple(
            PortedPackage(
                name=name,
                roles=_roles(cells),
                needed_by=_needed_by(cells),
                availability=tuple(_availability(*cell) for cell in cells),
                remarks=tuple(dict.fromkeys(r for cell in cells for r in self._remarks(*cell))),
            )
            for name, cells in self._rows.items()
        )

    def _remarks(self, machine: Machine, node: Node) -> Iterator[str]:
        release = node.release
        if node.is_pure_source:
            yield "its source needs no compiler"
        elif not (release and release.wheel):
            yield from self._other_version(machine, node)
        else:
            if release.status == "pure" and release.is_native_elsewhere:
                yield "falls back to its pure wheel, without its native code"
            fitting = self._offers.releases(_wanted(node), machine)
            newest = max(fitting, key=lambda other: other.version, default=release)
            if not newest.wheel:
                yield f"an older release: {newest.version} has no wheel"

    def _other_version(self, machine: Machine, node: Node) -> Iterator[str]:
        everything = self._offers.releases(Requirement(node.name), machine, free=True)
        versions = [other.version for other in everything if other.wheel]
        newer = [v for v in versions if node.release and v > node.release.version]
        if versions:
            yield f"{min(newer) if newer else max(versions)} has a wheel"

    def blockers(self) -> tuple[Blocker, ...]:
        blocked = (
            [(m, n) for m, n in cells if n.is_blocker and not n.is_the_work]
            for cells in self._rows.values()
        )
        return tuple(map(self._blocker, filter(None, blocked)))

    def _blocker(self, cells: _Cells) -> Blocker:
        name, needs = cells[0][1].name, self.system_needs(cells[0][1].name)
        reasons = dict.fromkeys({n.status: self._reason(m, n, cells) for m, n in cells}.values())
        stopped = defaultdict(list)
        for machine, node in cells:
            for stop in node.stops[:1]:
                stopped[stop.reason].append(str(machine.python))
        reasons |= dict.fromkeys(
            f"it fails on Python {listing(pythons, 9)}: {why}" for why, pythons in stopped.items()
        )
        reasons |= dict.fromkeys(next((o for cell in cells if (o := [*self._remarks(*cell)])), []))
        lead = {"test": "only the tests need it: ", "build": "only a build needs it: "}
        managers = system_packages.MANAGERS if needs and cells[0][0].platform.is_linux else ()
        return Blocker(
            name=name,
            pythons=tuple(dict.fromkeys(str(machine.python) for machine, _ in cells)),
            needed_by=_needed_by(cells),
            reason=lead.get(" ".join(_roles(cells)), "") + "; ".join(reasons),
            roles=_roles(cells),
            has_source=all(node.status == "source" for _, node in cells),
            system_packages=({m: tuple(system_packages.packages_of(needs, m)) for m in managers}),
        )

    def _reason(self, machine: Machine, node: Node, cells: _Cells) -> str:
        if node.is_in_conflict:
            asked = (f"{d.by or 'you'} {d.requirement.specifier}" for d in node.demands)
            return f"no release suits {listing(asked, 6)}"
        if node.release:
            alike = sorted(
                {n.release.version for _, n in cells if n.release and n.status == node.status}
            )
            lack = f"{listing(map(str, alike), 9)} {'have' if alike[1:] else 'has'} no wheel"
            if node.release.source:
                return f"{lack}, and must be built from source"
            return f"{lack}, and no source on the indexes"
        offered = self._offers.index.listing(node.name)
        if not (offered.wheels or offered.sources):
            return "no index has it"
        wanted = _wanted(node)
        if self._offers.releases(wanted, machine, free=True):
            return f"the lock, a constraint or pip's own settings rule out {wanted}"
        return f"no release that this Python can use matches {wanted}"

    def system_needs(self, name: str) -> list[str]:
        releases = (n.release for _, n in self._rows.get(name, ()) if n.release and n.is_blocker)
        sources = filter(None, map(self._offers.unpacked, releases))
        return source_builds.system_needs(
            name, [wanted for source in sources for wanted in source.project.build_requirements]
        )

    def build_order(self, own: Sequence[str]) -> tuple[str, ...]:
        """The packages to build, each after all that it needs.

        In a cycle, the first met is last.
        """
        needs = defaultdict(list)
        for name, cells in self._rows.items():
            for dependent in _needed_by(cells):
                needs[dependent].append(name)
        order: list[str] = []
        seen: set[str] = set()

        def visit(name: str) -> None:
            if name not in seen:
                seen.add(name)
                for needed in needs[name]:
                    visit(needed)
                order.append(name)

        subjects = [name for name, cells in self._rows.items() if "subject" in _roles(cells)]
        for name in (*own, *subjects, *self._rows):
            visit(name)
        missing = {
            n for n, cells in self._rows.items() if any(node.is_blocker for _, node in cells)
        }
        return tuple(name for name in order if name in missing or name in own)


def _availability(machine: Machine, node: Node) -> Availability:
    version = str(node.release.version) if node.release else None
    return Availability(python=str(machine.python), version=version, status=node.status)


def _wanted(node: Node) -> Requirement:
    return combined(demand.requirement for demand in node.demands)


def _roles(cells: _Cells) -> tuple[str, ...]:
    return tuple(role for role in _ROLES if any(role in node.roles for _, node in cells))


def _needed_by(cells: _Cells) -> tuple[str, ...]:
    return tuple(sorted({demand.by for _, node in cells for demand in node.demands if demand.by}))
