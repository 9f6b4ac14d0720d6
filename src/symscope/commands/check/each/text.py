"""The count by rule with which `check --each` ends."""

from collections import Counter
from collections.abc import Iterator

from symscope.commands.check.each.results import WheelReport
from symscope.findings.merging import SEVERITIES
from symscope.findings.wording import count
from symscope.report.common import joined


class Tally:
    """Counts reports without keeping them, since a whole index has too many."""

    def __init__(self) -> None:
        self.outcomes: Counter[str] = Counter()
        self._findings: Counter[tuple[str, str]] = Counter()
        self._wheels: Counter[tuple[str, str]] = Counter()
        self._with_unchecked = self._reused = self._installed = 0

    def add(self, report: WheelReport) -> None:
        kinds = [(finding.severity, finding.rule) for finding in report.findings]
        self.outcomes[report.outcome] += 1
        self._installed += any(each.stand_ins for each in report.analysed)
        self._reused += report.reused
        self._findings.update(kinds)
        self._wheels.update(set(kinds))
        self._with_unchecked += bool(report.unchecked)

    def render(self) -> str:
        return joined(self._lines())

    def _lines(self) -> Iterator[str]:
        for kind in sorted(self._findings, key=lambda k: (SEVERITIES.index(k[0]), k[1])):
            severity, rule = kind
            wheels = count(self._wheels[kind], "wheel")
            yield f"{rule}: {count(self._findings[kind], severity)} in {wheels}"
        if self._with_unchecked:
            yield f"unchecked: something in {count(self._with_unchecked, 'wheel')}"
        if self._installed:
            wheels = count(self._installed, "wheel")
            yield f"installed packages stood in for downloads in {wheels}: see `stand_ins`"
        outcomes = ", ".join(f"{n:,} {outcome}" for outcome, n in sorted(self.outcomes.items()))
        reused = f" {self._reused:,} reused from an earlier run." if self._reused else ""
        yield f"{count(self.outcomes.total(), 'wheel')}: {outcomes}.{reused}"
