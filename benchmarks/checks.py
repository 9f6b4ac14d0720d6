"""`check` on real wheels."""

import json
import shutil
import subprocess
import sys
import zipfile
from argparse import Namespace
from pathlib import Path

from benchmarks.timing import CHECK, Table, in_turns, median_of, timed
from symscope.binary.read import SNIFF_LENGTH, looks_native

# One thread, and nothing is written or kept: the least that reading them can cost.
INFLATE = """import sys, zipfile
with zipfile.ZipFile(sys.argv[1]) as archive:
    for member in sys.argv[2:]:
        with archive.open(member) as stream:
            while stream.read(1 << 20): pass
"""
LIEF = "import sys, lief\nfor path in sys.argv[1:]: list(lief.parse(path).dynamic_symbols)"


def native_members(wheel: Path) -> list[str]:
    with zipfile.ZipFile(wheel) as archive:
        return [n for n in archive.namelist() if looks_native(archive.open(n).read(SNIFF_LENGTH))]


def large_wheel(table: Table, options: Namespace, scratch: Path) -> None:
    members = native_members(options.torch)
    inflate = (sys.executable, "-c", INFLATE, options.torch, *members)
    inflating, checking = in_turns(options.rounds, inflate, (*CHECK, "--no-cache", options.torch))
    table.time(f"inflating its {len(members)} native files", inflating)
    table.time("check --no-cache", checking)
    table.at_most("times inflating", checking.seconds / inflating.seconds, 1.5)
    table.at_most("MB", checking.megabytes, 500)


def peers(table: Table, options: Namespace, scratch: Path) -> None:
    """Only auditwheel takes the wheel. The others get its files unpacked, and do less."""
    check = (*CHECK, "--no-cache", options.torch)
    audit = (sys.executable, "-m", "auditwheel", "show", options.torch)
    # A minute of auditwheel evens out the machine's load, which one run of seconds does not.
    before = [timed(check) for _ in range(options.rounds)]
    auditing = timed(audit)
    checking = median_of([*before, *(timed(check) for _ in range(options.rounds))])
    table.time("check --no-cache", checking)
    table.time("auditwheel show", auditing)
    table.figure("times as fast as auditwheel", auditing.seconds / checking.seconds)
    members = native_members(options.torch)
    with zipfile.ZipFile(options.torch) as archive:
        files = [archive.extract(member, scratch) for member in members]
    table.time("LIEF, reading their dynamic symbols", timed((sys.executable, "-c", LIEF, *files)))
    module = next(file for file in files if "/_C.cpython" in file)
    for what, tools, arguments in (
        ("llvm-nm, listing them", ("llvm-nm", "llvm-nm-19"), ("--dynamic", *files)),
        ("abicheck deps tree, from torch._C alone", ("abicheck",), ("deps", "tree", module)),
    ):
        if tool := next(filter(None, map(shutil.which, tools)), None):
            table.time(what, timed((tool, *arguments)))
        else:
            print(f"  {tools[0]} is not on PATH")


def _downloaded(requirement: str, folder: Path, *flags: str) -> list[Path]:
    download = [sys.executable, "-m", "pip", "download", "--quiet", "--only-binary", ":all:"]
    subprocess.run([*download, *flags, "--dest", folder, requirement], check=True)
    return sorted(folder.glob("*.whl"))


def small_wheel(table: Table, options: Namespace, scratch: Path) -> None:
    check = (*CHECK, "--no-cache", *_downloaded("markupsafe", scratch))
    nothing, checking = in_turns(3 * options.rounds, (sys.executable, "-c", "pass"), check)
    table.time("python -c pass", nothing)
    table.time("check --no-cache, MarkupSafe", checking)
    table.at_most("seconds", checking.seconds, max(0.4, 10 * nothing.seconds))


def broken_wheel(table: Table, options: Namespace, scratch: Path) -> None:
    """scipy without its bundled libraries, so that most of its modules fail."""
    (intact,) = _downloaded("scipy", scratch, "--no-deps")
    (broken := scratch / "broken" / intact.name).parent.mkdir()
    with zipfile.ZipFile(intact) as old, zipfile.ZipFile(broken, "w", zipfile.ZIP_DEFLATED) as new:
        for name in old.namelist():
            if not name.startswith("scipy.libs/"):
                new.writestr(name, old.read(name))
    whole, failing = in_turns(
        options.rounds, *((*CHECK, "--no-cache", w) for w in (intact, broken))
    )
    table.time("check --no-cache, scipy", whole)
    table.time("the same without scipy.libs", failing)
    table.at_most("times the intact wheel", failing.seconds / whole.seconds, 2)


def cuda(table: Table, options: Namespace, scratch: Path) -> None:
    wheels, result = _downloaded(options.cuda, scratch), scratch / "result.json"
    run = timed((*CHECK, "--no-cache", "--format=json", "--output", result, *wheels))
    size = sum(wheel.stat().st_size for wheel in wheels) / 1e9
    table.time(f"check --no-cache, {len(wheels)} wheels of {size:.1f} GB", run)
    findings = json.loads(result.read_bytes())["findings"]
    table.at_most("MB", run.megabytes, 1000)
    errors = [finding for finding in findings if finding["severity"] == "error"]
    # NVIDIA does tag some wheels for an older system than they need.
    true = [finding for finding in errors if finding["rule"] == "platform-too-new"]
    table.at_most(f"errors, besides {len(true)} of platform-too-new", len(errors) - len(true), 0)
