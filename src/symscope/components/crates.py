"""Which of the crates in a build's dependency graph never reach its binary."""

import re
from collections.abc import Callable, Hashable, Iterable, Mapping
from typing import TypeVar

_Id = TypeVar("_Id", bound=Hashable)

# A procedural macro runs in the compiler. Nearly all are built on these, and little else is.
_MACRO_TOOLS = frozenset(("proc-macro2", "quote", "syn"))
_OTHER_MACROS = frozenset(("indoc", "paste", "pastey", "rustversion", "seq-macro"))
# cargo-cyclonedx lists the dependencies for every target. No native module is for one of these.
_FOR_OTHER_TARGETS = re.compile(
    r"wasi|wasip\d|wasm-bindgen|js-sys|web-sys|wit-bindgen(-rt)?|r-efi|redox_\w+|libredox|hermit-abi"
)
_FOR_WINDOWS = re.compile(r"(windows|winapi)([-_].*)?")


def unlinked(
    names: Mapping[_Id, str], needs: Mapping[_Id, Iterable[_Id]], may_be_windows: bool = True
) -> set[_Id]:
    """The macros, the crates for other systems, and whatever only those need."""
    edges = {crate: set(needs.get(crate, ())) for crate in (*names, *needs)}
    roots = edges.keys() - set().union(*edges.values())

    def is_linked(crate: _Id) -> bool:
        name = names.get(crate, "")
        uses_tools = any(names.get(other) in _MACRO_TOOLS for other in edges.get(crate, ()))
        return not (
            (uses_tools and name not in _MACRO_TOOLS)
            or name in _OTHER_MACROS
            or _FOR_OTHER_TARGETS.fullmatch(name)
            or (_FOR_WINDOWS.fullmatch(name) and not may_be_windows)
        )

    return _reached(roots, edges, lambda _: True) - _reached(roots, edges, is_linked)


def _reached(
    roots: set[_Id], edges: Mapping[_Id, set[_Id]], may_enter: Callable[[_Id], bool]
) -> set[_Id]:
    found, pending = set(roots), list(roots)
    while pending:
        fresh = set(filter(may_enter, edges.get(pending.pop(), set()) - found))
        found |= fresh
        pending += fresh
    return found
