"""References that were meant for one copy of a library and reach another."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import lru_cache

from symscope.binary.model import Format, Lookup, Trait, text
from symscope.binary.names import is_cxx, library_stem
from symscope.components.catalogue import Component, group, is_emitted_by_its_users
from symscope.findings import wording
from symscope.findings.edits import Edit
from symscope.findings.records import Remedy
from symscope.findings.rule import until_then
from symscope.inputs.install.distribution import Distribution
from symscope.loader.absent import is_platform_name
from symscope.loader.analysis import Analysis, Scenario
from symscope.loader.model import Bindings, Library, Load, Loaded, Outcome, Purpose, Reason, Request
from symscope.rules.causes import fix_command
from symscope.rules.causes.failures import place


@dataclass(frozen=True)
class Capture:
    """One image's references to one library."""

    asker: Library
    own: Library  # the copy that the asker holds or depends on
    winner: Library
    component: Component
    taken: frozenset[bytes]
    kept: frozenset[bytes]  # those that the winner lacks, and that so stay with `own`
    reason: Reason
    load: Load
    scenario: Scenario

    @property
    def is_whole_copy(self) -> bool:
        return _are_builds_of_one_library(self.own, self.winner)

    @property
    def global_request(self) -> Request | None:
        """The load in Python code that put the winner in the global scope."""
        request = self.load.made_global.get(self.winner)
        return request if request and request.line else None


@dataclass(frozen=True)
class Cause:
    """The captures of one library between two packages, the most telling first.

    The bundled libraries that one `RTLD_GLOBAL` load brings count as one.
    """

    captures: tuple[Capture, ...]
    is_reached: bool

    @property
    def first(self) -> Capture:
        return self.captures[0]

    @property
    def is_split(self) -> bool:
        return bool(self.first.kept)

    @property
    def is_between_packages(self) -> bool:
        return any(c.winner.owner not in (None, c.own.owner) for c in self.captures)

    @property
    def components(self) -> list[Component]:
        """Of the copies that are captured: a library with several prefixes is named once."""
        named: dict[Library, Component] = {}
        for capture in self.captures:
            named.setdefault(capture.winner, capture.component)
        return list(dict.fromkeys(named.values()))

    @property
    def subject(self) -> list[str]:
        first = self.first
        winner = first.winner.owner.name if first.winner.owner else "system"
        return [wording.package(first.own.owner), first.component.name, winner]

    @property
    def title(self) -> str:
        """Such as "executorch's pthreadpool"."""
        owner, name = wording.package(self.first.own.owner), self.first.component.name
        if others := [component.name for component in self.components[1:]]:
            return f"{wording.possessive(owner)} {name} (with {wording.listing(others)})"
        return f"{wording.possessive(owner)} {'own library' if name == owner else name}"

    @property
    def symbols(self) -> list[bytes]:
        return [name for capture in self.captures for name in capture.taken | capture.kept]

    @property
    def imports(self) -> list[str | None]:
        return [capture.load.request.imported for capture in self.captures]

    @property
    def at_odds(self) -> list[Distribution | None]:
        return [self.first.own.owner, self.first.winner.owner]

    def shared(self, analysis: Analysis) -> str | None:
        """The load with RTLD_GLOBAL of which this may be only one victim."""
        request = self.first.global_request
        if not (request and request.line):
            return None
        where = place(analysis.install.layout, request.line)
        return f"{where} loads {wording.leaf(request.name)} with RTLD_GLOBAL"

    def files(self, analysis: Analysis) -> list[str]:
        first = self.first
        others = (lib for c in self.captures for lib in (c.asker, c.winner, c.own))
        return [analysis.display(library) for library in (first.asker, first.winner, *others)]


