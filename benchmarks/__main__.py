"""Measure symscope, its limits and its peers in one run. Exit status 1 if a target is missed."""

import argparse
import compileall
import os
import sys
import tempfile
from pathlib import Path

import symscope
from benchmarks import checks, environments, licenses, links, logs, scaling, solving
from benchmarks.timing import Table

PARTS = {
    "wheel": checks.large_wheel,
    "peers": checks.peers,
    "ml": environments.machine_learning,
    "conda": environments.conda,
    "broken": checks.broken_wheel,
    "small": checks.small_wheel,
    "cuda": checks.cuda,
    "scaling": scaling.measure,
    "solve": solving.measure,
    "link": links.measure,
    "logs": logs.measure,
    "licenses": licenses.large_wheel,
    "page": licenses.page,
}


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"of {', '.join(PARTS)}")
    parser.add_argument("--torch", type=Path, required=True, help="a CPU wheel of torch for Linux")
    parser.add_argument("--environments", type=Path, help="a folder to keep them in, between runs")
    parser.add_argument("--cuda", default="torch==2.14.1", help="a CUDA build: it takes 3 GB")
    parser.add_argument("--rounds", type=int, default=5)
    options = parser.parse_args()
    if unknown := set(options.parts) - PARTS.keys():
        parser.error(f"no such part: {min(unknown)}")
    # As pip does on installing; a checkout may have no bytecode.
    compileall.compile_dir(Path(symscope.__file__).parent, quiet=1)
    table = Table()
    for part in options.parts or PARTS:
        print(part, flush=True)
        with tempfile.TemporaryDirectory() as scratch:
            os.environ["SYMSCOPE_CACHE_DIR"] = f"{scratch}/cache"
            PARTS[part](table, options, Path(scratch))
    return int(table.missed > 0)


if __name__ == "__main__":
    sys.exit(main())
