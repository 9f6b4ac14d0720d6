"""`explain` on generated logs, beside grep and beside reading their lines in Python."""

import random
import sys
from argparse import Namespace
from collections.abc import Callable
from pathlib import Path

from benchmarks.timing import SYMSCOPE, Table, in_turns

SAMPLES = Path(__file__).parents[1] / "tests/commands/explain/samples"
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


def measure(table: Table, options: Namespace, scratch: Path) -> None:
    for shape, (piece, megabytes) in SHAPES.items():
        log, chance = scratch / "build.log", random.Random(0)
        with log.open("wb") as stream:
            while stream.tell() < megabytes * 1e6:
                stream.write(piece(chance).encode())
            stream.write(b"\n" + (SAMPLES / "adrp-xnnpack-wheel.log").read_bytes())
        grep, lines, run = in_turns(
            min(options.rounds, 3),
            ("grep", "-ciE", "error|undefined", log),
            (sys.executable, "-c", READ_LINES, log),
            (*SYMSCOPE, "explain", log),
        )
        table.time(f"{megabytes} MB, {shape}", run)
        table.at_most("MB", run.megabytes, 200)
        if megabytes == 200:
            table.at_most("times the slower peer", run.seconds / max(grep, lines).seconds, 10)
