"""Checking one wheel, in whichever process or machine an executor chooses."""

import hashlib
import json
import shlex
import tempfile
import time
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import lru_cache, partial
from pathlib import Path

from symscope.cache import limit as cache_limit
from symscope.commands.check.command import check
from symscope.commands.check.each.listed import ListedRequirement
from symscope.commands.check.each.local_wheels import LocalWheel, companion_store
from symscope.commands.check.each.results import WheelReport
from symscope.commands.check.each.workers import TimeLimitError, call_in_worker
from symscope.credentials import redacted
from symscope.errors import Error, InputError
from symscope.findings.records import Finding
from symscope.inputs.gather import Inputs
from symscope.inputs.install.wheel import ForeignWheel, UnreadableWheel, Wheel, closing_wheels
from symscope.inputs.keywords import Options, selection_of, strings
from symscope.platforms.machine import parse_python
from symscope.rules import input_gaps
from symscope.rules.load import unreadable_file


@dataclass(frozen=True)
class WheelsNeeded:
    """A worker's answer when it cannot see these wheels of the client's."""

    names: frozenset[str]


@dataclass(frozen=True)
class Job:
    name: str
    key: str  # a digest of the local wheels and the options
    subject: LocalWheel | ListedRequirement | str
    companions: tuple[LocalWheel | str, ...]
    licenses: bool
    options: Options
    timeout: float
    earlier: WheelReport | None = None  # the answer, if its key proves to be this run's
    sent: Mapping[str, bytes] = field(default_factory=dict, repr=False)

    @property
    def local_wheels(self) -> list[LocalWheel]:
        return [w for w in (*self.companions, self.subject) if isinstance(w, LocalWheel)]

    @property
    def is_self_contained(self) -> bool:
        """Whether `key` covers all that is checked, as no index or environment takes part."""
        python = self.options.get("python")
        return (
            len(self.local_wheels) == 1 + len(self.companions)
            and not self.options.get("deps")
            and not (python and parse_python(str(python)) is None)
        )

    def failure(self, error: BaseException) -> WheelReport:
        is_ours = isinstance(error, Error | OSError)
        cause = str(error) if is_ours else f"{type(error).__name__}: {error}".removesuffix(": ")
        return WheelReport(wheel=self.name, key=self.key, outcome="failed", error=cause)

    def skipped(self, what: str, reason: str) -> WheelReport:
        left_out = (input_gaps.left_out(what, reason),)
        return WheelReport(
            wheel=self.name, key=self.key, outcome="skipped", error=reason, unchecked=left_out
        )

    def with_contents(self, names: frozenset[str]) -> "Job":
        wheels = (wheel for wheel in self.local_wheels if wheel.name in names)
        return replace(self, sent={wheel.name: Path(wheel.path).read_bytes() for wheel in wheels})


def run(job: Job) -> WheelReport | WheelsNeeded:
    """Check a job's wheel in a child process. Raises Error if that process dies."""
    with tempfile.TemporaryDirectory(prefix="symscope-", ignore_cleanup_errors=True) as scratch:
        places = {
            wheel.name: wheel.visible_path()
            or wheel.stored_path(
                Path(scratch) if wheel is job.subject else companion_store(),
                job.sent.get(wheel.name),
            )
            or ""
            for wheel in job.local_wheels
        }
        if missing := frozenset(name for name, place in places.items() if not place):
            return WheelsNeeded(missing)
        call = partial(_run_in_child, replace(job, sent={}), places, Path(scratch))
        try:
            return call_in_worker(call, job.timeout)
        except TimeLimitError as error:
            return job.failure(error)


def _run_in_child(job: Job, places: Mapping[str, str], scratch: Path) -> WheelReport:
    try:
        _trim_cache(int(time.time() // 60))
        return _check(job, places, scratch)
    except Exception as error:  # a fault of ours on one wheel must not cost the others
        return job.failure(error)


@lru_cache(maxsize=1)
def _trim_cache(minute: int) -> None:
    """Trim the cache once a minute, or a whole index would fill the disk before the run ends."""
    with suppress(InputError):
        cache_limit.trim(time.time())


@closing_wheels()
def _resolved_key(job: Job, targets: list[str], options: Options) -> tuple[str, bool]:
    """The job's key extended by what its requirements resolve to, and whether that covers all.

    It doesn't with an environment or a folder, whose binaries may load any file of the host.
    """
    inputs = Inputs(selection_of(targets, options))
    if inputs.targets.is_on_disk or inputs.targets.scripts:
        return digest(job.key, "on disk"), False
    known = {*targets, *strings(options["with_"])}
    in_folders = [
        LocalWheel.of(str(w.path)) for w in inputs.targets.wheels if str(w.path) not in known
    ]
    key = digest(job.key, [wheel.digest for wheel in in_folders], inputs.resolution())
    return key, not inputs.targets.unreadable


def digest(*parts: object) -> str:
    # A password is no part of what was checked, and could be guessed from its digest.
    return hashlib.sha256(redacted(json.dumps(parts, default=repr)).encode()).hexdigest()[:32]


def _check(job: Job, places: Mapping[str, str], scratch: Path) -> WheelReport:
    options, targets = job.options.copy(), []
    options["with_"] = [places[c.name] if isinstance(c, LocalWheel) else c for c in job.companions]
    if isinstance(job.subject, ListedRequirement):
        options["requirements"] = job.subject.write(scratch)
    else:
        targets = [places[job.subject.name] if isinstance(job.subject, LocalWheel) else job.subject]
    try:
        if isinstance(job.subject, LocalWheel):
            _verify(Path(targets[0]))
        if not job.is_self_contained:
            key, covers_all = _resolved_key(job, targets, options)
            if covers_all and job.earlier and job.earlier.key == key:
                return job.earlier
            job = replace(job, key=key)
        report = check(targets, licenses=job.licenses, config=False, **options)
    except UnreadableWheel as error:
        findings: tuple[Finding, ...] = (unreadable_file.for_wheel(error),)
        return WheelReport(
            wheel=job.name, key=job.key, outcome="unreadable", error=error.cause, findings=findings
        )
    except ForeignWheel as error:
        return job.skipped(error.path.name, error.reason)
    except InputError as error:
        return job.failure(InputError(_as_given(str(error), places)))
    if not any(each.packages for each in report.analysed):
        return job.skipped(job.name, "its marker excludes this machine")
    findings = tuple(_with_given_names(finding, places) for finding in report.findings)
    return WheelReport(
        wheel=job.name,
        key=job.key,
        outcome="checked",
        findings=tuple(_without_commands_for(scratch, finding) for finding in findings),
        unchecked=report.unchecked,
        analysed=report.analysed,
    )


def _without_commands_for(scratch: Path, finding: Finding) -> Finding:
    """The job's own requirements file is gone by the time that anyone could paste one."""
    lasting = (r for r in finding.remedies if str(scratch) not in (r.command or ""))
    return replace(finding, remedies=tuple(lasting))


def _verify(path: Path) -> None:
    wheel = Wheel.at(path)
    with wheel.archive:
        wheel.verify()


def _with_given_names(finding: Finding, places: Mapping[str, str]) -> Finding:
    remedies = (
        replace(remedy, command=remedy.command and _as_given(remedy.command, places))
        for remedy in finding.remedies
    )
    return replace(finding, remedies=tuple(remedies))


def _as_given(text: str, places: Mapping[str, str]) -> str:
    """Replace the paths of a worker's copies by the paths that the user gave."""
    for name, place in places.items():
        if place != name:
            text = text.replace(shlex.quote(place), shlex.quote(name)).replace(place, name)
    return text
