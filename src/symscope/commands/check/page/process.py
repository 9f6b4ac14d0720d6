"""One install as packages, their libraries, and the references that another copy captures."""

from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from symscope.binary.model import text
from symscope.findings.merging import SEVERITIES
from symscope.findings.records import Report
from symscope.findings.wording import listing
from symscope.loader.analysis import Analysis
from symscope.loader.model import Library
from symscope.rules.causes import captures
from symscope.rules.load import interposed_library, split_library
from symscope.rules.summary import summary_of

# What the report leaves out, having accepted it or found no fault, is drawn in grey.
_LEVELS = (*SEVERITIES, "quiet")


class File(NamedTuple):
    path: str
    exports: int
    references: int
    is_reached: bool
    level: str  # of the gravest finding that affects it


class Package(NamedTuple):
    title: str
    files: tuple[File, ...]  # the most telling first


class Flow(NamedTuple):
    """One file's references to one library, of which another copy takes some."""

    component: str
    asker: str
    own: str
    winner: str
    taken: frozenset[str]
    kept: frozenset[str]
    level: str
    finding: int | None  # its position in the report
    condition: str


class Process(NamedTuple):
    title: str
    packages: tuple[Package, ...]
    flows: tuple[Flow, ...]  # the gravest first


def process_of(analysis: Analysis, report: Report) -> Process:
    summary = summary_of(analysis.install)
    subject = listing(summary.packages) or "the targets"
    flows: dict[tuple[str, ...], Flow] = {}
    for flow in sorted(_flows(analysis, report), key=_weight):
        flows.setdefault((flow.component, flow.asker, flow.own, flow.winner), flow)
    return Process(
        f"{subject} ({summary.platform}, Python {summary.python})",
        _packages(analysis, report),
        tuple(flows.values()),
    )


def _weight(flow: Flow) -> tuple[object, ...]:
    names = flow.component, flow.asker, flow.own, flow.winner
    return _LEVELS.index(flow.level), not flow.kept, -len(flow.taken), names, len(flow.kept)


def _flows(analysis: Analysis, report: Report) -> Iterator[Flow]:
    positions = {finding.id: position for position, finding in enumerate(report.findings)}
    for cause in captures.causes(analysis):
        rule = split_library.RULE if cause.is_split else interposed_library.RULE
        position = positions.get(rule.id_of(cause.subject))
        for capture in cause.captures:
            yield Flow(
                component=capture.component.name,
                asker=analysis.display(capture.asker),
                own=analysis.display(capture.own),
                winner=analysis.display(capture.winner),
                taken=frozenset(map(text, capture.taken)),
                kept=frozenset(map(text, capture.kept)),
                level="quiet" if position is None else report.findings[position].severity,
                finding=position,
                condition=captures.order_remark(analysis, cause).strip(),
            )


def _packages(analysis: Analysis, report: Report) -> tuple[Package, ...]:
    levels = {f.files[0]: f.severity for f in reversed(report.findings) if f.files}
    files: dict[str, dict[str, File]] = defaultdict(dict)
    for library in _libraries(analysis):
        path, image = analysis.display(library), library.image
        files[str(library.owner or "the system")][path] = File(
            path,
            len(image.exports),
            len(image.referenced),
            library in analysis.reached,
            levels.get(path, "quiet"),
        )
    packages = [
        Package(title, tuple(sorted(own.values(), key=_prominence))) for title, own in files.items()
    ]
    packages.sort(key=lambda p: (_LEVELS.index(p.files[0].level), -len(p.files), p.title))
    return tuple(packages)


def _libraries(analysis: Analysis) -> Iterator[Library]:
    yield from analysis.subjects
    yield from (item.library for item, _, _ in analysis.each_loaded() if item.library.binary)
    for cause in captures.causes(analysis):  # a system library appears only where it wins
        yield from (capture.winner for capture in cause.captures)


def _prominence(file: File) -> tuple[object, ...]:
    return _LEVELS.index(file.level), not file.is_reached, -file.exports, file.path
