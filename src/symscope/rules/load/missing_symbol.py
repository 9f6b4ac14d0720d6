from collections import defaultdict
from collections.abc import Iterator

from symscope.binary.names import library_stem
from symscope.components.catalogue import group
from symscope.findings.records import Finding
from symscope.findings.rule import Rule
from symscope.findings.wording import count, leaf, listing, package, samples, symbol
from symscope.loader.analysis import Analysis, Failure, Impact
from symscope.loader.model import Library, MissingSymbols, MissingVersion, Outcome, Reason
from symscope.platforms import python_api
from symscope.platforms.machine import System
from symscope.platforms.promises import c_runtime_names
from symscope.platforms.symbol_versions import numbered
from symscope.rules.causes import clashes, damage, failures, flat_lookups, plug_ins
from symscope.rules.causes.near_matches import NearMatch, near_match
from symscope.rules.load.platform_too_new import is_system_version

DOCUMENTATION = """A binary refers to a symbol that nothing in its reach defines.

Usually it was built against another version of a library than the one installed, with another C++
ABI, or without linking a library that it uses. On musl it may use a function that only glibc has.
The finding shows the nearest symbol that does exist, when there is one.

It is an error when an import or an installed script reaches the binary. It is a warning when the
load works once a dependency or a sibling module was imported, when a `try` hides the failure, and
when lazy binding puts the failure off until the call. Weak references are never reported. On macOS,
a C name that nothing defines may be the system's. It is a warning if the linker had searched the
linked libraries for it in vain and no framework is linked, and otherwise it is listed as unchecked.

A plug-in, which no import reaches, gets a warning if the library that should have the symbol is
installed or is the system's, since it can then never load. On x86-64 and arm64, a versioned
reference to glibc, libstdc++ or libgcc must also be one that the named file really has.

Rebuild against the installed library, or pin the release that the binary was built for.
"""

_Missing = list[tuple[MissingSymbols, Failure]]
_MOST_SEARCHED = 8
_LAZY_OUTCOME = "The load works, and a call crashes."


def check(analysis: Analysis) -> Iterator[Finding]:
    groups: dict[tuple[object, ...], _Missing] = defaultdict(list)
    first_keys: dict[object, tuple[object, ...]] = {}
    for fault, failure in failures.faults_of(analysis, MissingSymbols):
        # Another Python's API, and a library that took another's name, have rules of their own.
        plain = fault.asker.image.plain_name
        names = frozenset(n for n in fault.bindings.names if not python_api.versions_with(plain(n)))
        if not names or failure.load in clashes.failed_loads(analysis):
            continue
        fault = fault._replace(bindings=fault.bindings._replace(names=names))
        if failure.impact is not Impact.UNREACHED or plug_ins.can_never_bind(analysis, fault):
            expected = fault.bindings.target
            provider = expected and (expected.owner or expected)
            key = (failures.owner_of(fault, failure), provider, failure.impact)
            groups[first_keys.setdefault((fault.asker.library, names), key)].append(
                (fault, failure)
            )
    yield from (_undefined(analysis, missing) for missing in groups.values())
    yield from _undefined_versions(analysis)
    yield from flat_lookups.check(analysis, RULE)
    yield from failures.unreached_notes(analysis, RULE, about_libraries=False)


def _undefined(analysis: Analysis, missing: _Missing) -> Finding:
    fault, failure = missing[0]
    asker, expected = fault.asker.library, fault.bindings.target
    owner = package(failures.owner_of(fault, failure))
    names = {name for f, _ in missing for name in f.bindings.names}
    askers = list(dict.fromkeys(analysis.display(f.asker.library) for f, _ in missing))
    wanted, near = _nearest(fault)
    holder = None if near or expected else _installed_holder(analysis, wanted)
    provider = expected or (near.library if near else None)
    involved = [analysis.display(x) for x in (provider, holder) if x and x.binary]
    cause, advice = _diagnosis(analysis, fault, near, holder)
    owners = failures.involved(analysis, missing)
    is_lazy = all(f.lazy for f, _ in missing)
    return RULE.finding(
        "warning"
        if is_lazy or failure.impact is Impact.UNREACHED
        else failures.severity_of(failure),
        [owner, _provider_key(expected) if expected else library_stem(asker.name)],
        f"{owner} needs {count(len(names), 'symbol')} that {_who_lacks(failure, provider)}",
        evidence=[
            *_evidence(analysis, missing, wanted, near),
            f"also affected: {listing(map(leaf, askers[1:]))}" if askers[1:] else "",
            *damage.evidence(analysis.install, owners),
        ],
        why=f"{cause} {_LAZY_OUTCOME if is_lazy else failures.consequence(analysis, failure)}",
        fix=[*damage.remedies(analysis.install, owners), advice, failures.workaround(failure)],
        at_odds=[*owners[:1], *([x.owner for x in (provider, holder) if x] or owners)],
        files=[askers[0], *involved, *askers],
        imports=failures.imports(missing),
        symbols=names,
    )


def _who_lacks(failure: Failure, provider: Library | None) -> str:
    if failure.impact is Impact.NEEDS_IMPORT:
        return f"only `import {failure.other}` brings"
    return f"{_described(provider)} lacks" if provider else "nothing defines"


def _evidence(
    analysis: Analysis, missing: _Missing, wanted: bytes, near: NearMatch | None
) -> Iterator[str]:
    asker = missing[0][0].asker.library
    own = {name for f, _ in missing if f.asker.library is asker for name in f.bindings.names}
    yield f"{analysis.display(asker)} refers to {samples(asker.image, own, 3)}"
    if near:
        if len(own) > 1:
            yield f"wanted: {symbol(asker.image, wanted)}"
        yield f"exists: {symbol(asker.image, near.name)} in {analysis.display(near.library)}"


