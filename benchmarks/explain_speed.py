"""Time `symscope explain` on generated logs beside grep, and beside reading lines in Python.

python benchmarks/explain_speed.py
"""

import random
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

from timing import SYMSCOPE, timed

MOST_TIMES = 10
MOST_MEGABYTES = 200
SAMPLES = Path(__file__).parents[1] / "tests/logs/samples"
STAMP = "2026-09-21T15:44:22.7422823Z "
READ_LINES = "import sys\nfor line in open(sys.argv[1], errors='replace'): pass"


def word(chance: random.Random) -> str:
    return "".join(chance.choices("abcdefghijklmnopqrstuvwxyz_", k=9))


def build(chance: random.Random) -> str:
    name = word(chance)
    return (
        f"{STAMP}[{chance.randrange(9999)}/9999] Building CXX object CMakeFiles/{name}.dir/a.o\n"
        f"{STAMP}/usr/bin/c++ -O2 -Werror=return-type -I/src/{name} -o {name}.o -c {name}.cpp\n"
    )


def warnings(chance: random.Random) -> str:
    name = word(chance)
    return (
        f"\x1b[01m/src/{name}.cpp:19:24:\x1b[m \x1b[35mwarning:\x1b[m unused parameter '{name}'\n"
        f"   19 | static void usage(int {name}, char **argv)\n"
        "      |                   ~~~~^~~~\n"
    )


def errors(chance: random.Random) -> str:
    return f"/usr/bin/ld: a.c:(.text+0x2a): undefined reference to `{word(chance)}'\n"


SHAPES: dict[str, tuple[Callable[[random.Random], str], int]] = {
    "a verbose build": (build, 200),
    "coloured warnings": (warnings, 200),
    "passing jobs": (lambda _: (SAMPLES / "success-with-warnings.log").read_text("utf-8"), 200),
    "nothing but errors": (errors, 200),
    "one line": (lambda chance: errors(chance)[:-1] + " ", 50),
}


def main() -> int:
    failed = False
    for shape, (piece, megabytes) in SHAPES.items():
        with tempfile.TemporaryDirectory() as folder:
            log, chance = Path(folder, "build.log"), random.Random(0)
            with log.open("wb") as stream:
                while stream.tell() < megabytes * 1e6:
                    stream.write(piece(chance).encode())
                stream.write(b"\n" + (SAMPLES / "adrp-xnnpack-wheel.log").read_bytes())
            start = time.perf_counter()
            # With its output thrown away, GNU grep stops at the first match.
            subprocess.run(["grep", "-ciE", "error|undefined", log], capture_output=True)
            grep = time.perf_counter() - start
            lines = timed(sys.executable, "-c", READ_LINES, log).seconds
            run = timed(*SYMSCOPE, "explain", log, statuses=(1,))
        ratio = run.seconds / max(grep, lines)
        failed |= run.megabytes > MOST_MEGABYTES or (megabytes == 200 and ratio > MOST_TIMES)
        print(
            f"{megabytes:3} MB, {shape:19} grep {grep:4.2f} s  lines {lines:4.2f} s  "
            f"explain {run.seconds:5.2f} s  ratio {ratio:4.1f}  {run.megabytes:3.0f} MB"
        )
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
