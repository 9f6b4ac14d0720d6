"""The libraries and names that the user's code needs, that the old target had, and that went."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from symscope.binary.model import Format
from symscope.binary.names import scopes
from symscope.commands.diff.own_code import NeededNames, OwnFile
from symscope.commands.diff.pairing import Pair
from symscope.commands.diff.providers import Providers, cause_key
from symscope.commands.exports.results import Library
from symscope.commands.exports.spelling import Spelling, raw
from symscope.components.catalogue import belongs_to_no_library, is_standard
from symscope.findings.records import Finding
from symscope.findings.wording import count, leaf, listing
from symscope.loader.absent import is_platform_name
from symscope.rules.load import missing_library, missing_symbol

_RUNTIME = re.compile(r"(lib(c|m|dl|rt|util|pthread|gcc_s|stdc\+\+|c\+\+|System|objc)\.|ld-)")
_MOST_NAMES_EXPLAINED = 3


@dataclass
class _Loss:
    """What one library of the old target no longer gives."""

    library: Library
    files: dict[str, None] = field(default_factory=dict)
    names: dict[str, str | None] = field(default_factory=dict)  # to the version asked for
    requests: set[str] = field(default_factory=set)


class Losses:
    def __init__(self, pairs: Sequence[Pair], own: Sequence[OwnFile], spelling: Spelling) -> None:
        self._spelling = spelling
        self._files = own
        self._old = Providers((old for old, _ in pairs if old), spelling)
        self._new = Providers((new for _, new in pairs if new), spelling)
        self._own = Providers((file.library for file in own if file.library), spelling)
        self._successors = {old.file: new for old, new in pairs if old and new}
        self._own_exports = frozenset().union(*(f.defined for f in own if f.library))
        self._own_names = self._own_exports.union(*(f.defined for f in own))

    def findings(self) -> Iterator[Finding]:
        libraries: dict[str, _Loss] = {}
        symbols: dict[str, _Loss] = {}
        for file in self._files:
            for request, library in self._lost_libraries(file):
                _entry(libraries, library, file).requests.add(leaf(request))
            for demand in file.demands:
                for name, library in self._lost_names(file, demand).items():
                    # Names that went with their library are no second cause.
                    is_gone = (
                        library.file not in self._successors and cause_key(library) in libraries
                    )
                    loss = _entry(libraries if is_gone else symbols, library, file)
                    loss.names[name] = demand.version
        yield from map(self._missing_library, libraries.values())
        yield from map(self._missing_symbol, symbols.values())

    def _lost_libraries(self, file: OwnFile) -> Iterator[tuple[str, Library]]:
        for request in file.library.needs if file.library else ():
            is_found = self._own.named(request) or self._new.named(request)
            if not is_found and request not in file.optional_needs:
                yield from ((request, library) for library in self._old.named(request)[:1])

    def _lost_names(self, file: OwnFile, demand: NeededNames) -> dict[str, Library]:
        if file.library is None:
            return self._lost_anywhere(demand.names - self._own_names, version="")
        if demand.library and not self._outside([demand.library], self._old):
            return {}  # it comes from the system, a third package or the user's own library
        is_two_level = bool(demand.library) and self._spelling.format is not Format.ELF
        if demand.library and is_two_level:
            names, requests = demand.names, [demand.library]
        else:
            names = demand.names - self._own_exports
            own = self._own.reached([file.library], by_reexport=False)
            requests = [request for library in own for request in library.needs]
        roots = self._outside(requests, self._old)
        heirs = [self._successors[x.file] for x in roots if x.file in self._successors]
        before = self._old.reached(roots, by_reexport=is_two_level)
        after = self._new.reached(
            self._outside(requests, self._new) + heirs, by_reexport=is_two_level
        )
        had = self._old.supplied(names, before, demand.version)
        has = self._new.supplied(names, after, demand.version)
        lost = {name: library for name, library in had.items() if name not in has}
        if demand.library:
            return lost
        lost = {name: library for name, library in lost.items() if not self._is_in_runtime(name)}
        # It may count on a library that someone else loads, unless a stranger has the name.
        strangers = [r for r in requests if not (self._own.named(r) or self._old.named(r))]
        if all(_RUNTIME.match(leaf(request)) for request in strangers):
            lost |= self._lost_anywhere(names.difference(had), version=None)
        return lost

    def _outside(self, requests: Sequence[str], side: Providers) -> list[Library]:
        return [x for name in requests if not self._own.named(name) for x in side.named(name)]

    def _lost_anywhere(self, names: frozenset[str], version: str | None) -> dict[str, Library]:
        had = self._old.supplied(names, self._old.libraries, version)
        has = self._new.supplied(frozenset(had), self._new.libraries, version)
        return {
            n: library for n, library in had.items() if not (n in has or self._is_in_runtime(n))
        }

    def _is_in_runtime(self, name: str) -> bool:
        """Whether the system's runtime has a name too, so that its loss does no harm."""
        plain = self._spelling.plain(name)
        is_class_data = plain.startswith((b"_ZT", b"_ZG")) and scopes(plain)
        if is_class_data:
            return is_standard(plain)
        return is_platform_name(plain) or belongs_to_no_library(plain)

    def _missing_library(self, loss: _Loss) -> Finding:
        heir = self._successors.get(loss.library.file)
        return missing_library.RULE.finding(
            "error",
            [cause_key(loss.library)],
            f"{listing(sorted(loss.requests))} is gone, and {_users(loss)} it",
            evidence=[f"{loss.library.file} " + (f"became {heir.file}" if heir else "was removed")],
            why="a binary asks for a library by the name that it had at link time.",
            fix=["rebuild against the new release, or require the old one"],
            files=[*loss.files, loss.library.file],
            symbols=map(raw, loss.names),
        )

    def _missing_symbol(self, loss: _Loss) -> Finding:
        heir = self._successors.get(loss.library.file)
        file = (heir or loss.library).file
        names = sorted(loss.names, key=lambda name: (len(name), name))
        rest = len(names) - _MOST_NAMES_EXPLAINED
        return missing_symbol.RULE.finding(
            "error",
            [cause_key(loss.library)],
            f"{file} no longer has {count(len(names), 'symbol')} that {_users(loss)}",
            evidence=[
                *(
                    line
                    for name in names[:_MOST_NAMES_EXPLAINED]
                    for line in self._describe_loss(name, loss, heir)
                ),
                f"and {rest:,} more" if rest > 0 else "",
            ],
            why="what was built against the old release no longer links or loads.",
            fix=["rebuild against the new release's headers, or require the old release"],
            files=[*loss.files, file],
            symbols=map(raw, names),
        )

    def _describe_loss(self, name: str, loss: _Loss, heir: Library | None) -> Iterator[str]:
        """Describe a lost name, with what the new target has in its place."""
        spelling, version = self._spelling, loss.names[name]
        yield spelling.shown(name) + (f"@{version}" if version else "")
        if holder := self._new.supplied(frozenset([name]), self._new.libraries).get(name):
            versions = " ".join(holder.versions.get(name, ()))
            yield f"  now only as {versions}" if holder is heir else f"  moved to {holder.file}"
        elif heir and (path := scopes(spelling.plain(name))):
            old = frozenset(loss.library.exports)
            word = path[-1].decode("ascii", "ignore")
            fresh = (n for n in heir.exports if word in n and n not in old)
            if twin := next((n for n in fresh if scopes(spelling.plain(n)) == path), None):
                yield f"  now: {spelling.shown(twin)}"


def _entry(losses: dict[str, _Loss], library: Library, file: OwnFile) -> _Loss:
    loss = losses.setdefault(cause_key(library), _Loss(library))
    loss.files[file.file] = None
    return loss


def _users(loss: _Loss) -> str:
    return f"{listing(map(leaf, loss.files), 1)} need{'s' * (len({*map(leaf, loss.files)}) == 1)}"
