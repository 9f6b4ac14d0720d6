"""The versions of two copies of a library, where their binaries tell."""

from contextlib import suppress
from functools import lru_cache

from symscope.binary.source import MalformedBinary
from symscope.components.entries import Component, library_named
from symscope.inputs.files import READ_ERRORS
from symscope.loader.model import Library
from symscope.rules.wording import leaf


def of_copies(component: Component, *copies: Library) -> str:
    """A line of evidence, or nothing. The files are read again, so call it only for a finding."""
    entry = library_named(component.name)
    if not entry or not entry.versions:
        return ""
    from symscope.components.identify import version_in  # these are slow to import

    found = [(version_in(entry, _strings(copy)), copy) for copy in copies]
    known = [f"{version} in {leaf(copy.name)}" for version, copy in found if version]
    return f"versions: {', '.join(known)}" if known else ""


@lru_cache(maxsize=2)
def _strings(library: Library) -> bytes:
    from symscope.binary.read_contents import read_contents

    with suppress(MalformedBinary, *READ_ERRORS):
        if library.binary:
            with library.binary.file.mapped() as content:
                return read_contents(content).strings()
    return b""
