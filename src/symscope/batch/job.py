"""Checking one wheel, in whichever process or machine an executor chooses."""

import shlex
import tempfile
import time
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path

from symscope import checking
from symscope.batch.listed import Listed
from symscope.batch.parcels import Parcel, lasting_store
from symscope.batch.results import WheelReport
from symscope.errors import Error, InputError
from symscope.index import cache_limit
from symscope.inputs.keywords import Options
from symscope.inputs.wheel import ForeignWheel, UnreadableWheel, Wheel
from symscope.rules import unchecked, unreadable_file


@dataclass(frozen=True)
class Wanted:
    """A worker's answer when it cannot see these files of the client's."""

    names: frozenset[str]


@dataclass(frozen=True)
class Job:
    name: str
    key: str
    subject: Parcel | Listed | str
    companions: tuple[Parcel | str, ...]
    licenses: bool
    options: Options

    def failure(self, error: BaseException) -> WheelReport:
        is_ours = isinstance(error, Error | OSError)
        cause = str(error) if is_ours else f"{type(error).__name__}: {error}".removesuffix(": ")
        return WheelReport(wheel=self.name, key=self.key, outcome="failed", error=cause)

    def supplied(self, wanted: Wanted) -> "Job":
        subject = self.subject
        if isinstance(subject, Parcel) and subject.name in wanted.names:
            subject = subject.filled()
        companions = tuple(
            c.filled() if isinstance(c, Parcel) and c.name in wanted.names else c
            for c in self.companions
        )
        return replace(self, subject=subject, companions=companions)


def run(job: Job) -> WheelReport | Wanted:
    try:
        _trim_cache(int(time.time() // 60))
        with tempfile.TemporaryDirectory(prefix="symscope-", ignore_cleanup_errors=True) as scratch:
            places = _places(job, Path(scratch))
            return places if isinstance(places, Wanted) else _check(job, places, Path(scratch))
    except Exception as error:  # a fault of ours on one wheel must not cost the others
        return job.failure(error)


@lru_cache(maxsize=1)
def _trim_cache(minute: int) -> None:
    """A whole index would fill the disk before the run ends."""
    with suppress(InputError):
        cache_limit.trim(time.time())


def _places(job: Job, scratch: Path) -> dict[str, str] | Wanted:
    """Where this worker has each of the client's wheels."""
    found = {
        item.name: item.in_place() or item.received(lasting_store())
        for item in job.companions
        if isinstance(item, Parcel)
    }
    if isinstance(job.subject, Parcel):
        found[job.subject.name] = job.subject.in_place() or job.subject.received(scratch)
    places = {name: place for name, place in found.items() if place}
    return places if len(places) == len(found) else Wanted(frozenset(found.keys() - places.keys()))


def _check(job: Job, places: Mapping[str, str], scratch: Path) -> WheelReport:
    options, targets = job.options.copy(), []
    options["with_"] = [places[c.name] if isinstance(c, Parcel) else c for c in job.companions]
    if isinstance(job.subject, Listed):
        options["requirements"] = job.subject.write(scratch)
    else:
        targets = [places[job.subject.name] if isinstance(job.subject, Parcel) else job.subject]
    try:
        if isinstance(job.subject, Parcel):
            _verify(Path(targets[0]))
        report = checking.check(targets, licenses=job.licenses, **options)
    except UnreadableWheel as error:
        findings = (unreadable_file.for_wheel(error),)
        return WheelReport(
            wheel=job.name, key=job.key, outcome="unreadable", error=error.cause, findings=findings
        )
    except ForeignWheel as error:
        left_out = (unchecked.left_out(error.path.name, error.reason),)
        return WheelReport(
            wheel=job.name, key=job.key, outcome="skipped", error=error.reason, unchecked=left_out
        )
    except InputError as error:
        return job.failure(InputError(_as_given(str(error), places)))
    return WheelReport(
        wheel=job.name,
        key=job.key,
        outcome="checked",
        findings=tuple(replace(f, fix=_as_given(f.fix, places)) for f in report.findings),
        unchecked=report.unchecked,
        analysed=report.analysed,
    )


def _verify(path: Path) -> None:
    wheel = Wheel.at(path)
    with wheel.archive:
        wheel.verify()


def _as_given(text: str, places: Mapping[str, str]) -> str:
    """Advice names the user's files, not a worker's copies."""
    for name, place in places.items():
        if place != name:
            text = text.replace(shlex.quote(place), shlex.quote(name)).replace(place, name)
    return text
