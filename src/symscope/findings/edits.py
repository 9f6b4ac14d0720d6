"""What is to change in one binary, whatever its format."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from symscope.errors import Error


class UnsafeEdit(Error):
    """The message says why the edit cannot be made."""


@dataclass(frozen=True)
class Edit:
    """It applies to every slice that has the names."""

    hide: frozenset[bytes] = frozenset()
    pin: frozenset[bytes] = frozenset()  # bind to its own definition, and go on exporting it
    redirect: frozenset[tuple[bytes, str]] = frozenset()  # bind a name to this dependency
    reach: frozenset[tuple[str, str]] = frozenset()  # a dependency, and its folder from here
    clear_stack: bool = False
    drop_repeated_rpaths: bool = False
    sign: bool = False
    # A rule cannot know who else needs a name, so `fix` turns these two into `hide` and `pin`.
    withdraw: frozenset[bytes] = frozenset()  # make them private, with the rest of their library
    unshare: frozenset[bytes] = frozenset()  # the same, unless the wheel's own files share them

    def __or__(self, other: "Edit") -> "Edit":
        return Edit(**{name: value | getattr(other, name) for name, value in vars(self).items()})

    @property
    def rebound(self) -> frozenset[bytes]:
        return self.hide | self.pin | {name for name, _ in self.redirect}


# By the name that reports give the file.
Edits = Mapping[str, Edit]


def combined(parts: Iterable[Edits]) -> Edits:
    found: dict[str, Edit] = {}
    for edits in parts:
        for file, edit in edits.items():
            if edit != Edit():
                found[file] = found.get(file, Edit()) | edit
    return dict(sorted(found.items()))
