from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from symscope.binary.model import Kind
from symscope.findings.records import Finding, Severity
from symscope.findings.rule import Rule
from symscope.findings.wording import listing
from symscope.linker.command import Linker
from symscope.linker.dialects.apple import GNU_OPTIONS
from symscope.linker.files import SharedLibrary, StaticLibrary
from symscope.linker.line import Input
from symscope.linker.link import Link
from symscope.linker.resolvers.table import is_taken_whole
from symscope.rules.link import undefined
from symscope.rules.link.scene import Scene

DOCUMENTATION = """The linker refuses a file or an option, or ignores an archive for its format.

| Input | Refused by |
|---|---|
| An archive without an index | Apple's linker, `ld64.lld`, and GNU ld unless it is linked whole |
| An archive in GNU's format, a thin one or an empty one | Apple's linker |
| An archive with a member that is no object | Apple's linker |
| A bundle or a program in place of a dylib | Apple's linker, `ld64.lld` |
| An option of GNU ld, such as `--as-needed` | Apple's linker, `ld64.lld` |

It is an error. Apple's classic linker only ignores a GNU or thin archive, so with
`-undefined dynamic_lookup` the link works and the load fails. One that it ignores at no loss is a
warning.
"""

_APPLES_AR = "make it with Apple's ar and ranlib, or with `llvm-ar --format=darwin`"


class _Refusal(NamedTuple):
    key: str
    what: str
    why: str
    fix: str
    severity: Severity = "error"


def check(scene: Scene) -> Iterator[Finding]:
    link = scene.link
    groups: dict[_Refusal, list[str]] = defaultdict(list)
    for source in link.line.ignored:
        groups[_for_format(link, source)].append(source.name)
    for source in link.inputs:
        if refusal := _for_archive(link, source) or _for_image(link, source):
            groups[refusal].append(source.name)
    for refusal, files in groups.items():
        yield RULE.finding(
            refusal.severity,
            [*scene.subject(), refusal.key],
            f"{scene.title} is given {refusal.what}",
            evidence=[listing(files)],
            why=refusal.why,
            fix=[refusal.fix],
            files=files,
        )
    if options := link.command.refused_options:
        yield RULE.finding(
            "error",
            [*scene.subject(), "option"],
            f"{scene.title} is linked with {listing(options)}, which {link.command.linker} lacks",
            why="it stops at an option that it doesn't know. These are usually GNU ld's.",
            fix=dict.fromkeys(map(_instead_of, options)),
            files=[link.output],
        )


def _for_format(link: Link, source: Input) -> _Refusal:
    assert isinstance(source.content, StaticLibrary)
    is_thin = source.content.is_thin
    is_missed = undefined.is_missed(link, source)
    why = "Apple's classic linker ignores it"
    if is_missed:
        why += (
            ", and what it defines stays undefined"
            + " until the load fails" * link.allows_undefined
        )
    refuses = not (is_thin or link.command.is_classic)
    why += (
        "." + " Since Xcode 15, the linker says `archive member '/' not a mach-o file`." * refuses
    )
    severity: Severity = "error" if is_missed or refuses else "warning"
    if is_thin:
        return _Refusal("thin", "a thin archive", why, "make it without ar's T or --thin", severity)
    return _Refusal("gnu", "an archive in GNU's format", why, _APPLES_AR, severity)


def _for_archive(link: Link, source: Input) -> _Refusal | None:
    archive, linker = source.content, link.command.linker
    if not isinstance(archive, StaticLibrary):
        return None
    if not archive.members and not archive.has_index and linker is Linker.APPLE:
        why = "the linker says `file too small`."
        return _Refusal("empty", "an empty archive", why, "leave it off the link line")
    needs_index = linker.is_apple or (
        linker is Linker.GNU and not is_taken_whole(source, link.line)
    )
    if archive.members and not archive.has_index and needs_index:
        why = f"{linker} finds members only through the index."
        return _Refusal("index", "an archive without an index", why, "run ranlib on it")
    if linker is Linker.APPLE and archive.other_files:
        why = f"Apple's linker reads every member, and {archive.other_files[0]} is no object."
        return _Refusal(
            "member", "an archive that holds other files", why, "put only objects in it"
        )
    return None


def _for_image(link: Link, source: Input) -> _Refusal | None:
    library = source.content
    if not (link.command.linker.is_apple and isinstance(library, SharedLibrary)):
        return None
    if library.image.kind is Kind.LIBRARY or source.item.is_host:
        return None
    if library.image.kind is Kind.BUNDLE:
        why = "a bundle, such as an extension module, can be opened but not linked against."
        fix = "build it as a dylib: SHARED, not MODULE, in CMake"
        return _Refusal("bundle", "a bundle as a library", why, fix)
    why = "only a bundle can take symbols from a program, and only with -bundle_loader."
    return _Refusal("program", "a program as a library", why, "name it with -bundle_loader")


def _instead_of(option: str) -> str:
    flag = option.replace("=", " ").partition(" ")[0]
    instead = "-rpath FOLDER" if flag == "-rpath" else GNU_OPTIONS.get(flag.lstrip("-"))
    if instead:
        return f"for Apple's systems, pass -Wl,{instead.replace(' ', ',')} in place of {flag}"
    return f"for Apple's systems, leave out {flag}"


RULE = Rule("refused-input", DOCUMENTATION, check)
