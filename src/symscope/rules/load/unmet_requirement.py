from collections import defaultdict
from collections.abc import Iterator

from symscope.findings.records import Finding
from symscope.findings.rule import Rule
from symscope.inputs.install.distribution import Distribution
from symscope.loader.absent import absent_requirement
from symscope.loader.analysis import Analysis, Failure, Impact
from symscope.loader.model import MissingModule
from symscope.rules.causes import damage, failures

DOCUMENTATION = """An environment lacks a requirement, or has a release that it rules out.

Only requirements of or on native packages count, and those that an import dies for. Between native
packages, a requirement often stands for a binary interface.

It is an error when an import is seen to fail for want of the package, and otherwise a warning.
Where another rule shows what breaks between the two, that finding names the requirement instead.
"""

_Missing = list[tuple[MissingModule, Failure]]


def check(analysis: Analysis) -> Iterator[Finding]:
    install = analysis.install
    if not install.is_environment:
        return
    needed: dict[tuple[Distribution, str], _Missing] = defaultdict(list)
    for fault, failure in failures.faults_of(analysis, MissingModule):
        if (name := requirement_of(analysis, fault, failure)) and failure.load.request.owner:
            needed[failure.load.request.owner, name].append((fault, failure))
    told = {
        (involved[0], other.name)
        for failure in analysis.failures
        for fault in (failure.load.faults if failure.impact is Impact.CERTAIN else ())
        for involved in [failures.involved([(fault, failure)])]
        for other in filter(None, involved)
    }
    native = {owner.name for owner in install.by_owner if not owner.is_pure}
    for owner in install.layout.distributions.values():
        is_asked = not (owner.companion or analysis.is_explicit)
        is_relevant = is_asked or any(owner is asker for asker, _ in needed)
        for name in damage.unmet(install, owner) if is_relevant else ():
            is_native = is_asked and not native.isdisjoint([owner.name, name])
            if (owner, name) in needed or (is_native and (owner, name) not in told):
                yield _finding(analysis, owner, name, needed.get((owner, name), []))


def requirement_of(analysis: Analysis, fault: MissingModule, failure: Failure) -> str | None:
    """The unmet requirement that would have brought a module that an import needs."""
    install, owner = analysis.install, failure.load.request.owner
    is_deleted = failure.load.request.name in install.layout.deleted
    if failure.impact is not Impact.CERTAIN or not owner or is_deleted:
        return None
    holder = analysis.owner_of_module(fault.module.rpartition(".")[0])
    name = holder.name if holder else absent_requirement(install, owner, fault.module)
    return name if name in damage.unmet(install, owner) else None


def _finding(analysis: Analysis, owner: Distribution, name: str, needed: _Missing) -> Finding:
    install = analysis.install
    requirement, installed = (
        damage.unmet(install, owner)[name],
        install.layout.distributions.get(name),
    )
    state = f"{installed} is installed" if installed else "it is not installed"
    askers = [failures.asker_name(analysis, *pair) for pair in needed]
    return RULE.finding(
        "error" if needed else "warning",
        [owner.name, name],
        f"{owner.name} requires {name}{requirement.specifier}, and {state}",
        evidence=[f"{askers[0]} imports {needed[0][0].module}" if needed else ""],
        why="it was changed or left out without regard to what requires it."
        + (f" {failures.consequence(analysis, needed[0][1])}" if needed else ""),
        fix=[damage.meet(install, {name: requirement})],
        files=askers or [install.layout.display(owner.info_folder or owner.name)],
        imports=failures.imports(needed),
        at_odds=[owner, installed] if installed else (),
        shared_cause=f"{installed} is installed" if installed else f"{name} is not installed",
    )


RULE = Rule("unmet-requirement", DOCUMENTATION, check)
