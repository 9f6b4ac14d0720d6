"""`link` beside GNU ld, on a link that takes 5,000 archive members."""

import subprocess
import sys
from argparse import Namespace
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from benchmarks.timing import SYMSCOPE, Table, in_turns

MEMBERS, ARCHIVES = 5000, 10
# Each member has a few functions and some data, and needs two members further on.
MEMBER = """
int f_LEFT(int), f_RIGHT(int);
int table_SELF[16] = {1};
static const char *name(void) { return "member"; }
int g_SELF(int x) { return table_SELF[x] + name()[x]; }
int h_SELF(int x) { return g_SELF(x) * 3; }
int f_SELF(int x) { return f_LEFT(x) + f_RIGHT(x) + h_SELF(x); }
"""


def build(folder: Path) -> list[str]:
    compile_ = ["gcc", "-fPIC", "-O1", "-S", "-x", "c", "-", "-o", "-"]
    template = subprocess.run(compile_, input=MEMBER, text=True, capture_output=True, check=True)

    def assemble(number: int) -> str:
        source = template.stdout.replace("SELF", str(number))
        for word, child in (("LEFT", 2 * number + 1), ("RIGHT", 2 * number + 2)):
            source = source.replace(word, str(min(child, MEMBERS)))
        subprocess.run(
            ["as", "-o", f"m{number}.o"], input=source, text=True, cwd=folder, check=True
        )
        return f"m{number}.o"

    with ThreadPoolExecutor(4) as pool:
        first, *members = pool.map(assemble, range(MEMBERS + 1))
    size = MEMBERS // ARCHIVES
    archives = [f"lib{number}.a" for number in range(ARCHIVES)]
    for number, archive in enumerate(archives):
        own = members[number * size : (number + 1) * size]
        subprocess.run(["ar", "rcs", archive, *own], cwd=folder, check=True)
    for member in members:
        (folder / member).unlink()
    return [first, *archives]


def measure(table: Table, options: Namespace, scratch: Path) -> None:
    inputs = build(scratch)
    link = ["ld", "-shared", "-o", "out.so"]
    check = [*SYMSCOPE, "link", "--", *link]
    summary = subprocess.check_output([*check, *inputs], cwd=scratch, text=True)
    if f"{MEMBERS:,} archive members" not in summary:
        sys.exit(f"not every member was taken: {summary}")
    commands = ([*link, *inputs], [*check, *inputs], [*check, inputs[0]])
    linking, checking, start_up = in_turns(options.rounds, *commands, cwd=scratch)
    table.time("GNU ld", linking)
    table.time("link", checking)
    table.time("link, of one object", start_up)
    table.at_most(
        "times ld, beyond that", (checking.seconds - start_up.seconds) / linking.seconds, 2
    )
