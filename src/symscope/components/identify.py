"""Which libraries are embedded in one binary, and the evidence for each."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from enum import IntEnum
from functools import cache, cached_property
from itertools import islice
from typing import NamedTuple

from symscope.binary.model import text
from symscope.binary.names import is_cxx, library_stem, readable, scopes
from symscope.binary.read_contents import read_contents
from symscope.binary.source import Buffer
from symscope.components import build_data, families
from symscope.components.entries import Component, name_key
from symscope.components.source_paths import (
    FOR_OTHERS_CODE,
    library_folders,
    names_in_headers,
    source_paths,
)
from symscope.components.symbols import SymbolIndex, any_of, outer_scopes

# The names in C++ type information, which stripping leaves.
_ITANIUM_TYPE = re.compile(rb"\0\*?(N\d{1,2}[A-Za-z_]\w{3,}E)(?=\0)")
_MSVC_TYPE = re.compile(rb"\.\?A[VU]([^\0]+@@)")
# A crate may have the name of a C++ namespace, or start like a C prefix.
_RUST = re.compile(rb"17h[0-9a-f]{16}E")
# So may a Python module that mypyc compiled.
_MYPYC = re.compile(rb"[a-z0-9]+___")
# Code that finds a library with dlopen names its pointers after the functions.
_POINTER_ENDINGS = (b"_ptr", b"_pfn", b"_fptr")
# Type information, a constructor or a destructor.
_MARK_OF_A_CLASS = re.compile(rb"_ZT[VIS]\d|_ZN\d\w*?[CD][012]E|\?\?[01]")
_PLUG_IN_ENTRIES = (b"PyInit_", b"qt_plugin_instance")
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
    component: Component
    version: str | None
    evidence: tuple[str, ...]
    weight: Weight = Weight.PROOF


class Traces:
    """All that can betray a library in one binary. Raises MalformedBinary."""

    def __init__(self, content: Buffer, file_name: str) -> None:
        self.file_name = file_name
        self.contents = read_contents(content)
        self.strings = self.contents.strings()
        self.types = {b"_ZTS" + name for name in _ITANIUM_TYPE.findall(self.strings)}
        self.types |= {b"?" + name for name in _MSVC_TYPE.findall(self.strings)}
        self.defined = self.contents.defined | self.types
        # Claimed by one Identifier, so that the next passes them over.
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
        names = (name for name in self.defined - self.explained if not _RUST.search(name))
        scopes = outer_scopes(names)
        for imported in outer_scopes(self.contents.imported):
            del scopes[imported]
        return scopes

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


class Identifier:
    def __init__(self, components: Sequence[Component]) -> None:
        self.components = list({c.name: c for c in reversed(components)}.values())[::-1]
        self._by_spelling = {key: c for c in reversed(self.components) for key in c.spellings}
        self._symbols = SymbolIndex(self.components)
        # Nearly every binary needs the same few system libraries.
        self.owners_of_file = cache(self._owners_of_file)
        literals = [f.encode() for c in self.components for s in c.strings for f in _forms_of(s)]
        self._literals = any_of(literals)
        self._shortest_literal = min(map(len, literals), default=0)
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
        contents = traces.contents
        owners = (owner for need in contents.needs for owner in self.owners_of_file(need))
        return {*self._sorted(contents.imported), *owners}

    def named(self, name: str) -> Component | None:
        return self._by_spelling.get(name_key(name))

    def owner_of_folder(self, name: str) -> Component | None:
        """Also of a variant, such as boringssl-with-bazel."""
        return self.named(name) or self.named(
            re.sub(r"[-_](with-.*|cpp|cmake|sys|ep|git)$", "", name)
        )

    def _owners_of_file(self, file_name: str) -> tuple[Component, ...]:
        return tuple(c for c in self.components if c.files and c.owns_file(file_name))

    def _by_file_name(self, traces: Traces) -> Iterator[_Clue]:
        # A binding or plug-in is often named after its library, and an import library always is.
        is_module = any(symbol.startswith(_PLUG_IN_ENTRIES) for symbol in traces.contents.defined)
        name = traces.file_name
        # A program called uv is not libuv.
        is_library = name.startswith("lib") or _LIBRARY_SUFFIX.search(
            name.lower().encode(errors="replace")
        )
        if traces.contents.data and is_library and not is_module and name[-4:].lower() != ".lib":
            yield from (_Clue(owner, _BY_FILE_NAME) for owner in self.owners_of_file(name))

    def _by_symbols(self, traces: Traces) -> Iterator[_Clue]:
        # A library refers weakly to its own thread-local initialisers, which need not exist.
        needed = {name for name in traces.contents.imported if not name.startswith(b"_ZTH")}
        defined, imported = self._sorted(traces.defined - traces.explained), self._sorted(needed)
        for component, names in defined.items():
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

    def _sorted(self, names: set[bytes]) -> dict[Component, list[bytes]]:
        groups = defaultdict(list)
        for name in names:
            component = self._symbols.owner_of(name, maybe_moved=True)
            if component and not _only_resembles(name):
                groups[component].append(name)
        return groups

    def _by_template_arguments(self, traces: Traces) -> Iterator[_Clue]:
        """Inlining may leave a header-only library only within the names of others."""
        wanted = traces.defined if self._by_template_scope else ()
        names = b"\0".join(n for n in wanted if is_cxx(n) and not _RUST.search(n))
        uses = Counter(
            map(self._by_template_scope.__getitem__, self._template_scopes.findall(names))
        )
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
        """Other libraries' names are also on the code that only calls them."""
        for name, path in names_in_headers(traces.paths).items():
            component = self.named(name)
            is_distinctive = len(name) >= _DISTINCTIVE_LENGTH or f"include/{name}/" in path
            if component and component.role == "headers" and is_distinctive:
                # concurrent_queue.h need not be concurrentqueue's.
                spelt = {_snake_case(own) for own in (component.name, *component.aliases)}
                is_sure = _snake_case(name) in spelt and not _is_stray(name, path, component)
                yield _Clue(component, f"the source path {path}", Weight(is_sure))

    def _literals_in(self, strings: bytes) -> set[bytes]:
        """Much of a binary's text is repeated, or too short to be worth the search."""
        shortest = self._shortest_literal
        runs = {run for run in strings.split(b"\0") if len(run) >= shortest} if shortest else ()
        return set(self._literals.findall(b"\0".join(runs)))

    def _by_data(self, traces: Traces) -> Iterator[_Clue]:
        # One literal may lie within another, so each is sought again among the matches.
        seen = text(b"\0".join(self._literals_in(traces.strings)))
        # A translation into Rust or Go keeps the original's messages and tables.
        for component in (c for c in self.components if traces.package_names.isdisjoint(c.ports)):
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
    is_pointer = name.endswith(_POINTER_ENDINGS) and not is_cxx(name)
    return is_pointer or bool(_RUST.search(name) or _MYPYC.match(name))


