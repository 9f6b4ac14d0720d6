"""The public function. It imports its machinery when it is called."""

import os
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import Literal, Unpack

from symscope.binary.patterns import SymbolPattern
from symscope.commands.fix.results import FixReport
from symscope.errors import InputError
from symscope.files.overwrites import guarding_files
from symscope.inputs.install.wheel import closing_wheels
from symscope.inputs.keywords import MachineOptions, Target, Targets, machine_selection, strings


@guarding_files()
@closing_wheels()
def fix(
    wheel: Target,
    *,
    with_: Targets = (),
    hide: str | Iterable[str] = (),
    keep: str | Iterable[str] = (),
    deps: bool = False,
    output_dir: Target | None = None,
    dry_run: bool = False,
    emit: Target | None = None,
    fail_on: Literal["error", "warning", "never"] = "error",
    **options: Unpack[MachineOptions],
) -> FixReport:
    """Write a copy of a wheel that is proved to be cured, or export lists for its next build.

    Nothing is written if there is no edit to make and a finding as grave as `fail_on` remains.
    """
    from symscope.commands.fix import outcome
    from symscope.commands.fix.subject import subject_of

    if (emit is not None) == (output_dir is not None or dry_run):
        raise InputError("give one of --output-dir DIR, --dry-run and --emit DIR")
    hidden, kept = _patterns("--hide", hide), _patterns("--keep", keep)
    if emit is not None and hidden:
        raise InputError("--emit leaves out all that is not needed, so it takes no --hide")
    base = machine_selection(options)
    subject = subject_of(
        replace(base, targets=(os.fspath(wheel),), companions=strings(with_), deps=deps)
    )
    if emit is not None:
        return outcome.emitted(subject, kept, Path(emit))
    folder = None if dry_run or output_dir is None else Path(output_dir)
    return outcome.edited(subject, hidden, kept, folder, fail_on)


def _patterns(flag: str, given: str | Iterable[str]) -> list[SymbolPattern]:
    patterns = [pattern.strip() for pattern in strings(given)]
    if not all(patterns):
        raise InputError(f"{flag} is empty: give a name or a glob, such as 'pthreadpool_*'")
    return [SymbolPattern(pattern) for pattern in patterns]
