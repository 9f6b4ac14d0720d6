"""New exports that the user's own code defines too."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

from symscope.binary.model import Format, Kind
from symscope.binary.names import is_cxx
from symscope.commands.diff.own_code import OwnFile
from symscope.commands.diff.pairing import Pair
from symscope.commands.diff.providers import cause_key
from symscope.commands.exports.results import Library
from symscope.commands.exports.spelling import Spelling, raw, stable_name
from symscope.components.catalogue import belongs_to_no_library, is_emitted_by_its_users
from symscope.findings.records import Finding
from symscope.findings.rule import Rule
from symscope.findings.wording import count, leaf, listing
from symscope.rules.link import shadowed_archive
from symscope.rules.load import interposed_library

_MOST_GROUPS_SHOWN = 4
_WHO_WINS = {
    Format.ELF: "the loader gives every caller the first copy in its search order, so calls to "
    "your copy can go to this one.",
    Format.MACHO: "dyld replaces your weak definitions with these, and whatever links to both "
    "libraries takes the names from the first.",
    Format.PE: "each DLL keeps its own copy, but whatever links to both takes the names from the "
    "first import library.",
}


@dataclass
class _Clash:
    library: Library
    files: dict[str, None] = field(default_factory=dict)
    names: set[str] = field(default_factory=set)


def clashes(pairs: Sequence[Pair], own: Sequence[OwnFile], spelling: Spelling) -> Iterator[Finding]:
    static: dict[str, _Clash] = {}
    shared: dict[str, _Clash] = {}
    for library, fresh in _new_exports(pairs):
        weak = frozenset(library.weak + library.unique)
        for file in own:
            both = () if _is_copy(file, library) else fresh & file.defined
            if names := {name for name in both if _matters(name, file, name in weak, spelling)}:
                found = shared if file.library else static
                clash = found.setdefault(cause_key(library), _Clash(library))
                clash.files[file.file] = None
                clash.names |= names
    for key, clash in shared.items():
        # A build tree has the same code before and after it is linked.
        if key in static and clash.names <= static[key].names:
            static[key].files |= clash.files
        else:
            yield _finding(
                interposed_library.RULE,
                clash,
                spelling,
                _WHO_WINS[spelling.format],
                "hide your copy or rename it; `symscope check` says where the calls really go",
            )
    for clash in static.values():
        yield _finding(
            shadowed_archive.RULE,
            clash,
            spelling,
            "a linker takes a name from the first library that has it. Where this one comes "
            "before your archive, your copy is left out, hidden or not.",
            f"put your archives before {leaf(clash.library.file)} on the link line, or rename "
            "your copy; `symscope link` checks the order",
        )


def _new_exports(pairs: Sequence[Pair]) -> Iterator[tuple[Library, frozenset[str]]]:
    """The exports that the new target adds.

    A name that only moved within its package is not new.
    """
    known: dict[str | None, set[str]] = defaultdict(set)
    for old, new in pairs:
        if old:
            known[(new or old).package].update(old.exports)
    for _, new in pairs:
        if new and new.kind != Kind.EXECUTABLE:
            yield new, frozenset(new.exports) - known[new.package]


def _is_copy(file: OwnFile, library: Library) -> bool:
    """Whether the user ships that very library, or the target holds the user's own package."""
    own = file.library
    if own is None:
        return False
    is_same_name = stable_name(leaf(own.file)) == stable_name(leaf(library.file))
    is_same_package = own.package is not None and own.package == library.package
    return is_same_package or (is_same_name and own.exports == library.exports)


def _matters(name: str, file: OwnFile, is_theirs_weak: bool, spelling: Spelling) -> bool:
    plain = spelling.plain(name)
    if name in file.inline or plain.startswith(b"#") or plain == b"DllMain":
        return False
    # A weak C function is a library's own. A weak C++ name is a template or an inline.
    if name in file.weak and (is_theirs_weak or is_cxx(plain)):
        return False
    # A DLL's export table doesn't say which are inline.
    if file.library and is_cxx(plain) and (is_theirs_weak or spelling.format is Format.PE):
        return False
    is_msvc_template = b"?$" in plain.partition(b"@@")[0] or plain.startswith(b"??_")
    return not (is_msvc_template or belongs_to_no_library(plain) or is_emitted_by_its_users(plain))


def _finding(rule: Rule[Any], clash: _Clash, spelling: Spelling, why: str, fix: str) -> Finding:
    groups = list(spelling.groups(clash.names).items())
    rest = [name for name, _ in groups[_MOST_GROUPS_SHOWN:]]
    # In a build tree, an archive says more than the objects that it was made of.
    files = sorted(clash.files, key=lambda file: file.lower().endswith((".o", ".obj")))
    leaves = list(dict.fromkeys(map(leaf, files)))
    return rule.finding(
        "warning",
        [cause_key(clash.library)],
        f"{clash.library.file} now exports {count(len(clash.names), 'symbol')} that "
        f"{listing(leaves, 1)} define{'s' * (len(leaves) == 1)} too",
        evidence=[
            *(
                f"{group} ({len(names):,}): {spelling.samples(names)}"
                for group, names in groups[:_MOST_GROUPS_SHOWN]
            ),
            f"also: {listing(rest)}" if rest else "",
        ],
        why=why,
        fix=[fix],
        files=[*files, clash.library.file],
        symbols=map(raw, clash.names),
    )
