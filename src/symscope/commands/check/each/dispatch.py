"""Feeding jobs to an executor, a bounded number at a time."""

from collections.abc import Generator, Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, Executor, Future, wait
from functools import partial

from symscope.commands.check.each.job import Job, WheelsNeeded, run
from symscope.commands.check.each.results import WheelReport


def dispatch(
    items: Iterable[Job | WheelReport], executor: Executor, in_flight: int
) -> Generator[WheelReport, None, None]:
    """One report for each item, in the order in which they finish."""
    submissions = _Submissions(executor)
    try:
        for item in items:
            yield from [item] if isinstance(item, WheelReport) else submissions.start(item)
            yield from submissions.collect(left_running=in_flight - 1)
        yield from submissions.collect(left_running=0)
        # A worker's death may be a neighbour's doing, so each gets a second try alone.
        to_retry, submissions.to_retry = submissions.to_retry or [], None
        for job in to_retry:
            yield from submissions.start(job)
            yield from submissions.collect(left_running=0)
    finally:
        for future in submissions.running:
            future.cancel()


class _Submissions:
    def __init__(self, executor: Executor) -> None:
        self._executor = executor
        self.running: dict[Future[WheelReport | WheelsNeeded], tuple[Job, frozenset[str]]] = {}
        self.to_retry: list[Job] | None = []

    def start(self, job: Job, sent: frozenset[str] = frozenset()) -> Iterator[WheelReport]:
        try:
            # As a partial, because Dask would take its arguments apart.
            future = self._executor.submit(partial(run, job.with_contents(sent)))
        except Exception as error:  # a broken executor, or a wheel that has gone
            yield job.failure(error)
        else:
            self.running[future] = job, sent

    def collect(self, left_running: int) -> Iterator[WheelReport]:
        """The reports of the finished jobs. Waits until at most `left_running` remain."""
        while self.running:
            # A long wait is cut up, as Windows would not let Ctrl-C end it.
            must_wait = len(self.running) > left_running
            done = wait(self.running, 0.5 * must_wait, FIRST_COMPLETED).done
            done |= {future for future in self.running if future.cancelled()}
            if not (done or must_wait):
                return
            for future in done:
                job, sent = self.running.pop(future)
                try:
                    answer = future.result()
                except Exception as error:
                    if self.to_retry is None:
                        yield job.failure(error)
                    else:
                        self.to_retry.append(job)
                    continue
                if isinstance(answer, WheelsNeeded):
                    yield from self.start(job, sent | answer.names)
                else:
                    yield answer
