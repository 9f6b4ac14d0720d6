"""An environment's findings, for its owner: what fails first, and each cause once."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

from click import style

from symscope.findings.merging import SEVERITIES
from symscope.findings.records import Finding, Remedy
from symscope.findings.wording import listing, printable
from symscope.report.common import heading, labelled, remedy_lines

_MOST_VICTIMS = 12


def lines(findings: Sequence[Finding]) -> Iterator[str]:
    causes = _by_cause(finding for finding in findings if finding.severity != "note")
    failing = [cause for cause in causes if cause[0].severity == "error" and _imports(cause)]
    if failing:
        yield style("Imports that fail, or are unsafe:", bold=True)
        for cause in failing:
            yield printable(f"  {listing(_imports(cause), 8)} [{cause[0].rule}]")
        yield ""
    advised: set[Remedy] = set()
    for cause in causes:
        yield from _cause_lines(cause, advised)


def broken_packages(findings: Sequence[Finding]) -> list[str]:
    errors = [finding for finding in findings if finding.severity == "error"]
    return sorted({module.partition(".")[0] for module in _imports(errors)}, key=str.lower)


def _by_cause(findings: Iterable[Finding]) -> list[list[Finding]]:
    """The gravest first, and of those the one that breaks the most imports."""
    groups = defaultdict(list)
    for finding in sorted(findings, key=lambda finding: -len(_imports([finding]))):
        groups[finding.severity, finding.shared_cause or finding.id].append(finding)
    return sorted(
        groups.values(), key=lambda g: (SEVERITIES.index(g[0].severity), -len(_imports(g)))
    )


def _imports(findings: Iterable[Finding]) -> list[str]:
    """Without the submodules of a package that is listed itself."""
    modules = {module for finding in findings for module in finding.imports}
    own = (m for m in modules if not any(m[:at] in modules for at, c in enumerate(m) if c == "."))
    return sorted(own, key=lambda module: (module.count("."), module.lower()))


def _cause_lines(cause: list[Finding], advised: set[Remedy]) -> Iterator[str]:
    first, victims = cause[0], cause[:_MOST_VICTIMS]
    if len(cause) == 1:
        yield heading(first, first.headline)
        yield from (f"  {line}" for line in first.evidence)
    else:
        yield heading(first, first.shared_cause or "")
        yield from (f"  {victim.headline}" for victim in victims)
        if rest := len(cause) - len(victims):
            yield f"  and {rest} more, which -v shows"
    yield from labelled("why", first.why)
    own = dict.fromkeys(r for victim in victims for r in victim.remedies if r.audience == "owner")
    yield from remedy_lines(list(own))
    building = [r for r in first.remedies if r.audience != "owner" and r not in advised]
    advised.update(building)
    yield from remedy_lines(building, "maintainer")
    yield ""
