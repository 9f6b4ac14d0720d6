"""Find which Pythons compile the C that each Cython generates, for port's limits.toml.

    python scripts/measure_cython_limits.py "0.29.32 0.29.37 3.0.12" INCLUDE_FOLDER...

Each folder has one Python's headers. It needs uv and gcc, and prints a mark for each sample and
folder: + compiles, - does not, and t also compiles for a free-threaded build.
"""

import subprocess
import sys
import tempfile
from pathlib import Path

_SAMPLES = {
    "any": "def f(x): return x",
    "usual": (
        "cdef class A:\n    cdef public int n\n"
        "    def f(self, str s, list l, long n=1):\n"
        "        try:\n            l.append(s[0] + f'{n}')\n"
        "        except KeyError as e:\n            raise ValueError(e)\n"
        "        return len(l) + 1\n"
    ),
    "generator": "def f(x):\n    yield x",
}
# GCC 14 makes this an error, and with older ones the module fails at import.
_GCC = ("gcc", "-fsyntax-only", "-Werror=implicit-function-declaration", "-Wfatal-errors")


def _mark(source: Path, include: str) -> str:
    def compiles(*flags: str) -> bool:
        command = [*_GCC, f"-I{include}", *flags, source]
        return subprocess.run(command, capture_output=True, check=False).returncode == 0

    can_be_free = "Py_GIL_DISABLED" in Path(include, "object.h").read_text()
    return "-" if not compiles() else "t" if can_be_free and compiles("-DPy_GIL_DISABLED") else "+"


def main(versions: str, *includes: str) -> None:
    with tempfile.TemporaryDirectory() as folder:
        sources = [Path(folder, f"{name}.pyx") for name in _SAMPLES]
        for source, code in zip(sources, _SAMPLES.values(), strict=True):
            source.write_text(code)
        print(f"{'':8}", *(f"{name:{len(includes)}}" for name in _SAMPLES))
        for version in versions.split():
            cython = ["uvx", "-q", "--python=3.9", f"--from=cython=={version}", "cython"]
            subprocess.run([*cython, "-3", "-f", *sources], check=True)
            rows = ("".join(_mark(s.with_suffix(".c"), i) for i in includes) for s in sources)
            print(f"{version:8}", *rows, flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
