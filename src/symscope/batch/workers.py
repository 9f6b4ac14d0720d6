"""An executor of fresh processes, in which a death costs only the call that was running.

ProcessPoolExecutor fails every call when one worker dies, and imports the caller's script again.
"""

import gc
import os
import pickle
import signal
import subprocess
import sys
import threading
from collections.abc import Callable
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from typing import Any, TypeVar

from symscope.errors import Error

_T = TypeVar("_T")
# Ctrl-C is for the parent, which then ends its workers.
_START = """import pickle, signal, sys
signal.signal(signal.SIGINT, signal.SIG_IGN)
sys.path[:] = pickle.load(sys.stdin.buffer)
from symscope.batch.workers import serve
serve()"""
_SECONDS_TO_TIDY = 2


def usable_cores() -> int:
    affinity = getattr(os, "sched_getaffinity", None)
    return len(affinity(0)) if affinity else os.cpu_count() or 1


class Workers(Executor):
    def __init__(self, number: int) -> None:
        self._threads = ThreadPoolExecutor(number)
        self._processes: dict[int, subprocess.Popen[bytes]] = {}
        self._busy: set[subprocess.Popen[bytes]] = set()
        self._lock = threading.Lock()
        self._is_closed = False

    def submit(self, fn: Callable[..., _T], /, *args: Any, **kwargs: Any) -> Future[_T]:
        return self._threads.submit(self._call, partial(fn, *args, **kwargs))

    def _call(self, call: Callable[[], _T]) -> _T:
        thread = threading.get_ident()
        messages: list[object] = [call]
        with self._lock:
            if self._is_closed:
                raise Error("the run was stopped")
            if thread not in self._processes:
                # -P: the current folder may hold a stranger's modules.
                self._processes[thread] = subprocess.Popen(
                    [sys.executable, "-P", "-c", _START],
                    stdin=subprocess.PIPE,
                    stdout=subprocess.PIPE,
                    start_new_session=True,
                )
                messages.insert(0, sys.path)
            process = self._processes[thread]
            self._busy.add(process)
        assert process.stdin
        assert process.stdout
        try:
            process.stdin.write(b"".join(map(pickle.dumps, messages)))
            process.stdin.flush()
            result: _T = pickle.load(process.stdout)
        except (OSError, EOFError, pickle.UnpicklingError):
            with self._lock:
                del self._processes[thread]
            status = _reap(process)
            how = f"signal {-status}" if status < 0 else f"status {status}"
            raise Error(f"its worker died with {how}, perhaps for want of memory") from None
        finally:
            with self._lock:
                self._busy.discard(process)
        return result

    def shutdown(self, wait: bool = True, *, cancel_futures: bool = False) -> None:
        """With `cancel_futures`, running calls are ended too."""
        if cancel_futures:
            with self._lock:
                self._is_closed = True
                for process in self._busy:
                    process.terminate()
        self._threads.shutdown(cancel_futures=cancel_futures)
        for process in self._processes.values():
            _reap(process)


def _reap(process: subprocess.Popen[bytes]) -> int:
    for stream in filter(None, (process.stdin, process.stdout)):
        with suppress(OSError):
            stream.close()
    with suppress(subprocess.TimeoutExpired):
        process.wait(_SECONDS_TO_TIDY)
    process.kill()
    return process.wait()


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
