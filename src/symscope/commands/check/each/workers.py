"""Child processes that do one call at a time, so that a crash or a hang costs only that call.

Each thread has its own, whichever executor it belongs to: a thread cannot be stopped, and
ProcessPoolExecutor fails every call when one of its processes is killed.
"""

import gc
import os
import pickle
import signal
import subprocess
import sys
import threading
import weakref
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import TypeVar

from symscope.errors import Error

_T = TypeVar("_T")
# Ctrl-C is for the parent, which then ends its workers.
_START = """import signal, sys
signal.signal(signal.SIGINT, signal.SIG_IGN)
sys.path[:] = sys.argv[1:]
from symscope.commands.check.each.workers import serve
serve()"""
_SECONDS_TO_TIDY = 2
_this_thread = threading.local()


def usable_cores() -> int:
    affinity = getattr(os, "sched_getaffinity", None)
    return len(affinity(0)) if affinity else os.cpu_count() or 1


class TimeLimitError(Error):
    """A call was stopped for taking too long."""


def call_in_worker(call: Callable[[], _T], timeout: float) -> _T:
    """Make a call in this thread's child process. Raises TimeLimitError, or Error if it dies."""
    return _own_worker().call(call, timeout)


class Workers(ThreadPoolExecutor):
    """Threads whose child processes end when the executor is shut down."""

    def __init__(self, number: int) -> None:
        workers = self._workers = list[_Worker]()
        super().__init__(number, initializer=lambda: workers.append(_own_worker()))

    def shutdown(self, wait: bool = True, *, cancel_futures: bool = False) -> None:
        """With `cancel_futures`, running calls are ended too."""
        super().shutdown(wait=not cancel_futures, cancel_futures=cancel_futures)
        for worker in self._workers:
            worker.close()
        super().shutdown()


class _Worker:
    def __init__(self) -> None:
        self._process: subprocess.Popen[bytes] | None = None
        self._inherited: object = None
        self._release: Callable[[], object] = lambda: None
        self._lock = threading.Lock()
        self._is_closed = False

    def call(self, call: Callable[[], _T], timeout: float) -> _T:
        process, expired = self._started(), threading.Event()
        assert process.stdin
        assert process.stdout

        def expire() -> None:
            expired.set()
            _stop(process)

        timer = threading.Timer(min(timeout, threading.TIMEOUT_MAX), expire)
        timer.start()
        try:
            pickle.dump(call, process.stdin)
            process.stdin.flush()
            result: _T = pickle.load(process.stdout)
        except (OSError, EOFError, pickle.UnpicklingError):
            status = _stop(process)
            if expired.is_set():
                raise TimeLimitError(
                    f"it was stopped after {timeout:g} seconds (--timeout sets the limit)"
                ) from None
            how = f"signal {-status}" if status < 0 else f"status {status}"
            raise Error(f"its worker died with {how}, perhaps for want of memory") from None
        finally:
            timer.cancel()
            timer.join()
        return result

    def _started(self) -> subprocess.Popen[bytes]:
        # A caller's executor may outlive a run, and the next run may have other settings.
        inherited = os.getpid(), os.getcwd(), dict(os.environ)
        with self._lock:
            if self._is_closed:
                raise Error("the run was stopped")
            if (
                not self._process
                or self._process.poll() is not None
                or inherited != self._inherited
            ):
                self._release()
                # -P: the current folder may hold a stranger's modules.
                self._process = subprocess.Popen(
                    [
                        sys.executable,
                        "-P",
                        f"-Xutf8={sys.flags.utf8_mode}",
                        "-c",
                        _START,
                        *sys.path,
                    ],
                    stdin=subprocess.PIPE,
                    stdout=subprocess.PIPE,
                    start_new_session=True,
                )
                self._inherited = inherited
                self._release = weakref.finalize(self, _release, self._process)
            return self._process

    def close(self) -> None:
        with self._lock:
            self._is_closed = True
            if self._process:
                _stop(self._process)


def _own_worker() -> _Worker:
    worker: _Worker = vars(_this_thread).setdefault("worker", _Worker())
    return worker


def _stop(process: subprocess.Popen[bytes]) -> int:
    process.terminate()
    with suppress(subprocess.TimeoutExpired):
        process.wait(_SECONDS_TO_TIDY)
    process.kill()
    return process.wait()


def _release(process: subprocess.Popen[bytes]) -> None:
    _stop(process)
    for stream in filter(None, (process.stdin, process.stdout)):
        with suppress(OSError):
            stream.close()


def serve() -> None:
    """Answer calls until the parent has gone."""
    gc.set_threshold(200_000, 50, 100)
    answers = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # a stray print must not pass for an answer
    with suppress(EOFError, OSError, pickle.UnpicklingError), answers:
        while True:
            call = pickle.load(sys.stdin.buffer)
            signal.signal(signal.SIGTERM, lambda *_: sys.exit(1))  # to remove its scratch files
            answer = call()
            signal.signal(signal.SIGTERM, signal.SIG_DFL)  # a finaliser would print the exception
            pickle.dump(answer, answers)
            answers.flush()
            gc.collect()  # an analysis is full of cycles, which hold its wheels open
