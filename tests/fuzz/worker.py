"""One process of a campaign: `python -m tests.fuzz.worker TARGET SCRATCH (CASE | FOLDER SECONDS)`.

Every limit is on CPU time, so a campaign may be paused or starved.
"""

import hashlib
import os
import random
import resource
import sys
import tempfile
import time
import traceback
from pathlib import Path

from tests.fuzz.cases import stretched
from tests.fuzz.limits import SLOWEST, Fault, memory_limit, time_limit

_SHARE_OF_STRETCHED = 0.25


def _confine(event, arguments):
    is_device = event == "open" and str(arguments[0]).startswith(("/dev/", "/proc/", "/sys/"))
    if is_device or event in ("socket.connect", "socket.getaddrinfo", "subprocess.Popen"):
        raise Fault(f"a parser asked for {event}")


def _prepare(name, scratch):
    from tests.fuzz import seeds, targets

    os.environ["SYMSCOPE_CACHE_DIR"] = str(scratch / "cache")
    if name == "links":
        seeds.linker_inputs()
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    sys.addaudithook(_confine)
    return targets.TARGETS[name]


def _fault_in(target, case, scratch, limit=SLOWEST):
    """The kind of fault and its traceback, or None."""
    with tempfile.TemporaryDirectory(dir=scratch) as folder:
        try:
            with time_limit(limit):
                target(case, Path(folder))
        except (Exception, Fault) as error:  # whatever comes out is the finding
            frames = traceback.extract_tb(error.__traceback__)
            last = next((f for f in reversed(frames) if "/symscope/" in f.filename), frames[-1])
            kind = f"{type(error).__name__}-{Path(last.filename).stem}-{last.name.strip('<>')}"
            return kind, "".join(traceback.format_exception(error, limit=-25))
    return None


def replay(name, case, scratch):
    if fault := _fault_in(_prepare(name, scratch), case.read_bytes(), scratch):
        sys.exit(fault[1])


def fuzz(name, folder, seconds, scratch):
    import atheris

    # Never left, since symscope imports most of itself on first use.
    atheris.instrument_imports(include=["symscope"], enable_loader_override=False).__enter__()
    target = _prepare(name, scratch)
    for warm in sorted((folder / "corpus").iterdir())[:20]:  # so that imports are not timed
        _fault_in(target, warm.read_bytes(), scratch, limit=60)
    # The supervisor reads these two if this process dies.
    current, progress = (
        os.open(folder / n, os.O_WRONLY | os.O_CREAT) for n in ("case", "progress")
    )
    start, count, on_stretched, chance = time.process_time(), 0, 0.0, random.Random()

    def one(case):
        nonlocal on_stretched
        attempt(case)
        now = time.process_time()
        if on_stretched < (now - start) * _SHARE_OF_STRETCHED:
            attempt(stretched(case, chance, chance.choice((1_000, 6_000, 100_000))))
            on_stretched += time.process_time() - now

    def attempt(case):
        nonlocal count
        os.ftruncate(current, os.pwrite(current, case, 0))
        if fault := _fault_in(target, case, scratch):
            kind, trace = fault
            if len(list((folder / "findings").glob(f"{kind}-*.case"))) < 3:
                stem = folder / "findings" / f"{kind}-{hashlib.sha256(case).hexdigest()[:8]}"
                Path(f"{stem}.case").write_bytes(case)
                Path(f"{stem}.txt").write_text(trace, errors="backslashreplace")
        count += 1
        spent = time.process_time() - start
        os.pwrite(progress, b"%12.2f %12d" % (spent, count), 0)
        if spent > seconds:
            os._exit(0)

    # Its own time-out goes by the clock, and atheris takes 0 for "at once".
    options = ["-timeout=1000000", "-rss_limit_mb=0", "-len_control=0", "-report_slow_units=100000"]
    atheris.Setup([name, str(folder / "corpus"), f"-artifact_prefix={scratch}/", *options], one)
    atheris.Fuzz()


if __name__ == "__main__":
    _, target_name, scratch_folder, *rest = sys.argv
    with memory_limit():
        if len(rest) == 1:
            replay(target_name, Path(rest[0]), Path(scratch_folder))
        else:
            fuzz(target_name, Path(rest[0]), float(rest[1]), Path(scratch_folder))
