"""Checking the targets as they are, and with other releases laid over them."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

from symscope.commands.check.baseline import read_baseline
from symscope.commands.check.gate import sift
from symscope.commands.check.settings import Config
from symscope.errors import DownloadError, InputError, NoSuchModule
from symscope.findings.merging import merged_reports
from symscope.findings.records import Finding, Report
from symscope.findings.wording import listing
from symscope.index.client import Index
from symscope.index.progress import Progress
from symscope.index.remote_wheel import RemoteWheel
from symscope.inputs.downloads import choose
from symscope.inputs.gather import Plan
from symscope.inputs.install.model import Install
from symscope.inputs.install.wheel import UnreadableWheel, Wheel
from symscope.inputs.partial_wheels import PartialWheel, open_wheels
from symscope.loader.scenarios import analyse
from symscope.pipeline import Pipeline, report_on
from symscope.rules import input_gaps
from symscope.rules.load.unreadable_file import for_file

# By project, the wheel that takes its place. None leaves the project out.
Changes = Mapping[str, RemoteWheel | None]
_Key = frozenset[tuple[str, RemoteWheel | None]]


class Start(NamedTuple):
    plan: Plan
    install: Install
    report: Report


class Checker:
    def __init__(
        self, pipeline: Pipeline, index: Index, settings: Config, progress: Progress
    ) -> None:
        self.inputs = pipeline.inputs
        self.index = index
        self._pipeline = pipeline
        self._settings = settings
        self._accepted = read_baseline(settings.baseline) if settings.baseline else {}
        self._progress = progress
        self._opened: dict[RemoteWheel, Wheel] = {}
        self.reports: dict[_Key, Report] = {}
        self._refuted_by: dict[_Key, str] = {}  # for a report that holds one error only, its id

    @cached_property
    def start(self) -> Start:
        """The one install to cure. Of an image's Pythons, that is the one with errors."""
        plans = list(self.inputs.plans(self._fetch))
        if unreadable := self.inputs.targets.unreadable:
            raise InputError("\n".join(map(str, unreadable)))
        if len(plans) > 1 and not self.inputs.targets.roots:
            self._refuse_several(plans)
        installs = (plan.install() for plan in plans)
        starts = [Start(p, i, self._report(i)) for p, i in zip(plans, installs, strict=True)]
        _demand_fetched(wheel for plan in plans for wheel in plan.wheels)
        broken = [start for start in starts if errors_in(start.report)] or starts[:1]
        if len(broken) > 1:
            self._refuse_several([start.plan for start in broken])
        gaps = input_gaps.report(self.inputs)
        return broken[0]._replace(report=merged_reports([broken[0].report, gaps]))

    @staticmethod
    def _refuse_several(plans: list[Plan]) -> None:
        places = listing(
            plan.setting.rooted.python.prefix if plan.setting.rooted else f"({plan.machine})"
            for plan in plans
        )
        raise InputError(
            f"solve takes one install, and the targets make {len(plans)}, for {places}: "
            "choose with --platform and --python, and give one version of each project"
        )

    def _fetch(self, plan: Plan) -> list[Wheel]:
        """An environment is taken as it is. All else is installed with its dependencies."""
        targets = self.inputs.targets
        is_whole = targets.whole_environment or any(not root.companion for root in targets.roots)
        has_more = targets.requirements or targets.wheels or targets.selection.deps
        at_hand = plan.at_hand() if has_more or not (is_whole or targets.is_on_disk) else None
        if at_hand and is_whole and not targets.selection.deps:
            at_hand = [d if d.wheel else replace(d, metadata=b"") for d in at_hand]
        machine = self.inputs.download_machine(plan)
        chosen, unavailable = choose(self.index, targets, machine, at_hand)
        self.inputs.left_out |= unavailable
        return self._open(chosen)

    def _open(self, wanted: Mapping[RemoteWheel, bool]) -> list[Wheel]:
        new = {wheel: companion for wheel, companion in wanted.items() if wheel not in self._opened}
        self._opened |= zip(new, open_wheels(self.index, new, self._progress), strict=True)
        return [self._opened[wheel] for wheel in wanted]

    def check(self, changes: Changes, suspects: Sequence[Finding] = ()) -> Report:
        """The findings of the whole set. A release that cannot be read is an error.

        Most sets that are tried fail as an earlier one did. If one of the `suspects` is still
        there, the report holds only that error, which is much quicker to show.
        """
        if not changes:
            return self.start.report
        key = frozenset(changes.items())
        known = self._refuted_by.get(key)
        if key in self.reports and (known is None or known in [error.id for error in suspects]):
            return self.reports[key]
        self._progress.trying(listing(f"{w.name} {w.version}" for w in changes.values() if w))
        self._refuted_by.pop(key, None)
        try:
            report = next(filter(None, (self._still_there(s, changes) for s in suspects)), None)
            if report:
                self._refuted_by[key] = report.findings[0].id
            self.reports[key] = report or self._of_all(changes)
        except UnreadableWheel as error:
            self.reports[key] = unreadable(error.path.name, error.cause)
        except (DownloadError, NoSuchModule) as error:
            name = next(wheel.filename for wheel in changes.values() if wheel)
            self.reports[key] = unreadable(name, str(error))
        return self.reports[key]

    def _still_there(self, error: Finding, changes: Changes) -> Report | None:
        """Without an environment, only the packages at odds are needed, and so fetched."""
        is_explicit = self._pipeline.selection.imports or self.inputs.targets.scripts
        if is_explicit or not (error.imports and error.at_odds):
            return None
        only = None if self.start.install.is_environment else error.at_odds
        wheels = self._wheels_with(changes, only)
        install = self.start.plan._replace(wheels=wheels).install()
        with suppress(NoSuchModule):
            report = report_on(analyse(install, [min(error.imports, key=len)]))
            _demand_fetched(wheels)
            if same := [found for found in errors_in(report) if found.id == error.id]:
                return replace(report, findings=tuple(same))
        return None

    def _of_all(self, changes: Changes) -> Report:
        wheels = self._wheels_with(changes)
        install = self.start.plan._replace(wheels=wheels).install()
        report = self._report(install)
        _demand_fetched(wheels)
        # `check` is silent about a companion's damage, but a release must be read to count.
        for wheel in (wheel for wheel in wheels if wheel.name in changes):
            for binary in install.by_owner.get(wheel.distribution, ()):
                if binary.error and not install.is_test_data(binary):
                    if isinstance(wheel, PartialWheel):
                        wheel.file.forget()
                    raise UnreadableWheel(wheel.path, f"{binary.leaf}: {binary.error}")
        return report

    def _wheels_with(self, changes: Changes, only: Collection[str] | None = None) -> list[Wheel]:
        """A release is a target if the one that it replaces was, or if all that is there is."""
        plan, before, _ = self.start
        known, targets = before.layout.distributions, self.inputs.targets
        givens = [
            *(lock.companion for lock in targets.locks),
            *(r.companion for r in targets.roots),
        ]
        is_all_asked = targets.whole_environment or not all(givens)
        new = {
            wheel: known[name].companion if name in known else not is_all_asked
            for name, wheel in changes.items()
            if wheel and (only is None or name in only)
        }
        kept = (w for w in plan.wheels if w.name not in changes and (not only or w.name in only))
        return [*kept, *self._open(new)]

    def _report(self, install: Install) -> Report:
        """As `check` would give it under the project's settings."""
        reports = [report_on(self._pipeline.analyse(install))]
        for order in () if self._pipeline.selection.imports else self._settings.import_orders:
            with suppress(NoSuchModule):
                reports.append(report_on(analyse(install, order)))
        report = merged_reports(reports)
        here = [str(install.machine.platform.without_release())]
        sifted = sift(report.findings, report.unchecked, self._settings, self._accepted, here)
        return replace(report, findings=sifted.findings, unchecked=sifted.unchecked)


def _demand_fetched(wheels: Iterable[Wheel]) -> None:
    """An analysis passes over a part that it cannot read, and its verdict is then worthless."""
    for wheel in wheels:
        if isinstance(wheel, PartialWheel) and wheel.file.failure:
            raise wheel.file.failure


def errors_in(report: Report) -> list[Finding]:
    return [finding for finding in report.findings if finding.severity == "error"]


def unreadable(filename: str, cause: str) -> Report:
    return Report(findings=(for_file(filename, cause),), unchecked=(), analysed=())
