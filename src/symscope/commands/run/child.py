"""Running one process with a time limit."""

import os
import signal
import subprocess
import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

if sys.platform != "win32":
    import resource

_TAIL_BYTES = 64 << 10
_WINDOWS_FAULTS = {
    0xC0000005: "access violation",
    0xC000001D: "illegal instruction",
    0xC00000FD: "stack overflow",
    0xC0000374: "heap corruption",
    0xC0000409: "abort",
}


class Ending(NamedTuple):
    pid: int
    status: int | None  # None if the time ran out
    output: list[str]  # its last lines

    @property
    def signal(self) -> str | None:
        if self.status is None or self.status >= 0:
            return _WINDOWS_FAULTS.get(self.status or 0)
        with suppress(ValueError):
            return signal.Signals(-self.status).name
        return f"signal {-self.status}"


@contextmanager
def started(
    command: Sequence[str], environment: Mapping[str, str], log: Path
) -> Iterator[subprocess.Popen[bytes]]:
    """Start a process, and end it and its children afterwards. Its output goes to a file."""
    with log.open("wb") as stream:
        process = subprocess.Popen(
            command,
            env=environment,
            stdin=subprocess.DEVNULL,
            stdout=stream,
            stderr=subprocess.STDOUT,
            start_new_session=True,
            preexec_fn=None if sys.platform == "win32" else _write_no_core_file,
        )
    try:
        yield process
    finally:
        with suppress(OSError):
            if sys.platform != "win32":
                os.killpg(process.pid, signal.SIGKILL)
        process.kill()
        process.wait()


def _write_no_core_file() -> None:
    if sys.platform != "win32":
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))


def run_child(
    command: Sequence[str], environment: Mapping[str, str], log: Path, timeout: float
) -> Ending:
    status = None
    with started(command, environment, log) as process, suppress(subprocess.TimeoutExpired):
        status = process.wait(timeout)
    with log.open("rb") as stream:
        stream.seek(max(0, log.stat().st_size - _TAIL_BYTES))
        return Ending(process.pid, status, stream.read().decode(errors="replace").splitlines())
