"""What was looked at."""

from dataclasses import replace

from symscope.findings.records import Analysed
from symscope.inputs.install.model import Install
from symscope.inputs.install.tree import typed_path


def summary_of(install: Install) -> Analysed:
    own = {b for b in install.binaries.values() if install.is_subject(b)}
    owners = {b.owner for b in own if b.owner}
    named = [
        d
        for d in install.layout.distributions.values()
        if d in owners or (d.version and d in install.asked_for)
    ]
    machine, layout = install.machine, install.layout
    standing_in = map(layout.distributions.get, install.stand_ins)
    if install.has_real_system:
        machine = replace(machine, platform=machine.platform.without_release())
    return Analysed(
        platform=str(machine.platform),
        python=str(machine.python),
        packages=tuple(sorted(map(str, named))),
        binaries=sum(
            bool(b.error or install.image_of(b) or not install.is_test_data(b)) for b in own
        ),
        environment=_environment(install),
        stand_ins=tuple(str(d) for d in standing_in if d and not d.wheel),
    )


def _environment(install: Install) -> str | None:
    prefix = install.layout.prefix
    if install.root:
        return f"{install.root}:{prefix}"
    return typed_path(prefix) if install.is_environment else None
