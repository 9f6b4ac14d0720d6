"""An explanation, grouped so that a glob's answer fits a screen."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from click import style

from symscope.binary.names import readable
from symscope.commands.tree.text import dependency_lines
from symscope.commands.why.results import Binding, Definition, Explanation
from symscope.findings.wording import count, listing, printable
from symscope.report.common import joined, scope, unchecked_lines

_MOST_NAMES = 30


def render(explanation: Explanation, pattern: str, verbose: bool) -> str:
    return joined(_lines(explanation, printable(pattern), verbose))


def _lines(explanation: Explanation, pattern: str, verbose: bool) -> Iterator[str]:
    symbols = {item.symbol for item in explanation.bindings}
    symbols |= {item.symbol for item in explanation.definitions}
    if symbols:
        title = (
            _shown(min(symbols)) if len(symbols) == 1 else f"{pattern}: {len(symbols):,} symbols"
        )
        yield style(title, bold=True)
        yield ""
        yield from _definition_lines(explanation.definitions, len(symbols))
        yield from _binding_lines(explanation.bindings, len(symbols), verbose)
    if explanation.dependencies:
        yield style(f"{pattern} is asked for by", bold=True)
        for dependency in explanation.dependencies:
            yield f"  {printable(dependency.from_ or 'a direct import or load')}"
            yield from (f"    {line}" for line in dependency_lines(dependency, verbose))
        yield ""
    yield from unchecked_lines(explanation.unchecked)
    if symbols or explanation.dependencies:
        yield f"Looked at {scope(explanation.analysed)}."
    else:
        yield f"Nothing exports, imports or loads {pattern} in {scope(explanation.analysed)}."
        yield "Hidden symbols are bound at link time, and are in no table that a loader reads."


def _definition_lines(definitions: Sequence[Definition], total: int) -> Iterator[str]:
    groups = defaultdict(list)
    for definition in definitions:
        groups[definition.file, definition.strength].append(definition)
    yield "defined in" if groups else "defined in none of the files"
    width = max((len(file) for file, _ in groups), default=0)
    for (file, strength), own in groups.items():
        amount = f"{len(own):,} " if total > 1 else ""
        versions = listing(version for definition in own for version in definition.versions)
        yield printable(f"  {file:<{width}}  {amount}{strength}  {versions}".rstrip())
    yield ""


def _binding_lines(bindings: Sequence[Binding], total: int, verbose: bool) -> Iterator[str]:
    by_file: dict[str, dict[tuple[str | None, str, str, tuple[str, ...]], list[str]]] = {}
    for b in bindings:
        groups = by_file.setdefault(b.from_, defaultdict(list))
        groups[b.to, b.outcome, b.reason, b.after].append(b.symbol)
    if not by_file:
        yield "No file that gets loaded asks the loader for it."
        yield ""
    for file, groups in by_file.items():
        distinct = len({name for names in groups.values() for name in names})
        depends_on_order = {name for key, names in groups.items() if key[3] for name in names}
        yield printable(f"{file} refers to {count(distinct, 'symbol') if total > 1 else 'it'}")
        for (to, outcome, reason, after), names in sorted(groups.items(), key=lambda g: -len(g[1])):
            amount = f"{len(names):,} " if total > 1 else ""
            target = f"→ {'its own copy' if to == file else to}" if to else outcome
            order = f", after importing {listing(after)}" if after else ""
            if not after and depends_on_order.intersection(names):
                order = ", when imported alone"
            colour = "red" if outcome == "missing" else None
            yield "  " + style(printable(amount + target), colour, bold=True) + printable(order)
            yield f"    {style(printable(reason), dim=True)}"
            if total > 1:
                shown = names if verbose else names[:_MOST_NAMES]
                yield from (f"      {_shown(name)}" for name in shown)
                if len(names) > len(shown):
                    yield f"      … and {len(names) - len(shown):,} more (-v shows all)"
        yield ""


def _shown(symbol: str) -> str:
    return printable(readable(symbol))
