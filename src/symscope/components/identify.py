"""Which libraries are embedded in one binary, and the evidence for each."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence, Set
from dataclasses import dataclass
from enum import IntEnum
from fnmatch import fnmatchcase
from functools import cache, cached_property
from itertools import chain, filterfalse, islice
from typing import NamedTuple

from symscope.binary.model import MODULE_ENTRY_PREFIXES, text
from symscope.binary.names import by_scope, is_cxx, library_stem, readable, scopes
from symscope.binary.read_contents import read_contents
from symscope.binary.source import Buffer
from symscope.components import build_data, families
from symscope.components.entries import Component, name_key
from symscope.components.literals import LiteralSearch
from symscope.components.source_paths import (
    FOR_OTHERS_CODE,
    library_folders,
    names_in_headers,
    source_paths,
)
from symscope.components.symbols import SymbolIndex, any_of, outer_scope

# The names in C++ type information, which stripping leaves.
_ITANIUM_TYPE = re.compile(rb"\0\*?(N\d{1,2}[A-Za-z_]\w{3,}E)(?=\0)")
_MSVC_TYPE = re.compile(rb"\.\?A[VU]([^\0]+@@)")
# A crate may have the name of a C++ namespace, or start like a C prefix.
_RUST = re.compile(rb"17h[0-9a-f]{16}E")
# A Python module that mypyc compiled may start like a C prefix too.
_MYPYC = re.compile(rb"[a-z0-9]+___")
# Code that finds a library with dlopen names its pointers after the functions.
_POINTER_ENDINGS = (b"_ptr", b"_pfn", b"_fptr")
# Type information, a constructor or a destructor.
_MARK_OF_A_CLASS = re.compile(rb"_ZT[VIS]\d|_ZN\d\w*?[CD][012]E|\?\?[01]")
_PLUG_IN_ENTRIES = (*MODULE_ENTRY_PREFIXES, b"qt_plugin_instance")
_BY_FILE_NAME = "its file's name"
_LEAST_USES = 3
_LIBRARY_SUFFIX = re.compile(rb"[.](?:so|dylib|dll)\b")
_RUST_OR_GO = (b"/rustc/", b"RUST_BACKTRACE", b" Go buildinf:")
_REST_OF_C_STRING = re.compile(rb"[ -~\t\n]{0,200}\0")
# Headers leave a few definitions in a binary that only imports their library.
_DEFINED_PER_IMPORTED = 3
# Anyone's header may be called date.h or frozen.h.
_DISTINCTIVE_LENGTH = 7


class Weight(IntEnum):
    HINT = 0  # enough only for a library that the package's notices name
    PROOF = 1


class _Clue(NamedTuple):
    component: Component
    reason: str
    weight: Weight = Weight.PROOF
    version: str | None = None


@dataclass(frozen=True)
class Sighting:
    """A library that was recognised in one binary."""

    component: Component
    version: str | None
    evidence: tuple[str, ...]
    weight: Weight = Weight.PROOF


class Traces:
    """The signs of libraries in one binary. Raises MalformedBinary."""

    def __init__(self, content: Buffer, file_name: str) -> None:
        self.file_name = file_name
        self.contents = read_contents(content)
        self.strings = self.contents.strings()
        self.types = {b"_ZTS" + name for name in _ITANIUM_TYPE.findall(self.strings)}
        self.types |= {b"?" + name for name in _MSVC_TYPE.findall(self.strings)}
        # Its symbols and type names, in the groups of `by_scope`; and its C++ ones, joined by NUL.
        self.defined = by_scope(self.contents.defined | self.types)
        self.mangled = _joined_cxx_names(self.defined)
        if _RUST.search(self.mangled):
            self.defined = by_scope(filterfalse(_RUST.search, chain(*self.defined.values())))
            self.mangled = _joined_cxx_names(self.defined)
        # A library refers weakly to its own thread-local initialisers, which need not exist.
        needed = (name for name in self.contents.imported if not name.startswith(b"_ZTH"))
        self.imported = by_scope(filterfalse(_RUST.search, needed))
        # Names that one Identifier has attributed to a library, so that the next skips them.
        self.explained: set[bytes] = set()
        self.paths = source_paths(self.strings, self.contents.source_files)
        self.folders = list(library_folders(self.paths))
        self.by_convention = dict(families.members(self.contents, self.strings))
        self.packages = [
            Sighting(component, version, (how,))
            for component, version, how in build_data.dependencies(self.contents, self.strings)
        ]
        self.package_names = {package.component.name for package in self.packages}

    @cached_property
    def has_rust_or_go(self) -> bool:
        return bool(self.packages) or any(mark in self.strings for mark in _RUST_OR_GO)

    @cached_property
    def unknown_scopes(self) -> Counter[str]:
        """The namespaces and prefixes that it defines and doesn't import. Read after `identify`."""
        counts: Counter[str] = Counter()
        imported = set(map(outer_scope, self.contents.imported))
        for names in self.defined.values():
            if (scope := outer_scope(names[0])) and scope not in imported:
                counts[scope] += len(names) - len(self.explained.intersection(names))
        return counts

    def may_be_from_c(self, literal: str) -> bool:
        """A translation keeps a library's messages, but Rust and Go don't end theirs with NUL."""
        if not self.has_rust_or_go:
            return True
        wanted = literal.encode()
        for part in self.contents.data:
            at = -1
            while (at := part.find(wanted, at + 1)) >= 0:
                if _REST_OF_C_STRING.match(part, at + len(wanted)):
                    return True
        return False


