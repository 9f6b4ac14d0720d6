"""The parts that every command's text shares."""

import re
import textwrap
from collections.abc import Iterator, Sequence

from click import style

from symscope.results import Analysed, Finding, Unchecked
from symscope.rules.wording import count, listing, printable

WIDTH = 100
_CODE = re.compile(r"`[^`]*`|(?<=: )symscope fix .*")


def labelled(label: str, lines: str) -> Iterator[str]:
    """`  why: …`, wrapped under its own first word. Paths and commands are never broken."""
    lead = f"  {style(label + ':', bold=True)} "
    indent = " " * (len(label) + 4)
    for line in lines.splitlines():
        whole = _CODE.sub(lambda code: code[0].replace(" ", "\0"), line)
        for part in textwrap.wrap(
            whole, WIDTH - len(indent), break_long_words=False, break_on_hyphens=False
        ):
            yield lead + part.replace("\0", " ")
            lead = indent


def unchecked_lines(items: Sequence[Unchecked]) -> Iterator[str]:
    for item in items:
        yield f"{style('unchecked', fg='cyan', bold=True)}: {item.message}"
        yield from labelled("fix", item.fix)
        yield ""


def scope(analysed: Sequence[Analysed]) -> str:
    """What was looked at, as in `18 binaries of torch 2.8.0 (macosx_14_0_arm64, Python 3.11)`."""
    packages = listing(sorted({name for item in analysed for name in item.packages}))
    binaries = sum(item.binaries for item in analysed)
    platforms = listing(item.platform for item in analysed)
    pythons = listing(item.python for item in analysed)
    if not binaries:
        return printable(f"no native code in {packages or 'the targets'}")
    what = count(binaries, "binary", "binaries")
    return printable(f"{what} of {packages} ({platforms}, Python {pythons})")


def in_full(finding: Finding) -> str:
    return f"{finding.message}\nwhy: {finding.why}\nfix: {finding.fix}"


def joined(lines: Iterator[str]) -> str:
    return "".join(f"{line}\n" for line in lines)
