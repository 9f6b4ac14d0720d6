"""The release of a bundled library, where its strings state it."""

from collections.abc import Callable
from functools import cache

from symscope.components.entries import Component, libraries_with
from symscope.components.identify import version_in


@cache
def _with_versions() -> list[Component]:
    """Forks come first: libjpeg-turbo also states the version of libjpeg that it stands in for."""
    return sorted(libraries_with("versions"), key=lambda component: not component.supersedes)


def release_of(file_name: str, strings: Callable[[], bytes]) -> str | None:
    """`strings` is called only for a library whose version the catalogue knows how to find."""
    owners = (component for component in _with_versions() if component.owns_file(file_name))
    return next(filter(None, (version_in(owner, strings()) for owner in owners)), None)