def _joined_cxx_names(groups: Mapping[bytes, list[bytes]]) -> bytes:
    return b"\0".join(chain(*(names for start, names in groups.items() if is_cxx(start))))


class Identifier:
    """Recognises a set of libraries. Of two entries with one name, the earlier counts."""

    def __init__(self, components: Sequence[Component]) -> None:
        self.components = list({c.name: c for c in reversed(components)}.values())[::-1]
        self._by_spelling = {key: c for c in reversed(self.components) for key in c.spellings}
        self._symbols = SymbolIndex(self.components)
        # Nearly every binary needs the same few system libraries.
        self.owners_of_file = cache(self._owners_of_file)
        self._by_literal: dict[bytes, list[Component]] = defaultdict(list)
        for component in self.components:
            for form in chain(*map(_forms_of, component.strings)):
                self._by_literal[form.encode()].append(component)
        self._literals = LiteralSearch(self._by_literal)
        self._with_constants = [component for component in self.components if component.constants]
        self._by_glob = [(glob, c) for c in self.components for glob in c.files]
        self._by_template_scope = {
            scope: c
            for c in self.components
            if c.role == "headers"
            for scope in _spelt_within_names(c)
        }
        self._template_scopes = any_of(self._by_template_scope)

    def identify(self, traces: Traces) -> list[Sighting]:
        if not self.components:
            return []
        clues: dict[Component, list[_Clue]] = defaultdict(list)
        for clue in (
            *self._by_file_name(traces),
            *self._by_symbols(traces),
            *self._by_data(traces),
            *self._by_source_paths(traces),
            *self._by_header_names(traces),
            *self._by_template_arguments(traces),
        ):
            clues[clue.component].append(clue)
        found = [_sighting(own, traces) for own in clues.values() if not _is_namesake(own, traces)]
        superseded = {name for s in found if s.weight for name in s.component.supersedes}
        return [sighting for sighting in found if sighting.component.name not in superseded]

    def imported_by(self, traces: Traces) -> set[Component]:
        owners = (owner for need in traces.contents.needs for owner in self.owners_of_file(need))
        return {*self._by_owner(traces.imported), *owners}

    def named(self, name: str) -> Component | None:
        return self._by_spelling.get(name_key(name))

    def owner_of_folder(self, name: str) -> Component | None:
        """The library that a folder is named after, perhaps as in boringssl-with-bazel."""
        return self.named(name) or self.named(
            re.sub(r"[-_](with-.*|cpp|cmake|sys|ep|git)$", "", name)
        )

    def _owners_of_file(self, file_name: str) -> tuple[Component, ...]:
        stem = library_stem(file_name).lower()
        # Comparing the first letters saves compiling nearly all the globs.
        likely = (pair for pair in self._by_glob if stem.startswith(_fixed_start(pair[0])))
        return tuple(dict.fromkeys(owner for glob, owner in likely if fnmatchcase(stem, glob)))

    def _by_file_name(self, traces: Traces) -> Iterator[_Clue]:
        # A binding or plug-in is often named after its library, and an import library always is.
        is_module = any(symbol.startswith(_PLUG_IN_ENTRIES) for symbol in traces.defined)
        name = traces.file_name
        # A program called uv is not libuv.
        is_library = name.startswith("lib") or _LIBRARY_SUFFIX.search(
            name.lower().encode(errors="replace")
        )
        if traces.contents.data and is_library and not is_module and name[-4:].lower() != ".lib":
            yield from (_Clue(owner, _BY_FILE_NAME) for owner in self.owners_of_file(name))

    def _by_symbols(self, traces: Traces) -> Iterator[_Clue]:
        imported = self._by_owner(traces.imported)
        for component, names in self._by_owner(traces.defined, traces.explained).items():
            names = _without_namesakes(component, names)
            least = component.least_symbols
            if component in imported and component.role != "headers":
                names = [name for name in names if not is_cxx(name)]
                least = max(least, _DEFINED_PER_IMPORTED * len(imported[component]))
            if len(names) >= least or (component not in imported and 3 * len(names) >= least):
                first = min(names, key=lambda name: (name in traces.types, len(name), name))
                kind = "type name" if first in traces.types else "symbol"
                shown = readable(text(first)).removeprefix("typeinfo name for ")[:80]
                reason = f"{len(names):,} {kind}{'s' * (len(names) > 1)}, such as {shown}"
                traces.explained.update(names if len(names) >= least else ())
                yield _Clue(component, reason, Weight(len(names) >= least))

    def _by_owner(
        self, groups: Mapping[bytes, list[bytes]], without: Set[bytes] = frozenset()
    ) -> dict[Component, list[bytes]]:
        return {
            component: own
            for component, names in self._symbols.by_owner(groups, maybe_moved=True).items()
            if (own := [n for n in names if n not in without and not _only_resembles(n)])
        }

    def _by_template_arguments(self, traces: Traces) -> Iterator[_Clue]:
        """Inlining may leave a header-only library only within the names of others."""
        found = self._template_scopes.findall(traces.mangled) if self._by_template_scope else ()
        uses = Counter(map(self._by_template_scope.__getitem__, found))
        for component, count in uses.items():
            weight = Weight(count >= max(_LEAST_USES, component.least_symbols))
            yield _Clue(component, "its types, in the names of other code", weight)

    def _by_source_paths(self, traces: Traces) -> Iterator[_Clue]:
        clues: dict[Component, _Clue] = {}
        for folder in traces.folders:
            component = self.owner_of_folder(folder.name)
            if component and (folder.holds_compiled_code or component.role == "headers"):
                reason = f"the source path {folder.path}"
                # A folder called config or magic need not be libconfig's or libmagic's.
                is_exact = folder.name.lower() != component.name.lower()[3:]
                clues.setdefault(
                    component, _Clue(component, reason, Weight(is_exact), folder.version)
                )
        yield from clues.values()

    def _by_header_names(self, traces: Traces) -> Iterator[_Clue]:
        """Only for header-only libraries: any caller of a compiled one includes its headers."""
        for name, path in names_in_headers(traces.paths).items():
            component = self.named(name)
            is_distinctive = len(name) >= _DISTINCTIVE_LENGTH or f"include/{name}/" in path
            if component and component.role == "headers" and is_distinctive:
                # concurrent_queue.h need not be concurrentqueue's.
                spelt = {_snake_case(own) for own in (component.name, *component.aliases)}
                is_sure = _snake_case(name) in spelt and not _is_projects_own_header(
                    name, path, component
                )
                yield _Clue(component, f"the source path {path}", Weight(is_sure))

    def _by_data(self, traces: Traces) -> Iterator[_Clue]:
        found = self._literals.found_in(traces.strings)
        seen = set(map(text, found))
        likely = dict.fromkeys(
            chain(*map(self._by_literal.__getitem__, found), self._with_constants)
        )
        # A translation into Rust or Go keeps the original's messages and tables.
        for component in (c for c in likely if traces.package_names.isdisjoint(c.ports)):
            least = min(component.least_strings, len(component.strings + component.constants))
            present = (
                form
                for literal in component.strings
                for form in islice(filter(seen.__contains__, _forms_of(literal)), 1)
            )
            literals = islice(filter(traces.may_be_from_c, present), least)
            reasons = [f"the string {literal!r}" for literal in literals]
            for constant in component.constants if len(reasons) < least else ():
                if any(bytes.fromhex(constant) in part for part in traces.contents.data):
                    reasons.append(f"the table {constant[:16]}…")
            if len(reasons) >= least:
                yield from (_Clue(component, reason) for reason in reasons[:least])


