"""The new name of every symbol, decided once for all the archives."""

from collections.abc import Iterator, Sequence

from symscope.binary.linkable import Linkage
from symscope.binary.model import text
from symscope.commands.rename import mangled
from symscope.commands.rename.libraries import Library, Unit
from symscope.commands.rename.shared import is_runtime, outermost_scope
from symscope.commands.rename.spelling import Decoration, is_identifier, is_mangled, spelling_of
from symscope.errors import InputError

# The body of a weak definition in COFF: a global, named after two of its object's symbols.
_WEAK_BODY = b".weak."


class NamePlan:
    def __init__(self, libraries: Sequence[Library], prefix: bytes) -> None:
        self.prefix = prefix
        self.c_names: set[bytes] = set()
        self.cxx_scopes: set[bytes] = set()
        for library in libraries:
            self._take_names_of(library)
        self._identifiers = set(filter(is_identifier, self.c_names | self.cxx_scopes))
        self._new_cxx_names: dict[bytes, bytes] = {}
        self._refuse_clashes(libraries)

    def new_name(self, name: bytes, decoration: Decoration) -> bytes:
        if name.startswith(_WEAK_BODY):
            return _WEAK_BODY + self.prefix + name.removeprefix(_WEAK_BODY)
        spelling = spelling_of(name, decoration)
        core = spelling.core
        if core in self.c_names:
            return spelling.with_core(self.prefix + core)
        if not is_mangled(core):
            return name
        if core not in self._new_cxx_names:
            self._new_cxx_names[core] = mangled.with_prefix(core, self._identifiers, self.prefix)
        return spelling.with_core(self._new_cxx_names[core])

    def changes(self, unit: Unit) -> dict[bytes, bytes]:
        """The symbols of one object that get a new name."""
        naming = unit.naming
        names = (*naming.defined, *naming.undefined, *(name for name, _ in naming.groups))
        new = {name: self.new_name(name, unit.decoration) for name in names}
        # Of two groups with one signature the linker drops the second, whatever it defines.
        for signature, held in naming.groups:
            if new[signature] == signature and any(new[name] != name for name in held):
                if not signature or signature in naming.defined:
                    raise InputError(
                        f"{unit.label}: the COMDAT group of {text(held[0])} has a signature that "
                        "can't be renamed; rebuild with the header of --header-only"
                    )
                new[signature] = self.prefix + signature
        return {old: name for old, name in new.items() if name != old}

    def _take_names_of(self, library: Library) -> None:
        c_names, cxx_scopes = set(), set()
        for core, linkage in (pair for unit in library.units for pair in _definitions(unit)):
            if not is_mangled(core):
                if not is_runtime(core, linkage):
                    c_names.add(core)
            # Templates and inline functions alone may come from any library's headers.
            elif not linkage & Linkage.VAGUE and (scope := outermost_scope(core)):
                cxx_scopes.add(scope)
        names = c_names | cxx_scopes
        if names and all(name.startswith(self.prefix) for name in names):
            raise InputError(
                f"{library.path}: all its names start with {text(self.prefix)} already; "
                "give the original archive, or another prefix"
            )
        self.c_names |= c_names
        self.cxx_scopes |= cxx_scopes

    def _refuse_clashes(self, libraries: Sequence[Library]) -> None:
        for unit in (unit for library in libraries for unit in library.units):
            for name in (*unit.naming.defined, *unit.naming.undefined):
                core = spelling_of(name, unit.decoration).core
                used = outermost_scope(core) if is_mangled(core) else core
                if used and used.startswith(self.prefix):
                    old = used.removeprefix(self.prefix)
                    if old in self.c_names or old in self.cxx_scopes:
                        raise InputError(
                            f"{unit.label}: it has the name {text(used)} already, which "
                            f"{text(old)} would get; choose another prefix"
                        )


def _definitions(unit: Unit) -> Iterator[tuple[bytes, int]]:
    defined = unit.facts.defined
    # /ALTERNATENAME is MSVC's weak definition.
    aliases = {
        name: Linkage.WEAK | defined[default]
        for name, default in unit.facts.directives.alternates
        if default in defined and not default.startswith(_WEAK_BODY)
    }
    for name, linkage in (aliases | defined).items():
        spelling = spelling_of(name, unit.decoration)
        if spelling.core and not spelling.pointer and not name.startswith(_WEAK_BODY):
            yield spelling.core, linkage
