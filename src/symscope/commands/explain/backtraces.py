"""Native backtraces and Python tracebacks near a line."""

import re
from collections import defaultdict
from collections.abc import Mapping
from typing import NamedTuple

from symscope.commands.explain.lines import Excerpt
from symscope.commands.explain.names import Name
from symscope.components.catalogue import component_of
from symscope.components.entries import Component, library_named

CRASH = re.compile(
    r"Segmentation fault|SIG(SEGV|ABRT|BUS)|EXC_BAD_ACCESS|Bus error|Abort(ed| trap)"
    r"|access violation|Sanitizer"
)
_FRAMES = [
    re.compile(pattern)
    for pattern in (
        r"#\d+ +(?:0x\w+ in )?(?P<function>\S.*?) \(\) from (?P<file>\S+)",  # gdb
        r"frame #\d+: (?:0x\w+ )?(?P<file>[^`\s]+)`(?P<function>.+?)(?: \+ \d+| at \S+|$)",  # lldb
        r"^\s*\d+ +(?P<file>\S+)\s+0x\w+ (?P<function>.+?) \+ \d+",  # a macOS crash report
        r"(?<!\S)(?P<file>[^\s(]+)\((?P<function>\w+)\+0x\w+\)",  # glibc's backtrace
        r"#\d+ 0x\w+ in (?P<function>.+?) \((?P<file>[^\s:+]+)[:+]",  # the sanitizers
        r"frame #\d+: (?P<function>.+?) \+ 0x\w+ \(0x\w+ in (?P<file>[^)]+)\)",  # PyTorch
        r"(?<!\S)(?P<file>[\w.-]+)!(?P<function>[\w:~]+)",  # Windows
    )
]
_PACKAGE = re.compile(r"(?:site|dist)-packages[/\\]+(\w+)")
_PYTHON_FRAME = re.compile(r'File "[^"]*", line \d+|\.py:\d+: in ')


class Frame(NamedTuple):
    function: str
    file: str


def frames_near(excerpt: Excerpt) -> tuple[Frame, ...]:
    def frames(texts: list[str]) -> tuple[Frame, ...]:
        matches = (next(filter(None, (p.search(t[:600]) for p in _FRAMES)), None) for t in texts)
        return tuple(Frame(match["function"], match["file"]) for match in matches if match)

    after, before = ([line.text for line in side] for side in (excerpt.after, excerpt.before))
    return frames(after) or frames(before[::-1])


def split_library(frames: tuple[Frame, ...]) -> dict[str, str] | None:
    """A compiled library whose functions run in two files that are not both its own."""
    files: dict[Component, dict[str, str]] = defaultdict(dict)
    for frame in frames:
        name = Name(frame.function)
        family = component_of(name.for_lookup).name
        component = library_named(family)
        if component and not component.role:
            files[component].setdefault(re.split(r"[/\\]", frame.file)[-1], name.qualified)
    for component, own in files.items():
        strangers = [file for file in own if not component.owns_file(file)]
        if len(own) > 1 and strangers:
            (file, symbol), (other, caller) = list(own.items())[:2]
            named = {"component": component.name, "symbol": symbol, "caller": caller}
            return named | {"file": file, "other": other}
    return None


def package_of(path: str) -> str | None:
    found = _PACKAGE.findall(path)
    return found[-1] if found else None


def importer(excerpt: Excerpt, fields: Mapping[str, str]) -> str | None:
    """The package whose import or call failed. `package` is the one that merely complained."""
    if own := package_of(fields.get("file", "")):
        return own
    before = [line.text for line in excerpt.before[:30] if _PYTHON_FRAME.search(line.text)]
    after = [line.text for line in excerpt.after[:30] if _PYTHON_FRAME.search(line.text)]
    # A traceback ends with its innermost frame, and faulthandler's starts with it.
    is_dump = any("most recent call first" in line.text for line in excerpt.after[:15])
    packages = filter(None, map(package_of, after if is_dump else before or after[::-1]))
    complainer = fields.get("package") or package_of(fields.get("path", "")) or ""
    # cffi only loads libraries for others.
    return next(
        (package for package in packages if package not in (complainer.lower(), "cffi")), None
    )
