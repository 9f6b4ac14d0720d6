"""Running an install's imports or scripts, one child process each."""

import json
import os
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path

from symscope.commands.run import comparison
from symscope.commands.run.backtrace import native_backtrace
from symscope.commands.run.child import Ending, run_child
from symscope.commands.run.jobs import Job, jobs_for
from symscope.commands.run.launcher import Launcher
from symscope.commands.run.results import Run
from symscope.commands.run.stage import Stage
from symscope.credentials import redacted
from symscope.findings.records import Finding
from symscope.loader.analysis import Analysis
from symscope.loader.scenarios import analyse
from symscope.pipeline import findings_in

_LAST_LINES = 30


def run_install(
    launcher: Launcher, imports: Sequence[str], scripts: Sequence[Path], timeout: float
) -> Iterator[Run]:
    jobs = jobs_for(launcher.install, imports, scripts)
    if not jobs:
        return
    with tempfile.TemporaryDirectory(prefix="symscope-", ignore_cleanup_errors=True) as folder:
        stage = Stage(launcher.install, Path(folder))
        for number, job in enumerate(jobs):
            scratch = Path(folder, str(number))
            scratch.mkdir()
            yield _run(launcher, stage, job, scratch, timeout)


def _run(launcher: Launcher, stage: Stage, job: Job, scratch: Path, timeout: float) -> Run:
    install = launcher.install
    analysis = analyse(install, job.imports, [job.script] if job.script else [])
    command, variables = _command(launcher, stage, job, scratch)
    trace = scratch / "trace"
    tracing = comparison.trace_variables(install.machine.platform.system, trace)
    ending = run_child(*launcher.wrap(command, variables | tracing), scratch / "output", timeout)
    journal = _journal(scratch / "journal")
    begun = [entry["begins"] for entry in journal if "begins" in entry]
    errors = [entry["error"] for entry in journal if "error" in entry]
    # Only a script or a program may end the process itself. Later imports would go untried.
    if (
        ending.status == 0
        and not job.program
        and len(begun) <= len(job.imports) + bool(job.library)
    ):
        errors.append(f"{begun[-1] if begun else 'start-up'}: it ended the process with status 0")
    outcome = _outcome(ending, errors)
    compared, departures = comparison.compare(analysis, stage, trace, ending.pid) or (None, [])
    backtrace = []
    if outcome == "crashed":
        folders = sorted({os.path.dirname(stage.real(path)) for path in install.binaries})
        backtrace = native_backtrace(launcher, command, variables, folders, scratch, timeout)
    file = job.program or job.library
    # The import machinery's frames would crowd out the lines that matter.
    output = [line for line in ending.output if 'File "<frozen importlib' not in line]
    return Run(
        imports=job.imports,
        file=str(job.script) if job.script else file and install.layout.display(file),
        outcome=outcome,
        status=None if ending.signal else ending.status,
        signal=ending.signal,
        during=begun[-1] if begun and outcome in ("crashed", "timed-out") else None,
        errors=_without_folders(errors, stage),
        output=_without_folders(output[-_LAST_LINES:], stage),
        backtrace=_without_folders(backtrace, stage),
        compared=compared,
        departures=tuple(departures),
        findings=() if outcome == "passed" else _suspects(analysis),
    )


def _command(
    launcher: Launcher, stage: Stage, job: Job, scratch: Path
) -> tuple[list[str], dict[str, str]]:
    if job.program:
        return [stage.real(job.program)], {}
    script = job.script and job.script.absolute()
    orders = {
        "folders": stage.folders,
        "imports": job.imports,
        "libraries": [stage.real(job.library)] if job.library else [],
        "script": script and str(script),
        "script_folder": script and str(script.parent),
        "journal": str(scratch / "journal"),
    }
    (scratch / "job").write_text(json.dumps(orders), encoding="utf-8")
    # A copy, so that none of symscope's own files is on the child's import path.
    driver = scratch / "driver.py"
    driver.write_bytes(Path(__file__).with_name("driver.py").read_bytes())
    python, variables = launcher.python()
    return [*python, str(driver), str(scratch / "job")], variables


def _outcome(ending: Ending, errors: list[str]) -> str:
    if ending.status is None:
        return "timed-out"
    return "crashed" if ending.signal else "failed" if ending.status or errors else "passed"


def _journal(path: Path) -> list[dict[str, str]]:
    lines = path.read_text(encoding="utf-8").splitlines(keepends=True) if path.exists() else []
    return [json.loads(line) for line in lines if line.endswith("\n")]


def _without_folders(lines: list[str], stage: Stage) -> tuple[str, ...]:
    """Name files as every other report does, and never by a scratch folder."""
    for folder in stage.folders:
        lines = [line.replace(folder + os.sep, "") for line in lines]
    return tuple(map(redacted, lines))


def _suspects(analysis: Analysis) -> tuple[Finding, ...]:
    return tuple(finding for finding in findings_in(analysis) if finding.severity != "note")
