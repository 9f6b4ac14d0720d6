"""The public `run`."""

from typing import Unpack

from symscope.commands.run.results import Run, RunReport
from symscope.errors import InputError
from symscope.inputs.install.wheel import closing_wheels
from symscope.inputs.keywords import Options, Targets, selection_of
from symscope.pipeline import Pipeline

DEFAULT_TIMEOUT = 120.0


@closing_wheels()
def run(
    targets: Targets = (), *, timeout: float = DEFAULT_TIMEOUT, **options: Unpack[Options]
) -> RunReport:
    """Run the targets' imports, or a script, in child processes. This runs their code."""
    from symscope.commands.run.launcher import Launcher  # no other command needs these
    from symscope.commands.run.runner import run_install

    pipeline = Pipeline(selection_of(targets, options))
    sorted_targets = pipeline.inputs.targets
    runs: list[Run] = []
    if sorted_targets.roots or any(w.path.suffix.lower() != ".whl" for w in sorted_targets.wheels):
        raise InputError("run takes no image, root or conda package: run it where it is installed")
    refusals: dict[str, InputError] = {}
    for install in pipeline.installs():
        try:
            launcher = Launcher.for_install(
                install, sorted_targets.environment, pipeline.selection.sysroot
            )
        except InputError as error:
            refusals[str(install.machine.platform)] = error
            continue
        runs += run_install(launcher, pipeline.selection.imports, sorted_targets.scripts, timeout)
    if refusals and len(refusals) >= len({item.platform for item in pipeline.analysed}):
        raise next(iter(refusals.values()))
    pipeline.inputs.left_out |= {platform: str(error) for platform, error in refusals.items()}
    return RunReport(
        runs=tuple(runs),
        unchecked=pipeline.unchecked(),
        analysed=tuple(pipeline.analysed),
    )
