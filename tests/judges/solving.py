"""The import as the judge of `solve`. It builds broken environments, and runs their code.

    python -m tests.judges.solving [CASE...]

Each case of curable.json, and of environments.json that versions can cure, is solved as it is and
with a package kept. The command that `solve` prints is pasted, and the case's code must then run.
"""

import json
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import symscope
from tests.judges.imports import build

# The packages to keep, one at a time.
CURABLE = {
    "numpy2-under-cython": ["pandas", "numpy"],
    "numpy2-under-c": ["bottleneck", "numpy"],
    "cffi-removed": ["pynacl"],
    "torchvision-for-cuda": ["torchvision"],
}


def cases():
    def listed(name):
        return json.loads(Path(__file__).with_name(name).read_text("utf-8"))

    known = (case for case in listed("environments.json") if case["id"] in CURABLE)
    return [*({**case, "keep": CURABLE[case["id"]]} for case in known), *listed("curable.json")]


def judge(case, keep, prefix):
    def runs():
        command = [prefix / "bin/python", "-I", "-c", case["code"]]
        return subprocess.run(command, capture_output=True).returncode == 0

    build(case, prefix)
    if runs():
        return False, "it was not broken"
    solution = symscope.solve(prefix, keep=keep)
    if solution.command:
        subprocess.run(solution.command, shell=True, check=True, capture_output=True)
    story = f"{' '.join(solution.requirements)}, after {len(solution.tried)} sets"
    return solution.works and runs(), " ".join([story, *solution.obstacles])


def main(names):
    failures = 0
    for case in (case for case in cases() if case["id"] in names or not names):
        for keep in ([], *([name] for name in case["keep"])):
            with TemporaryDirectory() as scratch:
                is_cured, story = judge(case, keep, Path(scratch, "env"))
            print(case["id"], *keep, "cured:" if is_cured else "NOT CURED:", story, flush=True)
            failures += not is_cured
    return int(failures > 0)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
