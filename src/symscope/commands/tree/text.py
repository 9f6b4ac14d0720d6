"""Loads as trees of libraries."""

from collections import defaultdict
from collections.abc import Iterator

from click import style

from symscope.commands.tree.results import Dependency, Opening, Tree
from symscope.findings.wording import leaf, printable
from symscope.report.common import joined, scope, unchecked_lines

_COLOURS = {"missing": "red", "unchecked": "cyan", "skipped": "yellow"}
_DEEPEST = 100


def render(tree: Tree, verbose: bool) -> str:
    return joined(_lines(tree, verbose))


def _lines(tree: Tree, verbose: bool) -> Iterator[str]:
    for opening in tree.loads:
        root, *rest = opening.dependencies
        below = defaultdict(list)
        for dependency in rest:
            below[dependency.from_].append(dependency)
        yield f"{style(printable(root.file or root.name), bold=True)}  {_origin(opening, root)}"
        if root.outcome not in ("loaded", "reused") or root.name != root.file:
            yield from (f"  {line}" for line in dependency_lines(root, verbose))
        yield from _branches(root.file, below, "", verbose)
        yield ""
    yield from unchecked_lines(tree.unchecked)
    yield f"Looked at {scope(tree.analysed)}."


def _origin(opening: Opening, root: Dependency) -> str:
    words = {
        "module": f"import {opening.module}" if opening.module else "imported at start-up",
        "ctypes": f"opened at {root.from_}",
        "plug-in": "no import loads it",
        "program": "a program",
    }[opening.kind]
    remarks = [
        words,
        "RTLD_GLOBAL" * opening.is_global,
        "already loaded" * (root.outcome == "reused"),
    ]
    return style(printable(f"({', '.join(filter(None, remarks))})"), dim=True)


def _branches(
    file: str | None, below: dict[str | None, list[Dependency]], indent: str, verbose: bool
) -> Iterator[str]:
    needs = below.pop(file, []) if file and len(indent) < 4 * _DEEPEST else []
    system = [] if verbose else [need for need in needs if need.outcome == "system"]
    listed = [need for need in needs if need not in system]
    for need in listed:
        is_last = need is listed[-1] and not system
        first, *rest = dependency_lines(need, verbose)
        deeper = indent + ("    " if is_last else "│   ")
        yield f"{indent}{'└── ' if is_last else '├── '}{first}"
        yield from (deeper + line for line in rest)
        if need.outcome == "loaded":
            yield from _branches(need.file, below, deeper, verbose)
    if system:
        names = printable(", ".join(leaf(need.name) for need in system))
        yield f"{indent}└── {style(f'from the system: {names}', dim=True)}"


def dependency_lines(need: Dependency, verbose: bool) -> Iterator[str]:
    """The request and its answer, then the places tried in vain."""
    answer = f" → {need.file}" if need.file and need.file != need.name else ""
    reason = f"delay-loaded; {need.reason}" if need.outcome == "delayed" else need.reason
    remark = style(printable(f"[{reason}]"), _COLOURS.get(need.outcome), dim=bool(need.file))
    yield f"{printable(need.name + answer)}  {remark}"
    if verbose or not need.file:
        for attempt in need.tried:
            yield style(
                printable(f"  tried {attempt.path} ({attempt.via}): {attempt.verdict}"), dim=True
            )