@lru_cache(maxsize=1)
def causes(analysis: Analysis) -> list[Cause]:
    grouped: dict[tuple[Distribution | None, Distribution | None, object], list[Capture]]
    grouped = defaultdict(list)
    largest_known: dict[tuple[Library, Library], Component] = {}
    for capture in sorted(
        _captures(analysis), key=lambda c: (not c.component.is_listed, -len(c.taken))
    ):
        if any(map(analysis.is_subject, (capture.asker, capture.own, capture.winner))):
            # A library may have stray prefixes, so the unknown ones of one winner go together.
            library: object = capture.component
            if capture.component.is_listed:
                largest_known.setdefault((capture.own, capture.winner), capture.component)
            else:
                library = largest_known.get((capture.own, capture.winner), capture.winner)
            grouped[capture.own.owner, capture.winner.owner, library].append(capture)
    found = []
    for captures in _joined_by_cause(map(_with_dormant_copies, grouped.values())):
        captures.sort(
            key=lambda c: (
                not c.scenario.is_reached,
                not c.kept,
                c.asker is not c.own,
                -len(c.taken),
            )
        )
        found.append(Cause(tuple(captures), captures[0].scenario.is_reached))
    return found


def _joined_by_cause(groups: Iterable[list[Capture]]) -> Iterable[list[Capture]]:
    joined: dict[object, list[Capture]] = defaultdict(list)
    for index, captures in enumerate(groups):
        first, is_split = captures[0], any(capture.kept for capture in captures)
        key: object = index
        if first.is_whole_copy and first.global_request:
            key = first.global_request.line, first.own.owner, is_split
        elif first.reason is Reason.FLAT:  # whoever came first wins, so the fault is the asker's
            key = first.component, first.own.owner, is_split
        joined[key] += captures
    return joined.values()


def _with_dormant_copies(captures: list[Capture]) -> list[Capture]:
    """A bundled library whose users all go elsewhere never runs, so its own split is harmless."""
    users = [capture for capture in captures if capture.asker is not capture.own]
    dormant = {c.own for c in users if c.is_whole_copy} - {c.own for c in users if c.kept}
    return [replace(c, kept=frozenset()) if c.own in dormant else c for c in captures]


def _captures(analysis: Analysis) -> Iterator[Capture]:
    seen = set()
    for loaded, load, scenario in analysis.distinctly_bound:
        # A program is a process of its own, built together with what it loads.
        if load.request.purpose is Purpose.PROGRAM or not loaded.library.owner:
            continue
        elsewhere = [b for b in loaded.bindings if _may_be_captured(b, loaded.library)]
        key = (loaded.library, scenario.is_reached, *((b.target, b.names) for b in elsewhere))
        if not elsewhere or key in seen:
            continue
        seen.add(key)
        for (own, winner), (names, reason) in _diverted(loaded, elsewhere).items():
            if not are_identical(own, winner):
                is_meant = _overrides_its_helper(scenario, winner, own)
                kept = set() if is_meant else _staying(loaded, own, winner)
                for component, taken, rest in _by_library(own, winner, names, kept):
                    yield Capture(
                        loaded.library, own, winner, component, taken, rest, reason, load, scenario
                    )


def _overrides_its_helper(scenario: Scenario, winner: Library, own: Library) -> bool:
    """A bundled library that links to the other was built with it, and always comes first."""
    loaded = scenario.process.loaded.get(winner)
    is_linked = loaded is not None and any(edge.target.library is own for edge in loaded.edges)
    return is_linked and winner.owner is own.owner and not winner.image.entry_points


def _may_be_captured(bindings: Bindings, asker: Library) -> bool:
    return (
        bindings.outcome is Outcome.BOUND
        and bindings.target is not asker
        and bindings.references.lookup in (Lookup.SCOPE, Lookup.COALESCE)
        # Where the winner is weak or unique, sharing is what the language asks for.
        and bindings.reason not in (Reason.FIRST_WEAK, Reason.UNIQUE)
    )


def _diverted(
    loaded: Loaded, elsewhere: list[Bindings]
) -> dict[tuple[Library, Library], tuple[set[bytes], Reason]]:
    """The names for which the asker's own closure would have given another definition."""
    found: dict[tuple[Library, Library], tuple[set[bytes], Reason]] = {}
    closure = [member.library for member in loaded.closure()]
    for bindings in elsewhere:
        pending, references = bindings.names, bindings.references
        is_versioned = references.need is not None
        for own in [loaded.edges[references.need or 0].target.library] if is_versioned else closure:
            if own is bindings.target or bindings.target is None:
                break
            meant = pending & own.exported
            if not meant:
                continue
            pending -= meant
            if bindings.reason is not Reason.STRONG_BEATS_WEAK:
                meant -= own.among(meant, Trait.VAGUE)
            meant = _without_inlines(own, meant)
            if meant and own.owner:
                found.setdefault((own, bindings.target), (set(), bindings.reason))[0].update(meant)
    return found