def _only_resembles(name: bytes) -> bool:
    """Whether a C name has a library's prefix for another reason than being its symbol."""
    return not is_cxx(name) and (name.endswith(_POINTER_ENDINGS) or bool(_MYPYC.match(name)))


def _is_namesake(clues: list[_Clue], traces: Traces) -> bool:
    """Whether a file only has a library's name, as a JDK's libzip.so does."""
    component, stem = clues[0].component, library_stem(traces.file_name)
    is_its_main_file = name_key(stem) == name_key(component.name)
    is_recognisable = bool(component.prefixes and component.strings)
    return is_its_main_file and is_recognisable and all(c.reason == _BY_FILE_NAME for c in clues)


def _is_projects_own_header(name: str, path: str, component: Component) -> bool:
    """A lone skiplist.h among a project's own headers is its own, unless the strings agree."""
    folders = re.split(r"[/\\]", path)[:-1]
    is_set_apart = name in folders or any(map(FOR_OTHERS_CODE.fullmatch, folders))
    return bool(component.strings) and not is_set_apart


def _without_namesakes(component: Component, names: list[bytes]) -> list[bytes]:
    """A class such as AIS_RubberBand is no private copy of the namespace RubberBand."""
    outermost = map(scopes, filter(_MARK_OF_A_CLASS.match, names))
    classes = {text(path[0]) for path in outermost if len(path) == 1}
    unlisted = classes - {*component.names, *component.namespaces}
    alien = {name.encode() for name in unlisted if not name.startswith(component.prefixes)}
    return [name for name in names if alien.isdisjoint(scopes(name)[:1])] if alien else names


