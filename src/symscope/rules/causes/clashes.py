"""Requests that one file would answer, and that another of the same name answers instead."""

from collections.abc import Iterator
from functools import cache, lru_cache, partial
from typing import NamedTuple

from symscope.binary.names import has_repair_hash
from symscope.inputs.install.distribution import Distribution
from symscope.loader.analysis import Analysis, Scenario, loads_of
from symscope.loader.model import (
    Bindings,
    Library,
    Load,
    Loaded,
    MissingSymbols,
    MissingVersion,
    Request,
    Via,
)
from symscope.rules.causes.captures import are_identical


class Clash(NamedTuple):
    asker: Loaded
    name: str
    wanted: Library
    got: Library
    load: Load
    scenario: Scenario

    @property
    def fails(self) -> bool:
        """Whether the load lacks something that the wanted library would have given."""
        return self.load.fails and any(
            (isinstance(fault, MissingVersion) and fault.provider is self.got)
            or (isinstance(fault, MissingSymbols) and self._would_have(fault.bindings))
            for fault in self.load.faults
        )

    @property
    def bringer(self) -> Request:
        """The one that loaded the library which got there first."""
        load = self.load
        while load.previous and all(loaded.library is not self.got for loaded in load.added):
            load = load.previous
        return load.request

    def _would_have(self, missing: Bindings) -> bool:
        if self.wanted.is_promised:
            return missing.target is self.got or bool(missing.names & self.wanted.exported)
        return not self.wanted.exported.isdisjoint(missing.names)


@lru_cache(maxsize=1)
def clashes(analysis: Analysis) -> list[Clash]:
    usual, own_copy = _usual_answers(analysis), cache(partial(_own_copy, analysis))
    found = []
    for loaded, load, scenario in analysis.each_loaded():
        for edge in loaded.edges if loaded.library.owner and scenario.is_reached else ():
            got, name = edge.target.library, edge.need.name
            if not edge.place or edge.place.via not in (Via.LOADED, Via.DLL_DIRECTORY):
                continue
            wanted = own_copy(loaded.library.owner, name, got) or usual.get((loaded.library, name))
            if wanted is None or wanted is got or wanted.is_placeholder:
                continue
            clash = Clash(loaded, name, wanted, got, load, scenario)
            # A repair tool's hash is of the library's content, so one name means one library.
            is_same = (has_repair_hash(name) and not clash.fails) or are_identical(wanted, got)
            if not is_same and any(map(analysis.is_subject, (loaded.library, wanted, got))):
                found.append(clash)
    return found


@lru_cache(maxsize=1)
def failed_loads(analysis: Analysis) -> frozenset[Load]:
    return frozenset(clash.load for clash in clashes(analysis) if clash.fails)


def _own_copy(analysis: Analysis, asker: Distribution, name: str, got: Library) -> Library | None:
    """The file of that name in the asker's package, if the answer came from elsewhere."""
    if got.owner is asker:
        return None
    copies = [b for b in analysis.install.binaries_named(name) if b.owner is asker]
    if not copies:
        return None
    is_system = got.owner is None and not analysis.install.machine.platform.is_linux
    return None if is_system else next(filter(None, map(analysis.world.library_of, copies)), None)


def _usual_answers(analysis: Analysis) -> dict[tuple[Library, str], Library]:
    """What each request gets when no stranger was imported first."""
    answers: dict[tuple[Library, str], Library] = {}
    for load in loads_of(_undisturbed(analysis)):
        for loaded in load.added:
            for edge in loaded.edges:
                answers.setdefault((loaded.library, edge.need.name), edge.target.library)
    return answers


def _undisturbed(analysis: Analysis) -> Iterator[Scenario]:
    yield from analysis.baselines
    yield from (s for s in analysis.scenarios if s.is_plain and s.is_reached)
    yield from analysis.footprints.values()
