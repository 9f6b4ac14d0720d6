"""The targets that were never analysed, because they are damaged or for no machine in question."""

from symscope.findings.records import Finding, Report, Unchecked
from symscope.findings.wording import printable
from symscope.inputs.gather import Inputs


def report(inputs: Inputs) -> Report:
    """Call it once the inputs have been gone through."""
    findings: tuple[Finding, ...] = ()
    if inputs.targets.unreadable:
        from symscope.rules.load.unreadable_file import for_wheel  # it brings the loaders

        findings = tuple(map(for_wheel, inputs.targets.unreadable))
    unchecked = tuple(left_out(*item) for item in inputs.left_out.items())
    return Report(findings=findings, unchecked=unchecked, analysed=())


def left_out(name: str, reason: str) -> Unchecked:
    return Unchecked(
        id=f"left-out:{name}",
        message=printable(f"{name} was left out: {reason}"),
        fix="give a wheel of it for this machine, or change --platform or --python",
        files=(),
        libraries=(),
    )


def as_unchecked(damage: Finding) -> Unchecked:
    """For the commands that have no findings, so that a damaged file is never passed over."""
    return Unchecked(
        id=damage.id,
        message=f"{damage.headline}: {damage.why.removesuffix('.')}",
        fix=damage.fix,
        files=damage.files,
        is_damage=damage.rule == "unreadable-file",
        libraries=(),
    )
