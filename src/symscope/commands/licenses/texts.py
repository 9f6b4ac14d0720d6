"""Which licences a file holds the text of. A title, a short notice or a pointer is not the text."""

import re
from functools import cached_property

from symscope.commands.licenses import spdx

_GNU_LAST_CLAUSE = "in no event unless required by applicable law"
COMMON_LICENSES = "/usr/share/common-licenses"
APPENDED = "Here follows the text of"  # what a copyright file of Debian's cites
_DISCLAIMER = "as is|warrant"
# By the start of an SPDX identifier: words from the head of its text and from near the end, without
# punctuation. A text has all of them. The short licences come in many wordings.
_PHRASES = {
    "apache-2.0": ("grant of copyright license", "accepting warranty or additional liability"),
    "gpl-1.0": ("this license agreement applies to any program or other work", _GNU_LAST_CLAUSE),
    "gpl-2.0": ("this license applies to any program or other work", _GNU_LAST_CLAUSE),
    "gpl-3.0": ("this license refers to version 3 of the gnu general", _GNU_LAST_CLAUSE),
    "agpl-3.0": ("this license refers to version 3 of the gnu affero", _GNU_LAST_CLAUSE),
    "lgpl-2.0": ("applies to any software library which contains", _GNU_LAST_CLAUSE),
    "lgpl-2.1": ("applies to any software library or other program", _GNU_LAST_CLAUSE),
    "lgpl-3.0": ("this license refers to version 3 of the gnu lesser", "combined libraries"),
    "mpl-1.1": ("the initial developer grant", "mozilla public license", "multiple licensed code"),
    "mpl-2.0": ("distribution of executable form", "mozilla foundation is the license steward"),
    "epl-1.0": ("eclipse public license v 1 0", "the eclipse foundation is the initial agreement"),
    "epl-2.0": ("eclipse public license v 2 0", "the eclipse foundation is the initial agreement"),
    "cddl": ("common development and distribution license", "is the initial license steward"),
    "eupl": ("european union public licence", "scope of the rights granted by the licence"),
    "cecill": ("cecill", "scope of rights granted"),
    "artistic-2.0": ("this license establishes the terms under which a given", _DISCLAIMER),
    "ftl": ("the freetype project license", "legal terms"),
    "bsl-1.0": ("boost software license", "machine executable object code"),
    "zlib": ("the origin of this software must not be misrepresented", _DISCLAIMER),
    "unlicense": ("free and unencumbered software released into the public domain", _DISCLAIMER),
    "blessing": ("disclaims copyright", "may you do good"),
    "mit": (
        "permission is hereby granted (free of charge(?! to any person or org)|without written)"
        "|permission to use copy",
        _DISCLAIMER,
    ),
    "bsd": ("redistributions? and use (of this software )?in source and binary", _DISCLAIMER),
    "isc": ("permission to use copy modify and( or)? distribute", _DISCLAIMER),
    "licenseref-intel-simplified": ("intel simplified software license", _DISCLAIMER),
}
# How licences grant rights. The short notices of the GNU and Apache licences have none of these.
_GRANT = re.compile(
    r"permission (is|to|for) |grant(s|ed) |grant of |(is|are) (hereby )?permitted|public domain"
    r"|(may|can) (be )?(freely )?(use|cop|modif|(re)?distribut)(?!e it and or modify)"
    r"|free (to|for) |freely "
)
_RIGHT = re.compile(r"\b(use|cop(y|ie[sd])\b|modif|(re)?distribut|public domain)")
# Texts that name no holder, so that one copy serves every library under them.
_IMPERSONAL = ("apache", "gpl", "agpl", "lgpl", "mpl", "epl", "cddl", "eupl")


def is_impersonal(license: str) -> bool:
    return license.startswith(_IMPERSONAL)


class Text:
    """A file that may hold licences."""

    def __init__(self, content: bytes) -> None:
        # Without its NUL bytes, English in UTF-16 reads the same.
        self.plain = spdx.plain(content.decode("utf-8", "replace").replace("\0", ""))

    @cached_property
    def _words(self) -> str:
        return " ".join(re.findall(r"[a-z0-9]+", self.plain))

    @cached_property
    def licenses(self) -> frozenset[str]:
        """The keys of `_PHRASES` whose text it holds."""
        return frozenset(
            start
            for start, phrases in _PHRASES.items()
            if all(re.search(phrase, self._words) for phrase in phrases)
        )

    @cached_property
    def has_terms(self) -> bool:
        """Whether it holds some licence, known or not."""
        return bool(self.licenses or (_GRANT.search(self._words) and _RIGHT.search(self._words)))

    @property
    def points_elsewhere(self) -> bool:
        """Whether it leaves a licence's text to the system, as Debian's copyright files do."""
        is_whole = any(map(is_impersonal, self.licenses)) or APPENDED.lower() in self.plain
        return COMMON_LICENSES in self.plain and not is_whole

    def grants_rights_after(self, position: int) -> bool:
        """`position` is in `plain`."""
        return bool(_GRANT.search(self.plain, position))

    def holds(self, license: str) -> bool:
        """`license` is one identifier in lower case. Any terms pass for one of unknown wording."""
        if not (known := [start for start in _PHRASES if license.startswith(start)]):
            return self.has_terms
        if "-or-later" in license or "+" in license:
            family = known[0].partition("-")[0] + "-"
            known = [start for start in _PHRASES if start.startswith(family) and start >= known[0]]
        return not self.licenses.isdisjoint(known)


def has_known_wording(license: str) -> bool:
    return license.startswith(tuple(_PHRASES))
