"""A target's exports, by file and then by library or namespace."""

from collections.abc import Iterator

from click import style

from symscope.commands.exports.inventory import summary
from symscope.commands.exports.results import Inventory, Snapshot
from symscope.commands.exports.spelling import spelling_of
from symscope.commands.exports.symbol_groups import group_lines
from symscope.findings.wording import count, printable
from symscope.report.common import joined, scope, unchecked_lines

_MOST_FILES = 10
_GROUP_LINES = 40  # shared among the files


def render(snapshot: Snapshot, verbose: bool) -> str:
    return joined(_lines(snapshot, verbose))


def _lines(snapshot: Snapshot, verbose: bool) -> Iterator[str]:
    inventories = snapshot.inventories
    for inventory in inventories:
        if len(inventories) > 1:
            yield from (f"{scope([summary(inventory)])}:", "")
        yield from _inventory_lines(inventory, verbose)
    yield from unchecked_lines(snapshot.unchecked)
    total = sum(len(library.exports) for i in inventories for library in i.libraries)
    looked_at = scope([*map(summary, inventories)])
    if any(inventory.libraries for inventory in inventories):
        yield f"{count(total, 'export')} in {looked_at}."
    else:
        yield "No exports were read." if snapshot.unchecked else f"Nothing to list: {looked_at}."


def _inventory_lines(inventory: Inventory, verbose: bool) -> Iterator[str]:
    libraries = sorted(inventory.libraries, key=lambda library: -len(library.exports))
    shown = libraries if verbose else libraries[:_MOST_FILES]
    for library in shown:
        weak = f", {len(library.weak):,} of them weak" if library.weak else ""
        name = style(printable(library.file), bold=True)
        yield f"{name}: {count(len(library.exports), 'export')}{weak}"
        spelling, most = spelling_of(inventory.platform), _GROUP_LINES // len(shown)
        yield from group_lines(library.exports, spelling, "  ", most, verbose)
        yield ""
    if rest := libraries[len(shown) :]:
        total = count(sum(len(library.exports) for library in rest), "export")
        yield from (f"{total} in {count(len(rest), 'more file')} (-v shows all)", "")
