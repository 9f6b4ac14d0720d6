"""What a licence expression asks of a binary, and how a licence's text is recognised."""

import re
from collections.abc import Callable, Iterator

# These ask for no notice in a binary.
_NO_NOTICE = re.compile(
    r"(zlib|bsl-1\.0|unlicense|cc0-1\.0|0bsd|mit-0|blessing|wtfpl|libpng(-2\.0)?|bzip2-[\d.]+"
    r"|licenseref-.*public-?domain.*)$|.* with (gcc|llvm)-exception"
)
_COPYLEFT = re.compile(
    r"([al]?gpl|mpl|epl|cddl|eupl|cecill-([12c])|osl|sleepycat)(?!.* with (gcc|llvm)-exception)"
)
# Texts that name no holder, so that one copy serves every library under them.
_IMPERSONAL = re.compile(r"apache|[al]?gpl|mpl|epl|cddl|eupl")
# The start of an identifier, and words that its text holds. The first that fits names a text.
_WORDINGS = {
    "Apache-2.0": r"apache license,? version 2",
    "MPL": r"mozilla public license",
    "EPL": r"eclipse public license",
    "AGPL": r"gnu affero general public license",
    "LGPL": r"gnu (lesser|library) general public license",
    "GPL": r"gnu general public license",
    "BSL-1.0": r"boost software license",
    "Zlib": r"the origin of this software must not be misrepresented",
    "Unlicense": r"free and unencumbered software released into the public domain",
    "MIT": r"permission is hereby granted,? free of charge|permission to use,? copy,? modify",
    "BSD": r"redistributions? and use (of this software )?in source and binary forms",
    "ISC": r"permission to use,? copy,? modify,? and(/or)? distribute",
    "LicenseRef-Intel-Simplified-Software-License": r"intel simplified software license",
}
_TOKEN = re.compile(r"[()]|[^\s()]+(?:\s+with\s+[^\s()]+)?")


def plain(text: str) -> str:
    """In lower case on one line, without the comment marks that wrap a quoted licence."""
    return re.sub(r"[\s*#>|;]+|(?<!:)//+", " ", text.lower()).replace("  ", " ")


def _holds(expression: str, test: Callable[[str], object]) -> bool:
    """Whether it holds however the choices of OR are made."""
    # For each open bracket: its finished alternatives, and the one being read.
    levels = [[True, False]]
    for token in _TOKEN.findall(expression.lower()):
        if token == "(":
            levels.append([True, False])
        elif token == "or":
            levels[-1] = [all(levels[-1]), False]
        elif token == ")" and len(levels) > 1:
            inner = all(levels.pop())
            levels[-1][1] |= inner
        elif token != "and":
            levels[-1][1] |= bool(test(token))
    return all(levels[0])


def asks_for_notice(expression: str) -> bool:
    return _holds(expression, lambda license: not _NO_NOTICE.match(license))


def is_copyleft(expression: str) -> bool:
    return _holds(expression, _COPYLEFT.match)


def _licenses(expression: str) -> Iterator[str]:
    return (t for t in _TOKEN.findall(expression.lower()) if t not in ("(", ")", "and", "or"))


def _wording(license: str) -> str | None:
    return next(
        (words for start, words in _WORDINGS.items() if license.startswith(start.lower())), None
    )


def has_terms(expression: str, text: str) -> bool:
    """Whether a plain text has the terms of one of the licences, or we don't know their words."""
    wordings = list(map(_wording, _licenses(expression)))
    return any(words is None or re.search(words, text) for words in wordings)


def has_impersonal_terms(expression: str, text: str) -> bool:
    """Whether a whole licence text is there that serves, whoever holds the code."""

    def is_lacking(license: str) -> bool:
        words = _wording(license) if _IMPERSONAL.match(license) else None
        if words and (only := re.search(r"gpl-(\d).*-only", license)):
            words += f",? version {only[1]}"
        is_whole = "terms and conditions" in text or "definitions" in text
        return not (_NO_NOTICE.match(license) or (words and is_whole and re.search(words, text)))

    return asks_for_notice(expression) and not _holds(expression, is_lacking)


def guess(text: str) -> str | None:
    """The identifier of a plain licence text, where its words leave no doubt."""
    found = [
        (match.start(), name)
        for name, words in _WORDINGS.items()
        if (match := re.search(words, text))
    ]
    name = min(found)[1] if found else None
    if name == "BSD":
        return "BSD-3-Clause" if "endorse or promote" in text else "BSD-2-Clause"
    if name == "MIT" and "hereby granted, free of charge" not in text:
        return "ISC" if "with or without fee" in text else None
    version = re.search(r"version (\d)(?:\.(\d))?", text)
    if name in ("MPL", "EPL", "GPL", "LGPL", "AGPL"):
        suffix = "-only" * name.endswith("GPL")
        return f"{name}-{version[1]}.{version[2] or 0}{suffix}" if version else None
    return name
