"""The versions of two copies of a library, where their binaries tell."""

from symscope.components.entries import Component, library_named
from symscope.findings.wording import leaf
from symscope.loader.analysis import Analysis
from symscope.loader.model import Library


def of_copies(analysis: Analysis, component: Component, *copies: Library) -> str:
    """A line of evidence, or nothing. The files are read again, so call it only for a finding."""
    entry = library_named(component.name)
    if not entry or not entry.versions:
        return ""
    from symscope.binary.read_contents import strings  # these are slow to import
    from symscope.components.identify import version_in

    known = [
        f"{version} in {leaf(copy.name)}"
        for copy in copies
        if copy.binary
        if (version := version_in(entry, analysis.install.ask(copy.binary, strings) or b""))
    ]
    return f"versions: {', '.join(known)}" if known else ""
