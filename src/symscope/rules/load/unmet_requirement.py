from collections import defaultdict
from collections.abc import Iterator

from symscope.findings.records import Finding
from symscope.findings.rule import Rule
from symscope.findings.wording import listing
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
    told = _pairs_told_of(analysis)
    native = {owner.name for owner in install.by_owner if not owner.is_pure}
    needing = {owner for owner, _ in needed}
    for owner in install.layout.distributions.values():
        is_asked = not (owner.companion or analysis.is_explicit)
        absent = []
        for name in damage.unmet(install, owner) if is_asked or owner in needing else ():
            is_native = is_asked and not native.isdisjoint([owner.name, name])
            if (owner, name) in needed or (is_native and (owner, name) not in told):
                if name in install.layout.distributions:
                    yield _finding(analysis, owner, [name], needed.get((owner, name), []))
                else:
                    absent.append(name)
        if absent:
            missing = [pair for name in absent for pair in needed.get((owner, name), [])]
            yield _finding(analysis, owner, absent, missing)


def _pairs_told_of(analysis: Analysis) -> set[tuple[Distribution | None, str]]:
    """Each package that fails to load, with each other one that takes part in that."""
    told: set[tuple[Distribution | None, str]] = set()
    for failure in analysis.failures:
        for fault in failure.load.faults if failure.impact is Impact.CERTAIN else ():
            owner, *others = failures.involved(analysis, [(fault, failure)])
            told.update((owner, other.name) for other in others if other)
    return told


def requirement_of(analysis: Analysis, fault: MissingModule, failure: Failure) -> str | None:
    """The unmet requirement that would have brought a module that an import needs."""
    install, owner = analysis.install, failure.load.request.owner
    is_deleted = failure.load.request.name in install.layout.deleted
    if failure.impact is not Impact.CERTAIN or not owner or is_deleted:
        return None
    holder = analysis.owner_of_module(fault.module.rpartition(".")[0])
    name = holder.name if holder else absent_requirement(install, owner, fault.module)
    return name if name in damage.unmet(install, owner) else None


def _finding(
    analysis: Analysis, owner: Distribution, names: list[str], needed: _Missing
) -> Finding:
    """Of one requirement that another release is installed for, or of all that are absent."""
    install = analysis.install
    unmet, installed = damage.unmet(install, owner), install.layout.distributions.get(names[0])
    wanted = listing(f"{name}{unmet[name].specifier}" for name in names)
    absent = "is not installed" if len(names) == 1 else "are not installed"
    state = f"and {installed} is installed" if installed else f"which {absent}"
    askers = [failures.asker_name(analysis, *pair) for pair in needed]
    return RULE.finding(
        "error" if needed else "warning",
        [owner.name, installed.name if installed else "absent"],
        f"{owner.name} requires {wanted}, {state}",
        evidence=[f"{askers[0]} imports {needed[0][0].module}" if needed else ""],
        why="packages were changed or left out without regard to what requires them."
        + (f" {failures.consequence(analysis, needed[0][1])}" if needed else ""),
        fix=[damage.meet(install, {name: unmet[name] for name in names})],
        files=askers or [install.layout.display(owner.info_folder or owner.name)],
        libraries=names,
        imports=failures.imports(needed),
        at_odds=[owner, installed] if installed else (),
        shared_cause=f"{installed} is not what others require"
        if installed
        else f"{listing(names)} {absent}",
    )


RULE = Rule("unmet-requirement", DOCUMENTATION, check)
