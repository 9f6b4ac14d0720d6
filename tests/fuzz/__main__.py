"""Fuzz one target with atheris, and carry on past each finding. See docs/fuzzing.md."""

import argparse
import hashlib
import json
import subprocess
import sys
import tempfile
from pathlib import Path

import platformdirs

from tests.fuzz.seeds import seeds_of
from tests.fuzz.targets import TARGETS

# A fresh worker frees what caches have gathered, and picks up fixes.
_SHIFT = 300


def _work(target, *arguments, **streams):
    with tempfile.TemporaryDirectory(prefix="symscope-fuzz-") as scratch:
        command = [sys.executable, "-m", "tests.fuzz.worker", target, scratch, *map(str, arguments)]
        return subprocess.run(command, stdin=subprocess.DEVNULL, **streams).returncode


def _digest(case):
    return hashlib.sha1(case).hexdigest()


def _campaign(target, folder, seconds):
    for seed in seeds_of(target):
        (folder / "corpus" / _digest(seed)).write_bytes(seed)
    record = folder / "totals.json"
    totals = json.loads(record.read_text()) if record.exists() else {"seconds": 0, "executions": 0}
    goal = totals["seconds"] + seconds
    while (left := goal - totals["seconds"]) > 0:
        (folder / "progress").write_text("0 0")
        with (folder / "log").open("ab") as log:
            status = _work(target, folder, min(left, _SHIFT), stdout=log, stderr=log)
        spent, count = (folder / "progress").read_text().split()
        if count == "0":
            sys.exit(f"the worker did not start: see {folder / 'log'}")
        if status:
            case = (folder / "case").read_bytes()
            (folder / "findings" / f"died-{_digest(case)[:8]}.case").write_bytes(case)
            (folder / "corpus" / _digest(case)).unlink(missing_ok=True)
        totals["seconds"] += float(spent)
        totals["executions"] += int(count)
        record.write_text(json.dumps(totals))
    print(f"{target}: {totals['seconds'] / 60:.1f} CPU minutes, {totals['executions']:,} runs")


def main():
    parser = argparse.ArgumentParser(prog="python -m tests.fuzz", description=__doc__)
    parser.add_argument("target", choices=TARGETS)
    parser.add_argument("--minutes", type=float, default=10, help="of CPU time; 0 only replays")
    parser.add_argument(
        "--folder", type=Path, default=platformdirs.user_cache_path("symscope-fuzz")
    )
    options = parser.parse_args()
    folder = options.folder.absolute() / options.target
    for part in ("corpus", "findings"):
        (folder / part).mkdir(parents=True, exist_ok=True)
    if options.minutes:
        _campaign(options.target, folder, options.minutes * 60)
    # Instrumented code is slower, so only what fails again without it is a fault.
    faults = [c for c in sorted(folder.glob("findings/*.case")) if _work(options.target, c)]
    for case in faults:
        print(f"fault: {case}")
    return bool(faults)


if __name__ == "__main__":
    sys.exit(main())
