"""The libraries that a binary's own code opens, with dlopen or LoadLibrary."""

from collections.abc import Iterator

from symscope.binary.code.facts import Open, Reaction
from symscope.binary.model import Format
from symscope.inputs.install.model import Install
from symscope.loader.model import Library, Load, Loaded, Purpose, Request
from symscope.startup.steps import Mode


def opens_of(install: Install, library: Library) -> tuple[Open, ...]:
    """The system's own libraries are left out."""
    binary = library.binary
    return install.code_of(binary).opens if binary and library.may_open_libraries else ()


def request_for(caller: Loaded, opened: Open, cause: Request | None = None) -> Request:
    """`cause` is the request that loaded the caller."""
    is_global = opened.is_global or (None if caller.image.format is Format.MACHO else False)
    is_caught = cause and opened.reaction is not Reaction.EXITS
    return Request(
        opened.name,
        Purpose.NATIVE,
        Mode(is_global, opened.is_lazy),
        caller.library.owner,
        cause and cause.imported,
        guard=cause.guard if cause and is_caught else None,
        caller=caller,
    )


def at_load(install: Install, load: Load) -> Iterator[tuple[Request, Open]]:
    """What the initialisers and entry points of a load open, those of dependencies first."""
    for loaded in () if load.fails else reversed(load.added):
        for opened in opens_of(install, loaded.library):
            if opened.at_load:
                yield request_for(loaded, opened, load.request), opened
