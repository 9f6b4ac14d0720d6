"""Telling a plug-in that can never load from one whose host may bring what it lacks."""

from symscope.components.catalogue import group
from symscope.loader.analysis import Analysis
from symscope.loader.model import MissingSymbols


def can_never_bind(analysis: Analysis, fault: MissingSymbols) -> bool:
    """Whether the names belong to a library that the file does get, and that lacks them."""
    if fault.lazy:
        return False
    if fault.bindings.target:
        return not fault.bindings.target.is_placeholder
    # A name without a version says nothing of its library, except by its prefix or namespace.
    names, image = fault.bindings.names, fault.asker.image
    installed = (x for binary in analysis.install.binaries.values() for x in binary.images)
    if all(names.isdisjoint(other.exports) for other in installed):
        needed = (edge.target.library for edge in fault.asker.edges if edge.target.library.owner)
        wanted = group(image, names).keys()
        return any(not wanted.isdisjoint(group(x.image, x.strong)) for x in needed)
    return False
