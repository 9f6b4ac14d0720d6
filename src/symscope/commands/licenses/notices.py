"""The licence texts that a package ships, and which libraries each one covers."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from functools import cache, lru_cache
from typing import NamedTuple

from symscope.commands.licenses import spdx
from symscope.commands.licenses.texts import Text, has_known_wording, is_impersonal
from symscope.components.entries import Component, known_libraries, name_key
from symscope.components.source_paths import FOR_OTHERS_CODE
from symscope.inputs.install.files import READ_ERRORS
from symscope.inputs.install.layout import Layout

_NOTICE_NAME = re.compile(
    r"licen[cs]|copying|copyright|notice|third[-_ ]?party[-_ ]?(lib|soft|\.)|legal|credits",
    re.IGNORECASE,
)
_NOT_TEXT = re.compile(r"\.(py[cdi]?|so|dll|dylib|h|hpp|png|js)$")
_WORD_FOR_NOTICE = re.compile(r"(?i)[-_.]?(licen[cs]es?|copying|copyright|notices?)[-_.]?")
_TEXT_SUFFIX = re.compile(r"(?i)[.](txt|md|rst|html?)$")
_RELEASE = re.compile(r"[-_]v?\d+\.[\d.]+$")
_VERSION_OR_KIND = re.compile(r"([-_]v?\d[\d.]*|-src|-source|\.git)+$")
_LARGEST = 16 << 20
# In one long file, a library's name and its holder stand this close.
_NEAR = 3000
_COMPANY = re.compile(r"google|facebook|meta platforms|intel|microsoft|nvidia|apple|\barm\b|amazon")


class Notice(NamedTuple):
    """A file that is named like a licence or a notice, or a package's METADATA."""

    name: str
    content: Text

    @property
    def text(self) -> str:
        return self.content.plain


def notices_among(layout: Layout, paths: Iterable[str]) -> tuple[list[Notice], dict[str, str]]:
    """The notices, and those that could not be read, each with the reason."""
    found, unread = [], {}
    for path in sorted(
        paths, key=lambda path: (path.endswith("METADATA"), ".dist-info/" not in path, path)
    ):
        name = layout.display(path)
        is_notice = _NOTICE_NAME.search(name) or name.endswith(".dist-info/METADATA")
        file = layout.tree.file(path) if is_notice and not _NOT_TEXT.search(name) else None
        try:
            if file and file.size > _LARGEST:
                unread[name] = f"a notice of over {_LARGEST >> 20} MB"
            elif file:
                found.append(Notice(name, Text(file.read())))
        except READ_ERRORS as error:
            unread[name] = f"a notice that is damaged ({error})"
    return found, unread


def covering(
    component: Component, notices: Sequence[Notice], own_text: str = "", is_namesake: bool = False
) -> Notice | None:
    """A notice with a library's licence text, if the notices hold all the texts that it needs.

    `own_text` is its licence as its sources have it. `is_namesake` says that the package has the
    library's name, and so need not repeat it in its licence.
    """
    with_terms = [notice for notice in notices if notice.content.has_terms]
    own = [notice for notice in with_terms if own_text and own_text.strip() in notice.text]
    own += (notice for notice in with_terms if is_named_after(component, notice))
    own += (notice for notice in with_terms if is_about(component, notice, is_namesake))
    if not (expression := component.license):
        return next((notice for notice in own if not notice.content.points_elsewhere), None)
    others = with_terms if spdx.asks_for_notice(expression) else []
    holding = {
        license: [
            notice
            for notice in (own + others if is_impersonal(license) else own)
            if _may_hold(component, license, notice)
        ]
        for license in spdx.licenses_in(expression)
    }
    if spdx.is_satisfied(expression, lambda one: holding[one] or not spdx.asks_for_notice(one)):
        return next((n for n in own + others if any(n in held for held in holding.values())), None)
    return None


def _may_hold(component: Component, license: str, notice: Notice) -> bool:
    """Where the wording is unknown, a stray copy of the GPL must not pass for it."""
    if has_known_wording(license):
        return notice.content.holds(license)
    is_held = any(spdx.plain(holder) in notice.text for holder in component.holders)
    return is_held or not is_impersonal((spdx.guess(notice.text) or "").lower())


@lru_cache(1 << 10)
def mention_of(component: Component) -> re.Pattern[str]:
    """Finds its name in lower case, however that is punctuated."""
    names = "|".join(
        r"[-_/ .]?".join(map(re.escape, re.findall(r"[a-z0-9+]+", name.lower())))
        for name in (component.name, *component.aliases)
    )
    return re.compile(rf"(?<![a-z0-9])(lib)?({names})(?![a-z])")


def names_along(path: str) -> list[str]:
    """What a notice's folders and file are called, without versions and words like "licence"."""
    parts = _TEXT_SUFFIX.sub("", path).split("/")
    return [_RELEASE.sub("", _WORD_FOR_NOTICE.sub("", part)) for part in parts]


def library_of_folder(name: str) -> str:
    """Such as frob, for frob-2.7 and frob-src."""
    return _VERSION_OR_KIND.sub("", name) or name


def is_named_after(component: Component, notice: Notice) -> bool:
    """By its file or one of its folders. What lies in frob/vendor/ is not frob's."""
    names = names_along(notice.name.split("/", 1)[-1])
    nearest = (name_key(library_of_folder(name)) for name in notice.name.split("/")[1:-1][-1:])
    mention, is_named = mention_of(component), False
    for name in names:
        is_named &= not FOR_OTHERS_CODE.fullmatch(name)
        is_named |= bool(mention.fullmatch(name.lower().strip("_")))
    return is_named or not component.spellings.isdisjoint(nearest)


def is_about(component: Component, notice: Notice, is_namesake: bool = False) -> bool:
    """Whether a notice speaks of a library and its holder."""
    text, license = notice.text, component.license or "unknown"
    holders = [spdx.plain(holder) for holder in component.holders]
    # A company holds many projects, so its name in the wheel's own licence covers none of them.
    if any(holder in text and (is_namesake or not _is_common(holder)) for holder in holders):
        return True
    if not _may_mention(component, text):
        return False
    mention = mention_of(component)
    if not holders or spdx.is_copyleft(license) or not spdx.asks_for_notice(license):
        first = None if notice.name.endswith("METADATA") else mention.search(text)
        return first is not None and notice.content.grants_rights_after(first.start())
    held_at = [found.start() for name in holders for found in re.finditer(re.escape(name), text)]
    places = [found.start() for found in mention.finditer(text)] if held_at else []
    return any(abs(place - held) < _NEAR for place in places for held in held_at)


def _may_mention(component: Component, text: str) -> bool:
    """Far quicker than the pattern, which finds nothing in most texts."""
    names = (name.lower() for name in (component.name, *component.aliases))
    return any(all(word in text for word in re.findall(r"[a-z0-9+]+", name)) for name in names)


def _is_common(holder: str) -> bool:
    return _holder_counts()[holder] > 1 or bool(_COMPANY.search(holder))


@cache
def _holder_counts() -> Counter[str]:
    return Counter(spdx.plain(h) for component in known_libraries() for h in component.holders)
