"""Feeding jobs to an executor, a bounded number at a time."""

from collections.abc import Generator, Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, Executor, Future, wait
from functools import partial

from symscope.batch.job import Job, Wanted, run
from symscope.batch.results import WheelReport


def dispatch(
    items: Iterable[Job | WheelReport], executor: Executor, in_flight: int
) -> Generator[WheelReport, None, None]:
    """One report for each item, in the order in which they finish."""
    flight = _Flight(executor)
    try:
        for item in items:
            yield from [item] if isinstance(item, WheelReport) else flight.start(item)
            yield from flight.land(leaving=in_flight - 1)
        yield from flight.land(leaving=0)
        # A worker's death may be a neighbour's doing, so each gets a second try alone.
        suspects, flight.suspects = flight.suspects or [], None
        for job in suspects:
            yield from flight.start(job)
            yield from flight.land(leaving=0)
    finally:
        for future in flight.running:
            future.cancel()


class _Flight:
    def __init__(self, executor: Executor) -> None:
        self._executor = executor
        self.running: dict[Future[WheelReport | Wanted], tuple[Job, frozenset[str]]] = {}
        self.suspects: list[Job] | None = []

    def start(self, job: Job, sent: frozenset[str] = frozenset()) -> Iterator[WheelReport]:
        try:
            # As a partial, because Dask would take its arguments apart.
            future = self._executor.submit(partial(run, job.supplied(Wanted(sent))))
        except Exception as error:  # a broken executor, or a wheel that has gone
            yield job.failure(error)
        else:
            self.running[future] = job, sent

    def land(self, leaving: int) -> Iterator[WheelReport]:
        while self.running:
            # A long wait is cut up, as Windows would not let Ctrl-C end it.
            must_wait = len(self.running) > leaving
            done = wait(self.running, 0.5 * must_wait, FIRST_COMPLETED).done
            done |= {future for future in self.running if future.cancelled()}
            if not (done or must_wait):
                return
            for future in done:
                job, sent = self.running.pop(future)
                try:
                    answer = future.result()
                except Exception as error:
                    if self.suspects is None:
                        yield job.failure(error)
                    else:
                        self.suspects.append(job)
                    continue
                if isinstance(answer, Wanted):
                    yield from self.start(job, sent | answer.names)
                else:
                    yield answer
