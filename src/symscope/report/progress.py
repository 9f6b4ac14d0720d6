"""Download progress on standard error: bars on a terminal, a line a file in a log."""

import sys
import threading
from typing import TYPE_CHECKING

from symscope.findings.wording import count, printable
from symscope.index.progress import Progress
from symscope.report.terminal import tell

if TYPE_CHECKING:
    import rich.progress


def _size(total: int | None) -> str:
    return "" if total is None else f" ({total / 1e6:,.1f} MB)"


class LogProgress(Progress):
    def step(self, words: str) -> None:
        tell(printable(words))

    def plan(self, files: int, total_bytes: int | None) -> None:
        tell(f"Downloading {count(files, 'wheel')}{_size(total_bytes)}")

    def start(self, filename: str, size: int | None) -> None:
        tell(f"  {printable(filename)}{_size(size)}")

    def trying(self, what: str) -> None:
        tell(f"Checking {printable(what)}")


class BarProgress(LogProgress):
    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._bars: rich.progress.Progress | None = None
        self._tasks: dict[str, rich.progress.TaskID] = {}

    def start(self, filename: str, size: int | None) -> None:
        from rich import console, progress  # slow to import, and most runs download nothing

        with self._lock:
            if self._bars is None:
                self._bars = progress.Progress(
                    progress.TextColumn("  {task.description}", markup=False),
                    progress.BarColumn(),
                    progress.DownloadColumn(),
                    console=console.Console(stderr=True),
                    transient=True,
                )
                self._bars.start()
            self._tasks[filename] = self._bars.add_task(printable(filename), total=size)

    def advance(self, filename: str, bytes_done: int) -> None:
        if self._bars:
            self._bars.update(self._tasks[filename], completed=bytes_done)

    def finish(self, filename: str) -> None:
        with self._lock:
            if self._bars and filename in self._tasks:
                self._bars.remove_task(self._tasks.pop(filename))
                if not self._tasks:
                    self._bars.stop()
                    self._bars = None


def for_standard_error() -> Progress:
    return BarProgress() if sys.stderr.isatty() else LogProgress()