def _staying(loaded: Loaded, own: Library, winner: Library) -> set[bytes]:
    names: set[bytes] = set()
    for bindings in loaded.bindings:
        if bindings.target is own and bindings.outcome is Outcome.BOUND:
            names |= bindings.names - winner.exported
    # A weak C function is part of its library; a weak C++ one is a template or inline.
    vague = own.among(names, Trait.VAGUE)
    plain = own.image.plain_name
    names -= {name for name in vague if not own.image.coalesces or is_cxx(plain(name))}
    return set(_without_inlines(own, names))


def _without_inlines(own: Library, names: Iterable[bytes]) -> frozenset[bytes]:
    """Drop what comes from headers, whatever its strength: templates, statics and constants."""
    plain, traits = own.image.plain_name, own.image.exports

    def is_inline(name: bytes) -> bool:
        is_constant = traits.get(name, 0) & (Trait.DATA | Trait.MUTABLE) == Trait.DATA
        return is_cxx(plain(name)) and (is_constant or is_emitted_by_its_users(plain(name)))

    return frozenset(name for name in names if not is_inline(name))


def _by_library(
    own: Library, winner: Library, taken: set[bytes], kept: set[bytes]
) -> Iterator[tuple[Component, frozenset[bytes], frozenset[bytes]]]:
    taken_groups = group(own.image, taken)
    if not taken_groups:
        return
    kept_groups = group(own.image, kept)
    if _are_builds_of_one_library(own, winner):  # so its names need no common prefix
        known = [component for component in taken_groups if component.is_listed]
        whole = (
            known[0] if len(known) == 1 else Component(library_stem(own.name).removeprefix("lib"))
        )
        yield (
            whole,
            frozenset().union(*taken_groups.values()),
            frozenset().union(*kept_groups.values()),
        )
        return
    for component in sorted(taken_groups, key=lambda component: component.name):
        # A name like `error` makes its holder no copy of the C library, whatever else begins so.
        is_namesake = not winner.owner and not component.is_listed
        is_namesake &= all(
            is_platform_name(own.image.plain_name(n)) for n in taken_groups[component]
        )
        rest = () if is_namesake else kept_groups[component]
        names = taken_groups[component]
        if component.is_listed and len(names) + len(rest) == 1 and _is_stray(own, *names):
            yield Component(text(own.image.plain_name(*names))), frozenset(names), frozenset()
            continue
        yield component, frozenset(taken_groups[component]), frozenset(rest)


def _is_stray(holder: Library, name: bytes) -> bool:
    """A lone name with a library's prefix, such as `ERR_print`, is no copy of that library."""
    plain = holder.image.plain_name(name)
    end = name.find(b"_", len(name) - len(plain.lstrip(b"_")))
    if end < 0 or is_cxx(plain):
        return False
    return sum(other.startswith(name[:end]) for other in holder.exported) == 1


def _are_builds_of_one_library(one: Library, other: Library) -> bool:
    return library_stem(one.name) == library_stem(other.name) and not one.image.entry_points


def are_identical(one: Library, other: Library) -> bool:
    if one.binary is None or other.binary is None or one.binary.file.size != other.binary.file.size:
        return False
    return one.binary.content_key == other.binary.content_key


def mechanism(analysis: Analysis, capture: Capture) -> str:
    """Why the other copy wins, as a sentence."""
    winner = wording.leaf(capture.winner.name)
    if capture.reason is Reason.STRONG_BEATS_WEAK:
        return "its definitions are weak and exported, and on macOS a strong export elsewhere wins."
    if capture.reason is Reason.FLAT:
        return f"it looks the names up in the flat namespace, where {winner} was loaded first."
    if capture.reason is Reason.LOCAL_SCOPE:
        root = capture.load.root.target.library
        if root is capture.winner:
            return f"{winner} is searched before the libraries that it loads."
        return f"both are loaded for {wording.leaf(root.name)}, and {winner} is searched first."
    request = capture.global_request
    if request and request.line:
        where, opened = place(analysis.install.layout, request.line), request.name
        is_itself = library_stem(opened) == library_stem(winner)
        return (
            f"{where} loads {wording.leaf(opened)} with RTLD_GLOBAL, so "
            f"{'it is' if is_itself else 'the libraries that it needs are'} searched before any "
            "later copy."
        )
    return f"{winner} is in the global scope, which is searched before any module's own copy."


