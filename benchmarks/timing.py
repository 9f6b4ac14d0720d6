"""Timing commands side by side, and printing how they compare."""

import statistics
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

SYMSCOPE = (sys.executable, "-m", "symscope")
CHECK = (*SYMSCOPE, "check", "--fail-on=never")


class Run(NamedTuple):
    seconds: float
    megabytes: float


# A child's peak memory counts what its parent had, so a small process stands between.
_MEASURE = """import os, subprocess, sys, time
start = time.perf_counter()
child = subprocess.Popen(sys.argv[1:], stdout=subprocess.PIPE)
while child.stdout.read(1 << 16): pass  # with its output thrown away, GNU grep would stop early
_, status, usage = os.wait4(child.pid, 0)
print(os.waitstatus_to_exitcode(status), time.perf_counter() - start, usage.ru_maxrss)
"""


def timed(command: Sequence[object], cwd: Path | None = None) -> Run:
    words = [str(word) for word in command]
    output = subprocess.check_output([sys.executable, "-S", "-c", _MEASURE, *words], cwd=cwd)
    status, seconds, memory = map(float, output.split())
    if status not in (0, 1):
        sys.exit(f"{' '.join(words)[:200]} ended with status {status:g}")
    return Run(seconds, memory * (1 if sys.platform == "darwin" else 1024) / 1e6)


def in_turns(rounds: int, *commands: Sequence[object], cwd: Path | None = None) -> list[Run]:
    """Each one's median. Taking turns, all meet the same load on the machine."""
    runs = zip(*([timed(command, cwd) for command in commands] for _ in range(rounds)), strict=True)
    return list(map(median_of, runs))


def median_of(runs: Sequence[Run]) -> Run:
    return Run(*map(statistics.median, zip(*runs, strict=True)))


class Table:
    def __init__(self) -> None:
        self.missed = 0

    def time(self, what: str, run: Run) -> None:
        print(f"  {what:58}{run.seconds:7.2f} s {run.megabytes:5.0f} MB", flush=True)

    def at_most(self, what: str, value: float, target: float) -> None:
        self._judge(what, value, f"at most {target:g}", value <= target)

    def figure(self, what: str, value: float) -> None:
        print(f"  {what:58}{value:7.2f}", flush=True)

    def _judge(self, what: str, value: float, target: str, is_met: bool) -> None:
        self.missed += not is_met
        print(f"  {what:58}{value:7.2f}   {target}: {'met' if is_met else 'MISSED'}", flush=True)
