"""Where the real loader's trace departs from the prediction."""

import os
import posixpath
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from functools import cache
from pathlib import Path

from symscope.binary.model import text
from symscope.commands.run.glibc_trace import Bound, read_trace
from symscope.commands.run.results import Departure
from symscope.commands.run.stage import Stage
from symscope.loader.analysis import Analysis
from symscope.loader.model import Library, Outcome
from symscope.platforms.machine import System

# `<libapp.dylib/bind#3> -> 0x1f80 (libcore.dylib/_create)`; some releases use <> twice.
_DYLD_BIND = re.compile(rb"<([^/]+)/(?:\w+-)?bind#\d+> -> \w+ [(<]([^/]+)/(.+)[)>]\s*$")

# The asker, the name and the file that it got.
Traced = Iterable[tuple[str, bytes, str]]


def trace_variables(system: System, trace: Path) -> dict[str, str]:
    """The environment variables that make a loader trace its bindings, if it can."""
    if system is System.GLIBC:
        return {"LD_DEBUG": "bindings", "LD_DEBUG_OUTPUT": str(trace)}
    if system is System.MACOS:
        return {"DYLD_PRINT_BINDINGS": "1", "DYLD_PRINT_TO_FILE": str(trace)}
    return {}


def compare(
    analysis: Analysis, stage: Stage, trace: Path, pid: int
) -> tuple[int, list[Departure]] | None:
    """How many bindings could be compared, and those that differ. None without a trace."""
    is_dyld = analysis.install.machine.platform.system is System.MACOS
    path = trace if is_dyld else Path(f"{trace}.{pid}")
    if not path.exists():
        return None
    tree = analysis.install.layout.tree
    with path.open("rb") as lines:
        if is_dyld:  # which gives only file names
            return departures(analysis, dyld_bindings(lines), lambda x: posixpath.basename(x.name))
        in_tree = cache(stage.in_tree)
        records = (record for record in read_trace(lines) if isinstance(record, Bound))
        traced = ((in_tree(r.asker), r.name, in_tree(r.target)) for r in records)
        return departures(analysis, traced, lambda library: tree.real_path(library.name))


def dyld_bindings(lines: Iterable[bytes]) -> Iterator[tuple[str, bytes, str]]:
    for line in lines:
        if match := _DYLD_BIND.search(line):
            yield os.fsdecode(match[1]), match[3], os.fsdecode(match[2])


def departures(
    analysis: Analysis, traced: Traced, spelling: Callable[[Library], str]
) -> tuple[int, list[Departure]]:
    world, spell = analysis.world, cache(spelling)
    found_libraries = map(world.library_of, analysis.install.binaries.values())
    installed = {spell(library): library for library in found_libraries if library}
    actual: dict[tuple[str, bytes], set[str]] = defaultdict(set)
    for asker, name, target in traced:
        if asker in installed:
            actual[asker, name].add(target)
    compared, found = 0, []
    for loaded, _, _ in analysis.each_loaded():
        asker = spell(loaded.library)
        for bindings in loaded.bindings if asker in installed else ():
            predicted = bindings.target if bindings.outcome is Outcome.BOUND else None
            for name in bindings.names:
                # A dlsym adds a line too, so one that agrees is enough.
                if not (targets := actual.pop((asker, name), None)):
                    continue
                compared += 1
                if predicted and predicted.owner:
                    agrees = spell(predicted) in targets
                else:
                    # Which of the system's files has a name varies from one system to the next.
                    agrees = (
                        not targets <= installed.keys() and bindings.outcome is not Outcome.MISSING
                    )
                if not agrees and bindings.outcome is not Outcome.UNCHECKED:
                    got = min(targets)
                    found.append(
                        Departure(
                            symbol=text(name),
                            from_=analysis.display(loaded.library),
                            predicted=analysis.display(predicted) if predicted else None,
                            actual=analysis.display(installed[got]) if got in installed else got,
                        )
                    )
    return compared, sorted(found, key=lambda departure: (departure.from_, departure.symbol))