def _is_namesake(clues: list[_Clue], traces: Traces) -> bool:
    """Such as a JDK's libzip.so: named like a library, and with none of its symbols or strings."""
    component, stem = clues[0].component, library_stem(traces.file_name)
    is_its_main_file = name_key(stem) == name_key(component.name)
    is_recognisable = bool(component.prefixes and component.strings)
    return is_its_main_file and is_recognisable and all(c.reason == _BY_FILE_NAME for c in clues)


def _is_stray(name: str, path: str, component: Component) -> bool:
    """A lone skiplist.h among a project's own headers is its own, unless the strings agree."""
    folders = re.split(r"[/\\]", path)[:-1]
    is_set_apart = name in folders or any(map(FOR_OTHERS_CODE.fullmatch, folders))
    return bool(component.strings) and not is_set_apart


def _without_namesakes(component: Component, names: list[bytes]) -> list[bytes]:
    """A class such as AIS_RubberBand is no private copy of the namespace RubberBand."""
    outermost = (scopes(name) for name in names if _MARK_OF_A_CLASS.match(name))
    classes = {text(path[0]) for path in outermost if len(path) == 1}
    unlisted = classes - {*component.names, *component.namespaces}
    alien = {name.encode() for name in unlisted if not name.startswith(component.prefixes)}
    return [name for name in names if alien.isdisjoint(scopes(name)[:1])] if alien else names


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
