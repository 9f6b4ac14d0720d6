"""The import as the judge of `solve`. It builds broken environments, and runs their code.

    python -m tests.judges.solving [CASE...]

Each case of curable.json is solved as it is, and with each package of its `keep` held still. The
command that `solve` prints is pasted, and the case's code must then run.
"""

import json
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import symscope
from tests.judges.imports import build

CASES = json.loads(Path(__file__).with_name("curable.json").read_text("utf-8"))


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
    for case in (case for case in CASES if case["id"] in names or not names):
        for keep in ([], *([name] for name in case["keep"])):
            with TemporaryDirectory() as scratch:
                is_cured, story = judge(case, keep, Path(scratch, "env"))
            print(case["id"], *keep, "cured:" if is_cured else "NOT CURED:", story, flush=True)
            failures += not is_cured
    return int(failures > 0)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
