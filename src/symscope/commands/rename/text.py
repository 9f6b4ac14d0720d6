"""What `rename` wrote, and how to use it."""

import shlex
from collections.abc import Iterator

from symscope.binary.names import readable
from symscope.commands.rename.results import Renaming
from symscope.findings.wording import count, listing, printable
from symscope.report.common import joined, labelled


def render(result: Renaming, verbose: bool) -> str:
    return joined(_lines(result, verbose))


def _lines(result: Renaming, verbose: bool) -> Iterator[str]:
    if verbose:
        for old, new in result.symbols.items():
            yield printable(f"{readable(old)} → {readable(new)}")
        yield from (printable(f"{readable(name)} keeps its name") for name in result.kept)
        yield ""
    for archive in result.archives:
        symbols = count(archive.renamed, "symbol")
        if archive.output:
            yield printable(f"Wrote {archive.output}: {symbols} renamed, and verified.")
        else:
            yield printable(f"Read {archive.input}: {symbols} to rename.")
    yield printable(f"Wrote {result.header}.")
    is_rebuilt = not result.archives[0].output
    whom = "the library and its users" if is_rebuilt else "the library's users"
    header = printable(shlex.quote(result.header))
    yield from labelled("use", f"compile {whom} with `-include {header}` (MSVC: /FI)")
    if result.definitions:
        flags = [f"-D{definition}" for definition in result.definitions]
        shown = listing(flags, len(flags) if verbose else 6)
        yield from labelled("C++", f"the header holds {shown}")
    if result.kept:
        kept = count(len(result.kept), "symbol")
        yield from labelled("kept", f"{kept} of templates, inline code and runtimes; -v lists them")
    for note in result.notes:
        yield from labelled("note", printable(note))
