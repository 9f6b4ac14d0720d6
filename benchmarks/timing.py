"""Timing a child process."""

import os
import subprocess
import sys
import time
from typing import NamedTuple

SYMSCOPE = (sys.executable, "-m", "symscope")


class Run(NamedTuple):
    seconds: float
    megabytes: float


def timed(*command: object, statuses: tuple[int, ...] = (0, 1)) -> Run:
    words = [str(word) for word in command]
    start = time.perf_counter()
    child = subprocess.Popen(words, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(child.pid, 0)
    seconds = time.perf_counter() - start
    child.returncode = os.waitstatus_to_exitcode(status)
    if child.returncode not in statuses:
        sys.exit(f"{' '.join(words)} ended with status {child.returncode}")
    return Run(seconds, usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e6)
