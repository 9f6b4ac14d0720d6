"""What renaming leaves for the user to know."""

from collections.abc import Iterator, Sequence

from symscope.binary.linkable import Linkage
from symscope.binary.model import text
from symscope.binary.names import readable
from symscope.commands.rename.libraries import Unit
from symscope.commands.rename.plan import NamePlan
from symscope.commands.rename.shared import outermost_scope
from symscope.commands.rename.spelling import is_mangled, spelling_of
from symscope.findings.wording import listing


def notes_on(units: Sequence[Unit], plan: NamePlan) -> Iterator[str]:
    strong, inline, wanted, sections = set(), set(), set(), set()
    defined = {name for unit in units for name in unit.facts.defined}
    for unit in units:
        for name, linkage in unit.facts.defined.items():
            spelling = spelling_of(name, unit.decoration)
            if spelling.pointer or plan.new_name(name, unit.decoration) != name:
                continue
            if not linkage & Linkage.VAGUE:
                strong.add(readable(text(spelling.core)))
            elif is_mangled(spelling.core) and (scope := outermost_scope(spelling.core)):
                inline.add(text(scope))
        for name, linkage in unit.facts.undefined.items():
            core = spelling_of(name, unit.decoration).core
            if name.startswith(b"__start_") and name not in defined:
                sections.add(text(name.removeprefix(b"__start_")))
            is_outside = is_mangled(core) and name not in defined and not linkage & Linkage.WEAK
            if is_outside and plan.new_name(name, unit.decoration) != name:
                wanted.add(readable(text(core)))
    for names, message in (
        (strong, "These definitions keep their names, so two copies still clash: {}."),
        (
            inline,
            "Templates and inline code of {} keep their names, so two copies share them. "
            "If the copies differ there, rebuild with a definition that renames them.",
        ),
        (
            wanted,
            "No given archive defines {}, now wanted under the new name. "
            "Rename their archive in the same run, or compile them with the header.",
        ),
        (sections, "The library walks the section {}, which will hold other copies' entries too."),
    ):
        if names:
            yield message.format(listing(sorted(names)))
