"""`check --each`, as a function."""

from collections.abc import Generator
from concurrent.futures import Executor
from contextlib import ExitStack, closing
from dataclasses import replace
from pathlib import Path
from typing import Unpack

from symscope.commands.check.each.cluster import connected
from symscope.commands.check.each.dispatch import dispatch
from symscope.commands.check.each.job import Job
from symscope.commands.check.each.journal import Journal
from symscope.commands.check.each.plan import JobPlan
from symscope.commands.check.each.results import WheelReport, as_line
from symscope.commands.check.each.workers import Workers, usable_cores
from symscope.errors import InputError
from symscope.files.atomic import is_stream
from symscope.files.overwrites import guarding_files, writes
from symscope.inputs.keywords import Options, Target, Targets

DEFAULT_TIMEOUT = 900.0


@guarding_files()
def check_each(
    targets: Targets = (),
    *,
    executor: Executor | None = None,
    scheduler: str | None = None,
    jobs: int | None = None,
    timeout: float = DEFAULT_TIMEOUT,
    output: Target | None = None,
    licenses: bool = False,
    **options: Unpack[Options],
) -> Generator[WheelReport, None, None]:
    """Check every wheel apart, and yield each one's report as it is ready.

    At most `jobs` wheels are in flight, each in a child process for at most `timeout` seconds. An
    `executor` stays open. A line of `output` is reused if all that it resolved to is unchanged.
    """
    if executor and scheduler:
        raise InputError("give an executor or a scheduler, not both")
    if jobs is not None and jobs < 1:
        raise InputError(f"jobs must be 1 or more, not {jobs}")
    if not timeout > 0:
        raise InputError(f"timeout must be more than 0 seconds, not {timeout}")
    if output:
        writes(Path(output), "--output")
    plan = JobPlan(targets, licenses, options, timeout)
    return _reports(plan, executor, scheduler, jobs, Path(output) if output else None)


def _reports(
    plan: JobPlan,
    executor: Executor | None,
    scheduler: str | None,
    jobs: int | None,
    output: Path | None,
) -> Generator[WheelReport, None, None]:
    with ExitStack() as stack:
        if scheduler:
            executor, threads = stack.enter_context(connected(scheduler))
            jobs = jobs or 2 * max(threads, usable_cores())
        jobs = jobs or usable_cores()
        if executor is None:
            executor = Workers(jobs)
            stack.callback(executor.shutdown, cancel_futures=True)
        journal = None
        if output and not is_stream(output):
            try:
                journal = stack.enter_context(closing(Journal(output)))
            except OSError as error:
                raise InputError(f"{output} could not be written: {error.strerror}") from None
        items = (_resumed(item, journal) for item in plan)
        stream = stack.enter_context(output.open("ab", 0)) if output and not journal else None
        for report in stack.enter_context(closing(dispatch(items, executor, jobs))):
            if journal:
                journal.add(report)
            elif stream:
                stream.write(as_line(report))
            yield report
        if journal:
            journal.finish()


def _resumed(item: Job | WheelReport, journal: Journal | None) -> Job | WheelReport:
    if not (journal and isinstance(item, Job) and (earlier := journal.reusable(item.name))):
        return item
    if item.is_self_contained:
        return earlier if earlier.key == item.key else item
    return replace(item, earlier=earlier)  # only a worker can tell what it resolves to
