from collections import defaultdict
from collections.abc import Iterator

from symscope.binary.linkable import Linkage
from symscope.binary.model import Format
from symscope.findings.records import Finding
from symscope.findings.rule import Rule
from symscope.findings.wording import listing, symbol
from symscope.linker import system
from symscope.linker.command import Output
from symscope.linker.line import Input
from symscope.linker.link import Link
from symscope.linker.resolvers.table import Unit
from symscope.rules.link.scene import Scene

DOCUMENTATION = """An object that was compiled without `-fPIC` goes into a shared library.

Its code holds a fixed address, or reaches a symbol that another library may replace at a fixed
distance. The linker refuses it with `recompile with -fPIC`. It is an error, one for each archive.
With `--gc-sections` it is a warning for an archive, as the code may be dropped. It applies to ELF
on x86-64, Arm and RISC-V.

Compile with `-fPIC`; in CMake, set `POSITION_INDEPENDENT_CODE`.
"""


def check(scene: Scene) -> Iterator[Finding]:
    link, command = scene.link, scene.link.command
    if link.format is not Format.ELF or not (command.kind is Output.SHARED or command.is_pie):
        return
    groups: dict[Input | None, list[tuple[Unit, str, bytes]]] = defaultdict(list)
    for unit in link.table.units:
        if (unit.object.direct or unit.object.fixed_address) and (found := _obstacle(link, unit)):
            groups[None if unit.member is None else unit.input].append((unit, *found))
    for archive, found_in in groups.items():
        unit, relocation, name = found_in[0]
        files = [unit.name for unit, _, _ in found_in]
        target = scene.tree.targets.get(archive.path.resolve()) if archive else command.target
        culprit = archive.path.name if archive else listing(files, 2)
        yield RULE.finding(
            "warning"
            if archive and command.drops_unused_code and not _exports_any(link, found_in)
            else "error",
            scene.subject(*filter(None, [archive])),
            f"{culprit} lacks -fPIC, but goes into {scene.title}",
            evidence=[
                f"{unit.name} has {relocation} against {symbol(link.names, name) or 'its data'}",
                f"also affected: {listing(files[1:])}" if files[1:] else "",
            ],
            why="its code is not position-independent, so the linker refuses it.",
            fix=[
                f"`set_target_properties({target} PROPERTIES POSITION_INDEPENDENT_CODE ON)`"
                if target
                else "compile it with -fPIC"
            ],
            files=files,
            symbols=[name for _, _, name in found_in if name],
        )


def _obstacle(link: Link, unit: Unit) -> tuple[str, bytes] | None:
    fixed = unit.object.fixed_address
    is_shared = link.command.kind is Output.SHARED
    # A program's own thread-local data is at a fixed offset, wherever it is loaded.
    if fixed and (is_shared or "_TP" not in fixed[0].replace("TLSLE_ADD", "")):
        return fixed
    for name, relocation in unit.object.direct.items() if is_shared else ():
        if _may_be_replaced(link, unit, name):
            return relocation, name
    return None


def _may_be_replaced(link: Link, unit: Unit, name: bytes) -> bool:
    command, definer = link.command, link.table.definitions.get(name)
    own = unit.object.undefined.get(name, 0) | (definer.object.defined[name] if definer else 0)
    if own & (Linkage.HIDDEN | Linkage.PROTECTED) or system.is_linker_made(name):
        return False
    if definer is None:
        return name in link.imported or name not in link.line.provided
    is_bound = command.binds_locally or (command.binds_functions_locally and own & Linkage.FUNCTION)
    return not is_bound and link.is_exported(name)


def _exports_any(link: Link, found_in: list[tuple[Unit, str, bytes]]) -> bool:
    """What a library exports is never dropped."""
    return any(link.is_exported(name) for unit, _, _ in found_in for name in unit.object.defined)


RULE = Rule("non-pic-object", DOCUMENTATION, check)
