from collections import defaultdict
from collections.abc import Iterator

from symscope.binary.model import Format
from symscope.findings.records import Finding
from symscope.findings.rule import Rule
from symscope.findings.wording import count, listing, samples, symbol
from symscope.linker.command import Linker
from symscope.linker.line import Input
from symscope.linker.link import Link
from symscope.linker.liveness import liveness
from symscope.linker.resolvers.table import Unit
from symscope.rules.link.scene import Scene

DOCUMENTATION = """Two linked objects both have a strong definition of a symbol.

For an archive member, the finding names the symbol for which the linker took it: a member comes
whole, with all its other names. It is an error, or a warning when an option allows duplicates.
With `-dead_strip`, Apple's linker allows those in dead code, and those of a member that it takes.
Weak, tentative and COMDAT definitions never clash.

Link one copy of the library, or make a header's definition `inline`, `static` or `extern`.
"""


def check(scene: Scene) -> Iterator[Finding]:
    link = scene.link
    groups: dict[frozenset[Input], list[tuple[bytes, Unit, Unit]]] = defaultdict(list)
    by_name: dict[bytes, frozenset[Input]] = {}
    for name, first, second in link.table.duplicates:
        # Every import library has its own copy of the import table's frame.
        if link.format is Format.PE and b"NULL_" in name:
            continue
        # A definition in a header clashes among all that include it, and is one cause.
        key = by_name.setdefault(name, frozenset((first.input, second.input)))
        groups[key].append((name, first, second))
    for clashes in groups.values():
        _, first, second = clashes[0]
        names = {name for name, _, _ in clashes}
        units = [unit.name for _, *pair in clashes for unit in pair]
        has_archives = first.member is not None or second.member is not None
        # Even with /force, lld-link can't let an object replace an import.
        has_import = any(unit.object.dll for _, *pair in clashes for unit in pair)
        is_allowed = link.command.allows_duplicates
        is_allowed &= not (has_import and link.command.linker is Linker.LLD_COFF)
        is_stripped = all(_is_excused_by_stripping(link, *clash) for clash in clashes)
        why = "a link can hold only one strong definition of a name."
        if is_allowed:
            why = "the first is used, and the other ignored."
        elif is_stripped:
            why = "the link works only because of -dead_strip, which keeps one of them at most."
        yield RULE.finding(
            "warning" if is_allowed or is_stripped else "error",
            scene.subject(first.input, second.input),
            f"{scene.title} has {count(len(names), 'symbol')} defined twice",
            evidence=[
                f"in {listing(units)}: {samples(link.names, names, 3)}",
                *(_reason_taken(link, unit, names) for unit in (first, second)),
            ],
            why=why,
            fix=[
                f"link only one of {scene.called(first.input.path)} and "
                f"{scene.called(second.input.path)}, or give one's symbols a prefix"
                if has_archives and first.input is not second.input
                else "define it in one source file; in a header, make it inline, static or extern"
            ],
            files=units,
            symbols=names,
        )


def _is_excused_by_stripping(link: Link, name: bytes, first: Unit, second: Unit) -> bool:
    command = link.command
    if not (command.drops_unused_code and command.linker.is_apple):
        return False
    if command.linker is Linker.APPLE:
        if command.allows_dead_duplicates or (name, second) in link.table.forgiven:
            return True
    elif not command.allows_dead_duplicates:
        return False
    live = liveness(link)
    return live is not None and not (live.keeps(first, name) or live.keeps(second, name))


def _reason_taken(link: Link, unit: Unit, clashing: set[bytes]) -> str:
    if unit.member is None:
        return ""
    if unit.input.item.whole or link.command.loads_all:
        return f"{unit.input.name} is linked whole"
    used = {name for other in link.table.units for name in other.object.undefined}
    wanted = [name for name in unit.object.defined if name in used]
    reasons = [name for name in wanted if name not in clashing] or wanted
    return f"{unit.name} was taken for {symbol(link.names, reasons[0])}" if reasons else ""


RULE = Rule("duplicate-symbol", DOCUMENTATION, check)
