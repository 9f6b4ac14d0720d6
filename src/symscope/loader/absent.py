"""Whether something that the inputs lack is missing, or may come from outside them."""

import posixpath
import re
from collections.abc import Collection, Sequence

from packaging.utils import canonicalize_name

from symscope.binary.names import has_repair_hash, library_stem
from symscope.components import suppliers
from symscope.components.catalogue import is_standard
from symscope.inputs.install.distribution import Distribution
from symscope.inputs.install.model import Binary, Install
from symscope.inputs.install.tree import is_within
from symscope.loader.model import Source, Supplier, Tried
from symscope.platforms import promises, python_api
from symscope.platforms.machine import System

_PACKAGE_MANAGERS = {
    "/opt/homebrew": "Homebrew",
    "/usr/local/opt": "Homebrew",
    "/usr/local/Cellar": "Homebrew",
    "/opt/local": "MacPorts",
    "/opt/X11": "XQuartz",
}


def supplier_of_library(
    install: Install,
    name: str,
    owner: Distribution | None,
    tried: Sequence[Tried],
    absent_imports: Collection[str],
) -> Supplier | None:
    """An environment on a real system is all there is: what it has nowhere is missing."""
    is_all_there_is = install.is_environment and install.has_real_system
    if is_all_there_is and not install.binaries_named(name):
        return None
    return usual_supplier(install, name, owner, tried, absent_imports)


def supplier_of_sought_library(install: Install, usual: Supplier | None) -> Supplier | None:
    """For one that Python code seeks on the system, which a tag never rules out."""
    if install.has_real_system:
        return None
    is_outside = usual and usual.source is Source.OUTSIDE
    return usual if is_outside else Supplier(Source.SYSTEM_PACKAGE, ("the system",))


def usual_supplier(
    install: Install,
    name: str,
    owner: Distribution | None,
    tried: Sequence[Tried],
    absent_imports: Collection[str] = (),
) -> Supplier | None:
    deleted = install.layout.deleted
    if any(
        attempt.binary or posixpath.normpath(attempt.place.path) in deleted for attempt in tried
    ):
        return None
    copies = copies_in_reach(install, name, owner)
    if any(copy.owner is owner for copy in copies):
        return None
    if not install.has_real_system and (manager := _package_manager(install, tried)):
        return Supplier(Source.PACKAGE_MANAGER, (manager,))
    if copies:
        return None
    if owner and owner.conda and (absent := _absent_conda_packages(install)):
        return Supplier(Source.DEPENDENCY, absent)
    if projects := _supplying_projects(install, name, owner, tried, absent_imports):
        return Supplier(Source.DEPENDENCY, projects)
    if outside := suppliers.outside_supplier(name):
        return Supplier(Source.OUTSIDE, (outside,))
    own = install.by_owner.get(owner, ()) if owner else ()
    needed = (need.name for binary in own for image in binary.images for need in image.needs)
    if install.machine.platform.is_linux and suppliers.is_desktop_library(name, needed):
        return None if install.has_real_system else Supplier(Source.DESKTOP, ("a Linux desktop",))
    is_own_business = (
        name.startswith("/") or has_repair_hash(name) or suppliers.must_be_bundled(name)
    )
    if is_own_business:
        return None
    lenders = _absent_lenders(install, owner) or _lenders_of_fellow_needs(install, name, owner)
    return Supplier(Source.DEPENDENCY, lenders) if lenders else None


def copies_in_reach(install: Install, name: str, owner: Distribution | None) -> list[Binary]:
    """The installed files of that name which a package could mean. No unrelated package counts."""
    related = {suppliers.supplying_project(name)}
    related |= {canonicalize_name(r.name) for r in owner.requirements} if owner else set()
    return [
        copy
        for copy in install.binaries_named(name)
        if not copy.owner
        or copy.owner is owner
        or not copy.owner.metadata
        or copy.owner.name in related
    ]


