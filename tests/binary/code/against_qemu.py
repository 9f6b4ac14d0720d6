"""Compare the processor and floating-point verdicts on published wheels with really importing them.

    python -m tests.binary.code.against_qemu [REQUIREMENT:MODULE]...

It needs an x86-64 Linux with qemu-user, downloads about 600 MB, and RUNS what it downloads.
"""

import os
import signal
import subprocess
import sys
import tempfile

import symscope
from symscope.platforms.processors import PROCESSORS

WHEELS = """
chroma-hnswlib==0.7.3:hnswlib faiss-cpu==1.9.0:faiss h3ronpy==0.19.1:h3ronpy.h3ronpyrs
simsopt==1.11.0:simsoptpp simsopt==1.11.1:simsoptpp pyhmmer==0.10.12:pyhmmer pyhmmer==0.12.0:pyhmmer
polars==1.9.0:polars.polars tokenizers==0.20.0:tokenizers jaxlib==0.4.35:jaxlib.xla_extension
numpy==2.2.6:numpy scipy==1.14.1:scipy.linalg orjson==3.10.7:orjson rapidfuzz==3.10.0:rapidfuzz
usearch==2.15.3:usearch.compiled blake3==0.4.1:blake3 isal==1.7.1:isal.isal_zlib
pyroaring==1.0.0:pyroaring cryptography==43.0.1:cryptography.hazmat.bindings._rust
duckdb==1.1.1:duckdb onnxruntime==1.19.2:onnxruntime pyarrow==17.0.0:pyarrow
""".split()
LEVELS = ("x86-64", "x86-64-v2", "x86-64-v3")
FLUSHES = "import sys; print(sys.float_info.min / float(len('four')) == 0)"


def imported(site, module, *emulator):
    command = [*emulator, sys.executable, "-S", "-c", f"import {module}; {FLUSHES}"]
    variables = os.environ | {"PYTHONPATH": site}
    variables.pop("OPENBLAS_CORETYPE", None)  # it would override the test of the processor
    return subprocess.run(command, env=variables, cwd=site, capture_output=True, text=True)


def said(site, module, rule, **options):
    found = symscope.check(site, imports=module, **options).findings
    return next((finding.severity for finding in found if finding.rule == rule), "nothing")


def compare(requirement, module, site):
    """Print a line for each question, and yield whether the two agree."""
    install = ["uv", "pip", "install", "-q", "--python", sys.executable, "--only-binary", ":all:"]
    subprocess.run([*install, "--target", site, requirement], check=True)
    flushes = imported(site, module).stdout.endswith("True\n")
    verdict = said(site, module, "floating-point-mode")
    print(f"{requirement:24} subnormals {'flushed' if flushes else 'kept':8} {verdict}")
    yield flushes == (verdict != "nothing")
    for level in LEVELS:
        status = imported(site, module, "qemu-x86_64", "-cpu", PROCESSORS[level].qemu).returncode
        outcome = {0: "works", -signal.SIGILL: "SIGILL"}.get(status, "refuses")
        verdict = said(site, module, "processor-too-new", cpu=level)
        print(f"{requirement:24} {level:10} {outcome:8} {verdict}", flush=True)
        if outcome != "refuses":  # a check of its own came first, so qemu cannot tell
            yield (outcome == "SIGILL") == (verdict == "error")


def main():
    answers = []
    for item in sys.argv[1:] or WHEELS:
        with tempfile.TemporaryDirectory() as site:
            answers += compare(*item.split(":"), site)
    print(f"{sum(answers)} of {len(answers)} agree")
    return int(not all(answers))


if __name__ == "__main__":
    sys.exit(main())
