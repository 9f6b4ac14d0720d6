"""The libraries that one package takes from another."""

import shlex
from collections import defaultdict
from dataclasses import dataclass, field
from functools import cached_property, lru_cache

from symscope.binary.names import is_cxx
from symscope.components.catalogue import of_some_library
from symscope.components.suppliers import supplying_project
from symscope.components.system_libraries import system_library
from symscope.findings.wording import leaf
from symscope.inputs.install.distribution import Distribution
from symscope.loader.analysis import Analysis
from symscope.loader.model import Edge, Library, Loaded, Source, Via
from symscope.platforms.machine import System
from symscope.platforms.promises import linux_library, windows_dlls


@dataclass
class Borrowed:
    """What one package takes from one other."""

    libraries: set[str] = field(default_factory=set)  # as they are asked for
    askers: dict[Library, None] = field(default_factory=dict)
    lenders: dict[Library, None] = field(default_factory=dict)
    symbols: set[bytes] = field(default_factory=set)  # those that the askers don't define too

    @cached_property
    def cxx_symbols(self) -> set[bytes]:
        """Those of the lender's own C++ interface, which changes from release to release."""
        image = next(iter(self.askers)).image
        names = filter(is_cxx, map(image.plain_name, self.symbols))
        return set(map(image.raw_name, of_some_library(names)))

    def files(self, analysis: Analysis) -> list[str]:
        return [analysis.display(x) for x in (*self.askers, *self.lenders) if x.binary]


@lru_cache(maxsize=1)
def borrowed(analysis: Analysis) -> dict[tuple[Distribution, str], Borrowed]:
    """By borrower, and the name of the lender. Only a package with metadata can declare one."""
    found: dict[tuple[Distribution, str], Borrowed] = defaultdict(Borrowed)
    for loaded, _, scenario in analysis.each_loaded():
        asker, owner = loaded.library, loaded.library.owner
        if not (owner and owner.metadata and scenario.is_reached and analysis.is_subject(asker)):
            continue
        for edge in loaded.edges:
            if lender := _lender(analysis, loaded, edge):
                own = found[owner, lender]
                own.libraries.add(leaf(edge.need.name))
                own.askers[asker] = own.lenders[edge.target.library] = None
                own.symbols |= _imports(loaded, edge.target.library)
    return found


def _lender(analysis: Analysis, asker: Loaded, edge: Edge) -> str | None:
    library, name, owner = edge.target.library, edge.need.name, asker.library.owner
    if supplier := library.supplier:
        is_sure = supplier.source is Source.DEPENDENCY and supplying_project(name) in supplier.names
        return supplying_project(name) if is_sure else None
    if library.owner is None or library.owner is owner or not library.owner.metadata:
        return None
    # A file that merely got there first stands in for the asker's own, or for the system's.
    is_own = any(b.owner is owner for b in analysis.install.binaries_named(name))
    is_system = name.lower() in windows_dlls("redistributable") or linux_library(System.GLIBC, name)
    is_usual = edge.place and edge.place.via is Via.LOADED and system_library(name)
    return None if is_own or is_system or is_usual else library.owner.name


def _imports(asker: Loaded, lender: Library) -> set[bytes]:
    bound = (group.names for group in asker.bindings if group.target is lender)
    return set[bytes]().union(*bound) - asker.library.exported


def repair_advice(analysis: Analysis, libraries: set[str]) -> str:
    """The flags that stop a repair tool from bundling a second copy."""
    system = analysis.install.machine.platform.system
    tool = {System.MACOS: "delocate-wheel", System.WINDOWS: "delvewheel repair"}.get(system)
    if system is System.WINDOWS:
        flags = f"--exclude {shlex.quote(';'.join(sorted(libraries)))}"
    else:
        flags = " ".join(f"--exclude {shlex.quote(name)}" for name in sorted(libraries))
    return f"keep them out of the wheel: `{tool or 'auditwheel repair'} {flags}`"