@cache
def _fixed_start(glob: str) -> str:
    return re.split(r"[*?[]", glob)[0]


def _snake_case(name: str) -> str:
    return re.sub(r"\W", "_", name.lower())


def _forms_of(literal: str) -> tuple[str, ...]:
    """A source file's path has backslashes if it was compiled on Windows."""
    return (literal, literal.replace("/", "\\")) if "/" in literal else (literal,)


def _spelt_within_names(component: Component) -> Iterator[bytes]:
    """Its namespaces and types, in Itanium's mangling and in Microsoft's."""
    for namespace in component.namespaces:
        parts = namespace.encode().split(b"::")
        yield b"N" + b"".join(b"%d%b" % (len(part), part) for part in parts)
        yield b"@" + b"@".join(reversed(parts)) + b"@@"
    for name in map(str.encode, component.names):
        if len(name) >= _DISTINCTIVE_LENGTH:
            yield from (b"%d%b" % (len(name), name), b"U%b@@" % name)


def _sighting(clues: list[_Clue], traces: Traces) -> Sighting:
    component, weight = clues[0].component, max(clue.weight for clue in clues)
    in_paths = next((clue.version for clue in clues if clue.version), None)
    reasons = tuple(dict.fromkeys(clue.reason for clue in clues if clue.weight == weight))
    return Sighting(component, version_in(component, traces.strings) or in_paths, reasons, weight)


def version_in(component: Component, strings: bytes) -> str | None:
    matches = (re.search(pattern.encode(), strings) for pattern in component.versions)
    return next((text(match[1]).replace("_", ".") for match in matches if match), None)
