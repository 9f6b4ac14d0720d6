import textwrap
from collections.abc import Iterator, Sequence

from symscope.binary.names import is_bundled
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
--output-dir OUT` adds them to a wheel that is already built. On the machine that built it, that
also adds the texts of bundled libraries and Rust crates, from their installed packages.
"""


def check(components: Sequence[Component], has_sources: bool = False) -> Iterator[Finding]:
    """`components` are those of one package."""
    lacking = [c for c in components if c.needs_notice and c.license_file is None]
    if not lacking:
        return
    package = lacking[0].package.partition(" ")[0]
    names = [component.name for component in lacking]
    yield RULE.finding(
        "warning",
        [package],
        f"{package} lacks the licence text of {count(len(lacking), 'library', 'libraries')}",
        evidence=textwrap.wrap(listing(names, 40), 96, break_on_hyphens=False),
        why="their licences ask that the text and the copyright line go with a binary.",
        fix=list(_fixes(lacking, has_sources)),
        files=[file for component in lacking for file in component.files],
        libraries=names,
    )


def _fixes(lacking: Sequence[Component], has_sources: bool) -> Iterator[str]:
    if at_hand := [c for c in lacking if c.origin_files]:
        which = "their texts" if at_hand == list(lacking) else f"the texts of {len(at_hand):,}"
        yield f"this machine's packages have {which}: pass --output-dir DIR to add them"
    rest = [c for c in lacking if not c.origin_files and not c.source_files]
    if bare := [f"{o.manager}'s {o.package}" for c in rest for o in c.origins]:
        yield (
            f"no text is installed for {listing(bare)}: install the documentation too, or take the "
            "text from the project's source"
        )
    untraced = [c for c in rest if not c.origins]
    if any(_is_from_a_package(component) for component in untraced):
        yield "run this where the wheel was built and repaired, to find the texts of its packages"
    if untraced or any(c.source_files for c in lacking):
        hint = "the sources hold no text for some" if has_sources else "--source DIR finds them"
        yield "add their licence files to `license-files` in pyproject.toml" + (
            f"; {hint}" if untraced else ""
        )
        yield "for a wheel that is already built, also pass --output-dir DIR"


def _is_from_a_package(component: Component) -> bool:
    is_crate = (component.purl or "").startswith("pkg:cargo/")
    return is_crate or any(map(is_bundled, component.files))


RULE = Rule("missing-license", DOCUMENTATION, check)
