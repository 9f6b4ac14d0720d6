"""`solve` beside `check` of the same requirements, each from an empty cache."""

import os
from argparse import Namespace
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.timing import CHECK, SYMSCOPE, Run, Table, median_of, timed

REQUESTS = {
    "pandas and NumPy 2": "pandas==2.0.3 numpy==2.2.6",
    "Bottleneck and NumPy 2": "bottleneck==1.3.7 numpy==2.2.6",
    "ExecuTorch and torch": (
        "executorch==0.7.0 torch==2.8.0 --platform macosx_14_0_arm64 --python 3.11"
    ),
}


def measure(table: Table, options: Namespace, scratch: Path) -> None:
    def cold(*command: str) -> Run:
        with TemporaryDirectory(dir=scratch) as cache:
            os.environ["SYMSCOPE_CACHE_DIR"] = cache
            return timed(command)

    for name, request in REQUESTS.items():
        commands = ((*CHECK, *request.split()), (*SYMSCOPE, "solve", *request.split()))
        rounds = [[cold(*command) for command in commands] for _ in range(options.rounds)]
        checking, solving = map(median_of, zip(*rounds, strict=True))
        table.time(f"check, {name}", checking)
        table.time("solve", solving)
        table.at_most("times check", solving.seconds / checking.seconds, 5)