def _described(library: Library) -> str:
    owner = library.owner
    return f"{leaf(library.name)} of {owner}" if owner and owner.version else leaf(library.name)


def _provider_key(library: Library) -> str:
    return library.owner.name if library.owner else library_stem(library.name)


def _nearest(fault: MissingSymbols) -> tuple[bytes, NearMatch | None]:
    bindings = fault.bindings
    closure = [member.library for member in fault.asker.closure()[1:] if member.library.binary]
    names = sorted(bindings.names, key=lambda name: (len(name), name))
    libraries = [bindings.target] if bindings.target else closure
    for name in names[:_MOST_SEARCHED]:
        if found := near_match(fault.asker.image, name, bindings.references.version, libraries):
            return name, found
    return names[0], None


def _installed_holder(analysis: Analysis, name: bytes) -> Library | None:
    libraries = map(analysis.world.library_of, analysis.install.binaries.values())
    return next(
        (library for library in libraries if library and name in library.image.exports), None
    )


def _diagnosis(
    analysis: Analysis, fault: MissingSymbols, near: NearMatch | None, holder: Library | None
) -> tuple[str, str]:
    """The cause, and its fix."""
    names, expected = fault.bindings.names, fault.bindings.target
    system = analysis.install.machine.platform.system
    if near:
        return near.cause, near.fix
    if expected:
        source = package(expected.owner) if expected.owner else leaf(expected.name)
        return (
            f"it was built against another version of {leaf(expected.name)}.",
            f"install the release of {source} that it was built for, and pin it; or rebuild",
        )
    if holder:
        return (
            f"{analysis.display(holder)} has it, but is not among the libraries that it links to.",
            f"link it to {leaf(holder.name)}",
        )
    if system is not System.MACOS and names <= c_runtime_names():
        if any(
            name.startswith((b"_Z", b"__gxx", b"__cxa_begin", b"__cxa_throw")) for name in names
        ):
            return "it uses the C++ library without linking to it.", "link with the C++ compiler"
        if system is System.MUSL:
            return "glibc has this, and musl does not.", "build it, and all that it links, on musl"
    if kin := _library_with_kin(fault):
        return (
            f"{analysis.display(kin)} has the rest of that library, but is another version of it.",
            f"ship or require the version of {leaf(kin.name)} that it was built against",
        )
    return (
        "a library or an object file was left out of its link.",
        "add what defines it to the link"
        + ("; -Wl,--no-undefined lists such names" if system is not System.MACOS else ""),
    )


def _library_with_kin(fault: MissingSymbols) -> Library | None:
    """One that it links to, and from which it takes other names of the same library."""
    image = fault.asker.image
    lacking = group(image, fault.bindings.names).keys()
    for bindings in fault.asker.bindings:
        is_bound = bindings.outcome is Outcome.BOUND and bindings.target is not fault.asker.library
        target = bindings.target if is_bound else None
        if target and target.binary and not lacking.isdisjoint(group(image, bindings.names)):
            return target
    return None


def _undefined_versions(analysis: Analysis) -> Iterator[Finding]:
    groups: dict[tuple[object, Library], list[tuple[MissingVersion, Failure]]] = defaultdict(list)
    for fault, failure in failures.faults_of(analysis, MissingVersion):
        is_too_new = is_system_version(analysis, fault)
        if not is_too_new and failure.load not in clashes.failed_loads(analysis):
            groups[failures.owner_of(fault, failure), fault.provider].append((fault, failure))
    return (_undefined_version(analysis, lacking) for lacking in groups.values())


def _undefined_version(
    analysis: Analysis, lacking: list[tuple[MissingVersion, Failure]]
) -> Finding:
    fault, failure = lacking[0]
    asker, provider = fault.asker.library, fault.provider
    versions = sorted({f.need.version for f, _ in lacking})
    unbound = (b for f, _ in lacking for b in f.asker.bindings if b.reason is Reason.NO_VERSION)
    names = {name for bindings in unbound if bindings.target is provider for name in bindings.names}
    used = samples(asker.image, names)
    return RULE.finding(
        "warning" if failure.impact is Impact.UNREACHED else failures.severity_of(failure),
        [package(failures.owner_of(fault, failure)), _provider_key(provider), "version"],
        f"{package(asker.owner)} needs {listing(versions)}, which {_described(provider)} lacks",
        evidence=[
            f"{analysis.display(asker)} needs it for {used}" if used else "",
            f"{analysis.display(provider)} has {listing(provider.image.defined_versions[:0:-1])}"
            if provider.binary
            else f"no release of the system's {provider.name} defines that version",
            *damage.evidence(analysis.install, [asker.owner, provider.owner]),
        ],
        why=f"it was built against another version of {leaf(provider.name)}. "
        f"{failures.consequence(analysis, failure)}",
        fix=[
            *damage.remedies(analysis.install, [asker.owner, provider.owner]),
            "install the release that it was built for, or rebuild",
            failures.workaround(failure),
        ],
        at_odds=[asker.owner, provider.owner],
        files=map(analysis.display, (asker, provider, *(f.asker.library for f, _ in lacking))),
        imports=failures.imports(lacking),
        floors=map(numbered, versions),
        symbols=names,
    )


RULE = Rule("missing-symbol", DOCUMENTATION, check)
