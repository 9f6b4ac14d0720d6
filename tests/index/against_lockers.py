"""Lock one project with the real uv, Poetry and PDM, install it, and compare the findings.

    python -m tests.index.against_lockers

It needs `uv`, `poetry` and `pdm` on the PATH, and the package index.
"""

import os
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import symscope
from tests.support.locks import write_project

DEPENDENCIES = ["bottleneck==1.3.7", "numpy==2.2.6", "pyjwt[crypto]", "colorama; os_name == 'nt'"]
REST = """
[project.optional-dependencies]
fast = ["ujson"]
[dependency-groups]
dev = ["markupsafe"]
docs = ["six"]
[tool.poetry]
package-mode = false
[tool.pdm]
distribution = false
"""
# How each tool locks, and then its ways to install, each with the same choice in symscope's words.
TOOLS = {
    "uv lock": {
        "uv sync": {},
        "uv sync --extra fast --group docs": {"extras": "fast", "groups": "docs"},
    },
    "poetry lock": {
        "poetry sync": {},
        "poetry sync --only main --extras fast": {"default_groups": False, "extras": "fast"},
    },
    "pdm lock -G:all": {
        "pdm sync --clean": {},
        "pdm sync --clean-unselected --prod -G fast": {"default_groups": False, "extras": "fast"},
    },
}


def outline(report):
    findings = {(finding.id, finding.severity) for finding in report.findings}
    return sorted(report.analysed[0].packages), sorted(findings)


def compare(locking, installs, folder):
    def run(line):
        variables = os.environ | {"VIRTUAL_ENV": str(folder / ".venv"), "PDM_CHECK_UPDATE": "0"}
        subprocess.run(line.split(), cwd=folder, env=variables, check=True, capture_output=True)

    write_project(folder, DEPENDENCIES, REST)
    run(f"uv venv --python {sys.executable}")
    run(locking)
    for line, options in installs.items():
        run(line)
        locked = outline(symscope.check(folder / f"{line.split()[0]}.lock", **options))
        installed = outline(symscope.check(folder / ".venv"))
        counts = f"{len(locked[0])} packages, {len(locked[1])} findings"
        print(f"{line}:", f"the same {counts}" if locked == installed else (locked, installed))
        yield locked == installed


if __name__ == "__main__":
    with TemporaryDirectory() as scratch:
        runs = (compare(*tool, Path(scratch, tool[0].split()[0])) for tool in TOOLS.items())
        sys.exit(sum(not is_same for each in runs for is_same in each))
