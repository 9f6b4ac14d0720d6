"""`licenses` and the page, each beside the `check` of the same wheels."""

from argparse import Namespace
from pathlib import Path

from benchmarks.timing import CHECK, SYMSCOPE, Table, in_turns, timed

README_EXAMPLE = "executorch==0.7.0 torch==2.8.0 --platform macosx_14_0_arm64 --python 3.11".split()


def large_wheel(table: Table, options: Namespace, scratch: Path) -> None:
    check = (*CHECK, "--no-cache", options.torch)
    licenses = (*SYMSCOPE, "licenses", "--no-cache", options.torch)
    checking, listing = in_turns(options.rounds, check, licenses)
    table.time("check --no-cache", checking)
    table.time("licenses --no-cache", listing)
    table.at_most("times check", listing.seconds / checking.seconds, 5)


def page(table: Table, options: Namespace, scratch: Path) -> None:
    check = (*CHECK, "--no-cache", *README_EXAMPLE)
    timed(check)  # downloads the wheels
    html = (*check, "--format=html", "--output", scratch / "report.html")
    checking, drawing = in_turns(options.rounds, check, html)
    table.time("check --no-cache, executorch and torch", checking)
    table.time("the same with --format html", drawing)
    table.at_most("times check", drawing.seconds / checking.seconds, 5)
