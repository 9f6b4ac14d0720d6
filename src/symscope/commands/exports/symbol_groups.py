"""Many names as a few lines: one for each library, prefix or namespace."""

from collections.abc import Iterator, Sequence

from symscope.commands.exports.spelling import Spelling
from symscope.findings.wording import count, printable
from symscope.report.common import WIDTH

_WIDEST_LABEL = 24
_MOST_SPELT_OUT = 3


def group_lines(
    names: Sequence[str], spelling: Spelling, lead: str, most: int, verbose: bool
) -> Iterator[str]:
    """`lead` begins each line, and `most` is the number of groups that get one."""
    if len(names) <= _MOST_SPELT_OUT:
        yield from (f"{lead}{spelling.shown(name, whole=verbose)}" for name in names)
        return
    groups = list(spelling.finer_groups(names).items())
    shown = groups if verbose or len(groups) <= most + 1 else groups[:most]
    width = min(max(len(label) for label, _ in shown), _WIDEST_LABEL)
    digits = len(f"{len(names):,}")
    for label, members in shown:
        line = f"{lead}{len(members):>{digits},} {printable(label):<{width}}  "
        if verbose:
            yield line.rstrip()
            yield from (f"{lead}    {spelling.shown(name, whole=True)}" for name in members)
        else:
            yield shortened(line + spelling.samples(members))
    if rest := groups[len(shown) :]:
        total = sum(len(members) for _, members in rest)
        labels = ", ".join(label for label, _ in rest[:12])
        more = count(len(rest), "more group")
        yield shortened(f"{lead}{total:>{digits},} in {more}: {printable(labels)}")


def shortened(line: str) -> str:
    return line if len(line) <= WIDTH else f"{line[: WIDTH - 1]}…"
