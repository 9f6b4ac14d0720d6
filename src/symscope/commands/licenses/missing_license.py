import textwrap
from collections.abc import Iterator, Sequence

from symscope.commands.licenses.results import Component
from symscope.findings.records import Finding
from symscope.findings.rule import Rule
from symscope.findings.wording import count, listing

DOCUMENTATION = """A package embeds a library, and does not ship that library's licence text.

Most licences ask that their text and copyright line go with a binary. The package's own BSD or MIT
text does not cover another holder's code, but one copy of the Apache licence or the GPL serves for
all. Licences that ask for no notice in binaries, such as zlib's, Boost's, the public domain and
the compiler runtime exceptions, are never reported. It is one warning a package, from `licenses`
and from `check --licenses`.

Add the texts to `license-files` in `pyproject.toml`. `symscope licenses WHEEL --source DIR
--output-dir OUT` adds them to a wheel that is already built.
"""


def check(components: Sequence[Component], has_sources: bool = False) -> Iterator[Finding]:
    """`components` are those of one package."""
    lacking = [c for c in components if c.needs_notice and c.license_file is None]
    if not lacking:
        return
    package = lacking[0].package.partition(" ")[0]
    names = [component.name for component in lacking]
    has_texts = all(component.source_files for component in lacking)
    hint = "the sources hold no text for some" if has_sources else "--source DIR finds them"
    yield RULE.finding(
        "warning",
        [package],
        f"{package} lacks the licence text of {count(len(lacking), 'library', 'libraries')}",
        evidence=textwrap.wrap(listing(names, 40), 96, break_on_hyphens=False),
        why="their licences ask that the text and the copyright line go with a binary.",
        fix=[
            "add their licence files to `license-files` in pyproject.toml"
            + ("" if has_texts else f"; {hint}"),
            "for a wheel that is already built, also pass --output-dir DIR",
        ],
        files=[file for component in lacking for file in component.files],
        libraries=names,
    )


RULE = Rule("missing-license", DOCUMENTATION, check)