def supplier_of_symbols(install: Install, owner: Distribution | None) -> Supplier | None:
    """Who may define names that no library was expected to, by loading something globally."""
    lenders = _absent_lenders(install, owner)
    return Supplier(Source.DEPENDENCY, lenders) if lenders else None


def absent_requirement(install: Install, owner: Distribution, module: str) -> str | None:
    """A requirement of the package that is not installed, and that is named like the module."""
    absent = owner.dependencies(install.machine).keys() - install.layout.distributions.keys()
    top = module.partition(".")[0]
    known = suppliers.project_of_module(top)
    alike = (name for name in sorted(absent) if name == known or _words(top) in _words(name))
    return min(alike, key=len, default=None)


def is_platform_name(name: bytes) -> bool:
    """Whether only the system or the interpreter could define a name."""
    return bool(
        name in promises.c_runtime_names() or is_standard(name) or python_api.API_NAME.match(name)
    )


def _package_manager(install: Install, tried: Sequence[Tried]) -> str | None:
    if install.machine.platform.system is not System.MACOS:
        return None
    for attempt in tried:
        for prefix, manager in _PACKAGE_MANAGERS.items():
            if is_within(attempt.place.path, prefix):
                return manager
    return None


def _absent_lenders(install: Install, owner: Distribution | None) -> tuple[str, ...]:
    if owner is None or install.is_environment:
        return ()
    declared = owner.dependencies(install.machine)
    absent = declared.keys() - install.layout.distributions.keys()
    return tuple(sorted(name for name in absent if not suppliers.lends_nothing(name)))


def _absent_conda_packages(install: Install) -> tuple[str, ...]:
    """conda puts all libraries in one folder, so any dependency, however indirect, may lend."""
    given = install.layout.distributions
    needed = {name for d in given.values() if d.conda for name in d.dependencies(install.machine)}
    return () if install.is_environment else tuple(sorted(needed - given.keys()))


def _lenders_of_fellow_needs(
    install: Install, name: str, owner: Distribution | None
) -> tuple[str, ...]:
    """An absent extra that brings one of a file's libraries may bring its others too."""
    images = (install.image_of(b) for b in install.binaries_needing(name) if b.owner is owner)
    fellows = dict.fromkeys(need.name for image in images if image for need in image.needs)
    for fellow in fellows:
        is_absent = not install.binaries_named(fellow)
        if is_absent and (projects := _supplying_projects(install, fellow, owner, (), ())):
            return projects
    return ()


def _supplying_projects(
    install: Install,
    name: str,
    owner: Distribution | None,
    tried: Sequence[Tried],
    absent_imports: Collection[str],
) -> tuple[str, ...]:
    """The absent projects that something ties to this very library."""
    if owner is None:
        return ()
    required = owner.dependencies(install.machine).keys()
    mentioned: set[str] = {canonicalize_name(r.name) for r in owner.requirements}
    known = suppliers.supplying_project(name)
    # A package may import a project without declaring it, and an environment may omit an extra.
    if install.is_environment:
        candidates = mentioned - required
    else:
        candidates = mentioned | ({known} & set(absent_imports) if known else set())
    candidates -= install.layout.distributions.keys()
    site = install.layout.site_dirs[0]
    searched = [posixpath.normpath(attempt.place.path) for attempt in tried]
    folders = {_words(p[len(site) + 1 :].partition("/")[0]) for p in searched if is_within(p, site)}
    stem = _words(library_stem(name).removeprefix("lib"))
    for ties in (
        lambda project: known and (project == known or project.startswith(f"{known}-")),
        lambda project: len(stem) > 2 and stem in map(_words, [project, *project.split("-")]),
        lambda project: _words(project) in folders,
    ):
        if found := sorted(filter(ties, candidates)):
            return tuple(sorted(required & set(found)) or found)
    return ()


def _words(name: str) -> str:
    return re.sub(r"[^a-z0-9]", "", name.lower())
