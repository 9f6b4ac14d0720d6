"""What an SPDX licence expression asks of a binary, and which licence a file speaks of."""

import re
from collections.abc import Callable

# These ask for no notice in a binary.
_NO_NOTICE = re.compile(
    r"(zlib|bsl-1\.0|unlicense|cc0-1\.0|0bsd|mit-0|blessing|wtfpl|libpng(-2\.0)?|bzip2-[\d.]+"
    r"|licenseref-.*public-?domain.*)$|.* with (gcc|llvm)-exception"
)
_COPYLEFT = re.compile(
    r"([al]?gpl|mpl|epl|cddl|eupl|cecill-([12c])|osl|sleepycat)(?!.* with (gcc|llvm)-exception)"
)
# The start of an identifier, and the words that name it.
_NAMED_BY = {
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


def is_satisfied(expression: str, test: Callable[[str], object]) -> bool:
    """Whether some choice at each OR leaves only licences that pass. They come in lower case."""
    # For each open bracket: whether a finished alternative passes, and the one being read.
    levels = [[False, True]]
    for token in _TOKEN.findall(expression.lower()):
        if token == "(":
            levels.append([False, True])
        elif token == "or":
            levels[-1] = [any(levels[-1]), True]
        elif token == ")" and len(levels) > 1:
            inner = any(levels.pop())
            levels[-1][1] &= inner
        elif token != "and":
            levels[-1][1] &= bool(test(token))
    return any(levels[0])


def asks_for_notice(expression: str) -> bool:
    return not is_satisfied(expression, _NO_NOTICE.match)


def is_copyleft(expression: str) -> bool:
    return not is_satisfied(expression, lambda license: not _COPYLEFT.match(license))


def licenses_in(expression: str) -> list[str]:
    """In lower case, each with its exception."""
    return [t for t in _TOKEN.findall(expression.lower()) if t not in ("(", ")", "and", "or")]


def guess(text: str) -> str | None:
    """The identifier of the first licence that a plain text names, if there is no doubt of it."""
    found = [
        (match.start(), name)
        for name, words in _NAMED_BY.items()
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


def valid(expression: object) -> str | None:
    """What a packager wrote, if it is an SPDX expression."""
    from packaging.licenses import canonicalize_license_expression  # a large table

    try:
        return canonicalize_license_expression(expression) if isinstance(expression, str) else None
    except ValueError:
        return None
