"""What one case may cost. Time is CPU time, so a run may be paused or starved."""

import re
import resource
import signal
import time
from contextlib import contextmanager
from pathlib import Path

SLOWEST = 5
LARGEST = 1 << 30
_STUCK = 20


class Fault(BaseException):
    """No handler in the product may take it for a documented error."""


def _too_slow(*_):
    raise Fault("it takes too long")


@contextmanager
def memory_limit():
    used = int(re.search(r"VmData:\s*(\d+)", Path("/proc/self/status").read_text())[1]) << 10
    before = resource.getrlimit(resource.RLIMIT_DATA)
    resource.setrlimit(resource.RLIMIT_DATA, (used + LARGEST, before[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_DATA, before)


@contextmanager
def time_limit(seconds=SLOWEST):
    before = signal.signal(signal.SIGPROF, _too_slow)
    # No handler interrupts C code, so there the kernel ends the process.
    cpu = resource.getrlimit(resource.RLIMIT_CPU)
    resource.setrlimit(resource.RLIMIT_CPU, (int(time.process_time()) + seconds + _STUCK, cpu[1]))
    signal.setitimer(signal.ITIMER_PROF, seconds)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_PROF, 0)
        signal.signal(signal.SIGPROF, before)
        resource.setrlimit(resource.RLIMIT_CPU, cpu)
