"""The action's shell steps, run as GitHub's runner does."""

import json
import os
import re
import shutil
import sys
from pathlib import Path

import pytest
import yaml

from tests.integrations.installs import PATCH, ROOT
from tests.support.tools import run, tool

ACTION = yaml.safe_load((ROOT / "action.yml").read_text(encoding="utf-8"))
STEPS = {step["id"]: step for step in ACTION["runs"]["steps"]}


class Job:
    """Its workspace is the current folder."""

    def __init__(self, folder):
        self._folder = folder
        self.values = {f"inputs.{name}": one["default"] for name, one in ACTION["inputs"].items()}
        self.values["steps.python.outputs.python-path"] = sys.executable
        self.values["steps.install.outputs.program"] = "symscope"
        self.summary = folder / "summary"

    def step(self, name, **inputs):
        values = self.values | {f"inputs.{key}": value for key, value in inputs.items()}
        script, outputs = self._folder / "step.sh", self._folder / "outputs"
        script.write_text(STEPS[name]["run"])
        outputs.write_text("")
        variables = {
            "GITHUB_ACTION_PATH": str(ROOT),
            "GITHUB_OUTPUT": str(outputs),
            "GITHUB_STEP_SUMMARY": str(self.summary),
            "RUNNER_OS": "Linux",
            "RUNNER_TEMP": str(self._folder),
        }
        for key, text in STEPS[name]["env"].items():
            variables[key] = re.sub(r"\$\{\{ (\S+) }}", lambda found: values[found[1]], text)
        shell = (tool("bash"), "--noprofile", "--norc", "-eo", "pipefail")
        done = run(*shell, script, check=False, env=os.environ | variables)
        for key, _, value in (line.partition("=") for line in outputs.read_text().splitlines()):
            self.values[f"steps.{name}.outputs.{key}"] = value
        return done


@pytest.fixture
def job(tmp_path, wheels):
    Path("pyproject.toml").write_text("")
    shutil.copytree(wheels[0].parent, "dist")
    (tmp_path / "runner temp").mkdir()
    return Job(tmp_path / "runner temp")


def test_it_installs_itself_and_reports_in_three_forms(job):
    Path("venv.py").write_text("raise SystemExit('the workspace was imported')")
    installed = job.step("install")
    assert installed.returncode == 0, installed.stderr

    done = job.step("check", sarif="reports/symscope.sarif")

    assert (done.returncode, job.values["steps.check.outputs.status"]) == (1, "1")
    assert "::error file=pyproject.toml,line=1,title=symscope split-library::" in done.stdout
    assert "split-library" in job.summary.read_text()
    sarif = json.loads(Path("reports/symscope.sarif").read_text())
    assert "split-library" in {result["ruleId"] for result in sarif["runs"][0]["results"]}


def test_a_baseline_passes_the_gate(job, wheels):
    run("symscope", "check", *wheels, "--write-baseline", "accepted.json")

    done = job.step("check", options="--baseline accepted.json\n--fail-on warning\n")

    assert (done.returncode, job.values["steps.check.outputs.status"]) == (0, "0")
    assert "::error" not in done.stdout


def test_a_target_is_a_line_that_no_shell_reads(job):
    folder = Path("my $(touch ran); patches")
    folder.mkdir()
    (folder / "one.patch").write_text(PATCH)

    done = job.step("check", command="patches", targets=f"\n  {folder}/*.patch\r\n\n")

    assert done.returncode == 0, done.stderr
    assert not Path("ran").exists()


@pytest.mark.parametrize("inputs", [{"targets": "absent/*.whl"}, {"command": "run"}])
def test_checking_nothing_is_a_failure(job, inputs):
    done = job.step("check", **inputs)

    assert (done.returncode, job.values["steps.check.outputs.status"]) == (2, "2")
    assert "::error title=symscope::" in done.stdout
    assert not job.summary.exists()


def test_no_expression_is_pasted_into_a_script():
    assert not any("${{" in step.get("run", "") for step in STEPS.values())


def test_the_manual_uses_inputs_that_exist(recipe):
    for_wheels = yaml.safe_load(recipe("targets: wheelhouse"))[0]
    for_a_lock = yaml.safe_load(recipe("targets: uv.lock"))["jobs"]["lock"]["steps"][-1]

    assert {*for_wheels["with"], *for_a_lock["with"]} <= ACTION["inputs"].keys()
