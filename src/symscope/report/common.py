"""The parts that every command's text shares."""

import re
import textwrap
from collections.abc import Iterator, Sequence

from click import style

from symscope.findings.records import Analysed, Finding, Remedy, Unchecked
from symscope.findings.wording import count, listing, printable

WIDTH = 100
_COLOURS = {"error": "red", "warning": "yellow", "note": "blue"}
_CODE = re.compile(r"`[^`]*`")


def heading(finding: Finding, headline: str) -> str:
    tag = style(f"{finding.severity}[{finding.rule}]", _COLOURS[finding.severity], bold=True)
    return f"{tag}: {style(headline, bold=True)}"


def labelled(label: str, text: str) -> Iterator[str]:
    """`  why: …`, wrapped under its own first word. Paths and `code` are never broken."""
    return _under(label, _wrapped(text, len(label) + 4))


def remedy_lines(remedies: Sequence[Remedy], label: str = "fix") -> Iterator[str]:
    """A command has a line to itself, unless all fits on one."""
    lines, margin = [], len(label) + 4
    for remedy in remedies:
        if remedy.command and len(str(remedy)) > WIDTH - margin:
            lines += [*_wrapped(f"{remedy.text}:", margin), remedy.command]
        else:
            lines += _wrapped(str(remedy), margin)
    return _under(label, lines)


def _wrapped(text: str, margin: int) -> list[str]:
    whole = _CODE.sub(lambda code: code[0].replace(" ", "\0"), text)
    parts = textwrap.wrap(whole, WIDTH - margin, break_long_words=False, break_on_hyphens=False)
    return [part.replace("\0", " ") for part in parts]


def _under(label: str, lines: Sequence[str]) -> Iterator[str]:
    lead = f"  {style(label + ':', bold=True)} "
    for line in lines:
        yield lead + line
        lead = " " * (len(label) + 4)


def unchecked_lines(items: Sequence[Unchecked]) -> Iterator[str]:
    for item in items:
        yield f"{style('unchecked', fg='cyan', bold=True)}: {item.message}"
        yield from labelled("fix", item.fix)
        yield ""


def scope(analysed: Sequence[Analysed], has_findings: bool = False) -> str:
    """What was looked at, as in `18 binaries of torch 2.8.0 (macosx_14_0_arm64, Python 3.11)`."""
    packages = listing(sorted({name for item in analysed for name in item.packages}))
    binaries = sum(item.binaries for item in analysed)
    platforms = listing(item.platform for item in analysed)
    pythons = listing(item.python for item in analysed)
    installed = "".join(
        f"; {listing(names, 20)} as installed in {environment}, not downloaded"
        for names, environment in dict.fromkeys((a.stand_ins, a.environment) for a in analysed)
        if names
    )
    if not binaries and has_findings:  # a pure package can load a library
        return printable(f"{packages or 'the targets'} ({platforms}, Python {pythons}){installed}")
    if not binaries:
        return printable(f"no native code in {packages or 'the targets'}{installed}")
    what = count(binaries, "binary", "binaries")
    return printable(f"{what} of {packages} ({platforms}, Python {pythons}){installed}")


def in_full(finding: Finding) -> str:
    return f"{finding.message}\nwhy: {finding.why}\nfix: {finding.fix}"


def joined(lines: Iterator[str]) -> str:
    return "".join(f"{line}\n" for line in lines)
