from collections import defaultdict
from collections.abc import Iterator

from symscope.findings.records import Finding
from symscope.findings.rule import Rule
from symscope.findings.wording import leaf, listing, package, samples
from symscope.inputs.install.distribution import Distribution
from symscope.loader.analysis import Analysis
from symscope.loader.model import Library, MissingVersion
from symscope.platforms.machine import System
from symscope.platforms.promises import linux_library
from symscope.platforms.symbol_versions import FUTURE, first_release_with, is_promised, numbered
from symscope.rules.causes import failures, manylinux_exceptions, newer_macos

DOCUMENTATION = """A binary needs a newer system than its tag, or the environment, provides.

On Linux it needs a version of glibc, libstdc++, libgcc or zlib that the manylinux tag does not
promise, or that the environment's system lacks. That is an error, and the finding names the very
symbols. So is a library or a symbol that auditwheel allows only under a later tag, such as libexpat
or zlib's `uncompress2`. `--platform` replaces the tag.

On macOS it was built for a later release than the tag says, or uses one of the C and C++ runtimes'
names that are known to be newer. It fails only on the older releases, if at all, so this is a
warning; a note if no import reaches it. It is an error when it has chained fixups and the tag
claims a macOS before 10.15, whose dyld cannot parse them.

Build on the image that the tag names, set `MACOSX_DEPLOYMENT_TARGET` for every bundled library, or
raise the tag.
"""

_MOST_VERSIONS_SHOWN = 4
_Needs = dict[str, list[Library]]


def check(analysis: Analysis) -> Iterator[Finding]:
    system = analysis.install.machine.platform.system
    if system is System.GLIBC:
        for owner, needs in _too_new_versions(analysis).items():
            yield _linux(analysis, owner, needs)
        yield from manylinux_exceptions.check(analysis, RULE)
    elif system is System.MACOS:
        yield from newer_macos.check(analysis, RULE)


def is_system_version(analysis: Analysis, fault: MissingVersion) -> bool:
    arch = analysis.install.machine.platform.arch
    is_real_system = fault.provider.owner is None and not fault.provider.is_promised
    return is_real_system and first_release_with(fault.need.version, arch) is not None


def _too_new_versions(analysis: Analysis) -> dict[Distribution | None, _Needs]:
    install, arch = analysis.install, analysis.install.machine.platform.arch
    found: dict[Distribution | None, _Needs] = defaultdict(lambda: defaultdict(list))
    for fault, _ in failures.faults_of(analysis, MissingVersion):
        if is_system_version(analysis, fault):
            found[fault.asker.library.owner][fault.need.version].append(fault.asker.library)
    for library in () if install.has_real_system else analysis.needed:
        floor = install.floor_for(library.owner)
        for need in library.image.version_needs:
            if not need.optional and not is_promised(need.version, arch, floor):
                is_bundled = any(
                    b.owner is library.owner for b in install.binaries_named(need.library)
                )
                if linux_library(System.GLIBC, need.library) and not is_bundled:
                    found[library.owner][need.version].append(library)
    return found


def _names_with(library: Library, version: str) -> set[bytes]:
    return {name for n in library.image.version_needs if n.version == version for name in n.names}


def _linux(analysis: Analysis, owner: Distribution | None, needs: _Needs) -> Finding:
    install, platform = analysis.install, analysis.install.machine.platform
    first = {version: first_release_with(version, platform.arch) or FUTURE for version in needs}
    versions = sorted(
        needs, key=lambda version: (first[version], len(version), version), reverse=True
    )
    floor = install.floor_for(owner)
    claim = f"manylinux_{floor[0]}_{floor[1]}" if floor else "any manylinux"
    lacker = "this system lacks" if install.has_real_system else f"{claim} does not promise"
    evidence = []
    for version in versions[:_MOST_VERSIONS_SHOWN]:
        library = min(needs[version], key=lambda library: library not in analysis.reached)
        users = listing(map(leaf, (x.name for x in (library, *needs[version]))), 1)
        names = _names_with(library, version)
        evidence.append(
            f"{version} in {users}" + f": {samples(library.image, names)}" * bool(names)
        )
    if rest := versions[_MOST_VERSIONS_SHOWN:]:
        evidence.append(f"and {listing(rest, 8)}")
    fitting = first[versions[0]]
    libraries = [library for version in versions for library in needs[version]]
    libraries.sort(
        key=lambda library: (library not in analysis.reached, not library.image.entry_points)
    )
    return RULE.finding(
        "error",
        [package(owner), platform.arch],
        f"{package(owner)} needs {listing(versions)}, which {lacker}",
        evidence=evidence,
        why="it was built against newer system libraries, so the loader refuses it with "
        f"`version {versions[0]} not found`.",
        fix=[
            "install a build for an older system, or use a newer one"
            if install.has_real_system
            else f"build it in the {claim} image, with that image's compiler",
            f"or tag the wheel manylinux_{fitting[0]}_{fitting[1]}"
            if fitting != FUTURE and not install.has_real_system
            else "",
        ],
        files=map(analysis.display, libraries),
        floors=map(numbered, versions),
        imports=map(analysis.modules.get, (library.name for library in libraries)),
        symbols=[n for version, own in needs.items() for x in own for n in _names_with(x, version)],
    )


RULE = Rule("platform-too-new", DOCUMENTATION, check)