def order_remark(analysis: Analysis, cause: Cause) -> str:
    """Names the import that brings the winner, if the package alone would not load it."""
    first = cause.first
    if any(capture.scenario.is_plain for capture in cause.captures):
        return ""
    return f" when {analysis.import_that_brings(first.winner)} is imported first"


def _can_be_rebound(capture: Capture) -> bool:
    """An ELF reference can be tied to its own file only; a Mach-O one, to a dependency too."""
    return capture.asker is capture.own or bool(_need_for_own_copy(capture))


def _need_for_own_copy(capture: Capture) -> str | None:
    """The name under which a Mach-O asker links to the copy that it was meant to use."""
    edges = capture.scenario.process.loaded[capture.asker].edges
    linked = (edge.need.name for edge in edges if edge.target.library is capture.own)
    return next(linked, None) if capture.own.image.format is Format.MACHO else None


def advice(analysis: Analysis, cause: Cause, is_note: bool) -> Iterator[Remedy | str]:
    first = cause.first
    name = first.component.name
    if first.reason is Reason.FLAT and first.asker is not first.own:
        asker, own = wording.leaf(first.asker.name), wording.leaf(first.own.name)
        yield f"link {asker} directly to {own}, and without -flat_namespace"
    elif first.asker is not first.own or first.is_whole_copy:
        yield f"link {name} statically and hide it, or give its symbols a prefix of their own"
    elif analysis.install.machine.platform.is_linux:
        yield (
            f"build {name} with -fvisibility=hidden, or link "
            f"{wording.leaf(first.own.name)} with -Wl,--exclude-libs,ALL or -Wl,-Bsymbolic"
        )
    else:
        yield f"build {name} with -fvisibility=hidden, or link its archive with -load_hidden"
    if first.asker is first.own and not first.is_whole_copy:
        yield fix_command.VISIBILITY_SETTINGS
    if not is_note and all(map(_can_be_rebound, cause.captures)):
        rivals = (capture.winner.owner for capture in cause.captures)
        yield from fix_command.advice(analysis, first.asker.owner, rivals)
    if first.global_request and first.winner.owner:
        yield f"or, in {first.winner.owner.name}, load its copy without RTLD_GLOBAL"
    is_brought_by_winner = first.load.request.owner is not first.asker.owner
    if (is_brought_by_winner or order_remark(analysis, cause)) and cause.is_between_packages:
        own, other = map(analysis.import_that_brings, (first.asker, first.winner))
        if order_helps(analysis, own, other):
            yield until_then(f"import {own} before {other}")
        else:
            yield until_then(f"use {own} and {other} in separate processes")


def order_helps(analysis: Analysis, first: str, second: str) -> bool:
    """Whether, imported in this order, both load and neither captures the other's library."""
    scenario = analysis.try_imports([first, second])
    trial = Analysis(analysis.world, [scenario])
    failed_anyway = {f.load.request.name for f in analysis.failures if f.other is None}
    if any(
        x.fails and not x.request.guard and x.request.name not in failed_anyway for x in trial.loads
    ):
        return False
    owners = {analysis.owner_of_module(first), analysis.owner_of_module(second)}
    return not any({c.own.owner, c.winner.owner} == owners for c in _captures(trial))


def edits(analysis: Analysis, cause: Cause) -> Iterator[tuple[str, Edit]]:
    """The asker is tied to its own copy where it can be. Otherwise the winner stops exporting."""
    for capture in cause.captures:
        asker, own = capture.asker, capture.own
        if asker is own:
            yield analysis.display(asker), Edit(withdraw=capture.taken)
        elif need := _need_for_own_copy(capture):
            redirect = frozenset((name, need) for name in capture.taken | capture.kept)
            yield analysis.display(asker), Edit(redirect=redirect)
        if capture.winner.owner is not asker.owner or not _can_be_rebound(capture):
            yield analysis.display(capture.winner), Edit(withdraw=capture.taken)
