"""The search for the release at which an answer changes."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace

from packaging.version import Version

from symscope.commands.bisect import questions
from symscope.commands.bisect.history import History, history, parse_project
from symscope.commands.bisect.questions import Answer, Question, UnreadableRelease
from symscope.commands.bisect.results import Bisection, Trial
from symscope.commands.diff.own_code import OwnCode, read_own_code
from symscope.commands.exports.sides import fits_any_machine
from symscope.errors import InputError
from symscope.findings.merging import merged_unchecked
from symscope.findings.records import Unchecked
from symscope.findings.wording import listing, printable
from symscope.index.client import Index
from symscope.index.halving import Halving
from symscope.index.progress import Progress, listener
from symscope.index.remote_wheel import RemoteWheel
from symscope.inputs.install.wheel import UnreadableWheel, Wheel
from symscope.inputs.targets import Selection


def bisect_project(project: str, symbol: str, target: str, base: Selection) -> Bisection:
    """Search a project's releases for a change in `symbol` or for one that breaks `target`."""
    wanted, places = parse_project(project, base.index)
    own = OwnCode(target)
    if target and not fits_any_machine(target):
        own = read_own_code(target, base)
    with Index(places, listener.get(Progress())) as index:
        releases = history(index, wanted, base, own.hints)
        machine = releases.machine
        # A platform without a release leaves each wheel its own floor, as `check` does.
        platform = machine.platform if base.platform else machine.platform.without_release()
        base = replace(base, platform=str(platform), python=str(machine.python))
        question = questions.breaks(own, base) if target else questions.Exports(symbol, base)
        return _Search(index, releases, question).result(str(platform))


class _Search:
    def __init__(self, index: Index, releases: History, question: Question) -> None:
        self._index = index
        self._history = releases
        self._question = question
        self._answers: dict[Version, Answer] = {}
        self._unreadable: dict[Version, str] = {}

    def _narrowed(self) -> tuple[Version, Version]:
        """The two releases around the change, or else the readable ones nearest to both ends."""
        wheels = self._history.wheels
        run = Halving(wheels, self._ask)
        low = run.first_answered(range(len(wheels) - 1))
        high = None if low is None else run.first_answered(range(len(wheels) - 1, low, -1))
        if low is None or high is None:
            causes = [f"{version}: {cause}" for version, cause in sorted(self._unreadable.items())]
            headline = f"fewer than two releases of {wheels[0].name} can be read"
            raise InputError("\n".join([headline, *causes]))
        changes = run.changes(low, high, lambda a, b: run.answers[a].holds == run.answers[b].holds)
        low, high = next(changes, (low, high))
        return wheels[low].version, wheels[high].version

    def _ask(self, wheel: RemoteWheel) -> Answer | None:
        (path,) = self._index.download([wheel])
        try:
            Wheel.at(path).verify()
            self._answers[wheel.version] = self._question.ask(path)
        except UnreadableWheel as error:
            self._unreadable[wheel.version] = error.cause
        except UnreadableRelease as error:
            self._unreadable[wheel.version] = str(error)
        return self._answers.get(wheel.version)

    def result(self, platform: str) -> Bisection:
        low, high = self._narrowed()
        before, after = self._answers[low], self._answers[high]
        is_found = before.holds != after.holds
        outcomes = ("stops", "starts") if is_found else ("neither-end", "both-ends")
        gaps = [*after.unchecked, *self._passed_over(low, high, is_found)]
        return Bisection(
            project=self._history.wheels[0].name,
            outcome=outcomes[after.holds],
            first=str(high) if is_found else None,
            previous=str(low) if is_found else None,
            platform=platform,
            python=str(self._history.machine.python),
            releases=tuple(str(wheel.version) for wheel in self._history.wheels),
            skipped=tuple(map(str, self._history.skipped)),
            trials=tuple(map(self._trial, sorted([*self._answers, *self._unreadable]))),
            findings=after.findings,
            unchecked=merged_unchecked(gaps),
        )

    def _trial(self, version: Version) -> Trial:
        answer = self._answers.get(version)
        return Trial(
            version=str(version),
            holds=answer.holds if answer else None,
            files=answer.files if answer else (),
            symbols=answer.symbols if answer else (),
        )

    def _passed_over(self, low: Version, high: Version, is_found: bool) -> Iterator[Unchecked]:
        for version, cause in self._unreadable.items():
            doubt = ", and the change may be in it" if is_found and low < version < high else ""
            yield Unchecked(
                id=f"unreadable-release:{version}",
                message=printable(f"{version} was skipped{doubt}: {cause}"),
                fix="build or download it again",
                files=(),
                libraries=(),
            )
        public = Counter(wheel.version.public for wheel in self._history.wheels)
        if twins := [str(w.version) for w in self._history.wheels if public[w.version.public] > 1]:
            yield Unchecked(
                id="variants",
                message=f"{listing(twins)} were searched as successive releases, but may be "
                "variants of one, and then the search can miss the change",
                fix="give an index or a folder of one variant",
                files=(),
                libraries=(),
            )
        between = [str(version) for version in self._history.skipped if low < version < high]
        if is_found and between:
            yield Unchecked(
                id="skipped-releases",
                message=f"the change may be in {listing(between, joint='or')}: yanked, or without "
                f"a wheel for {self._history.machine}",
                fix="bisect again for another --platform or --python",
                files=(),
                libraries=(),
            )
