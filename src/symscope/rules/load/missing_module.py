import posixpath
from collections import defaultdict
from collections.abc import Iterator

from symscope.components import suppliers
from symscope.components.suppliers import project_of_module
from symscope.findings.records import Finding, Remedy
from symscope.findings.rule import Rule, for_owner
from symscope.findings.wording import leaf, listing, package, release
from symscope.inputs.install.distribution import Distribution
from symscope.loader.analysis import Analysis, Failure, Impact
from symscope.loader.model import MissingModule
from symscope.rules.causes import failures, installer
from symscope.rules.load.unmet_requirement import requirement_of
from symscope.startup.finder import removed_in

DOCUMENTATION = """An import needs a module that is not there.

The module was left out of its wheel, is there only for another Python, or has gone from the release
of a dependency. In an environment it may also be a package that nothing declares, or a module that
Python has dropped. It is an error, or a warning for a private module that no import leads to.

This rule follows the imports of scripts and of native packages. A submodule that binds to an
optional package is passed over, and so is a module that code may make up as it runs.
"""

# The first release that no longer has it.
_DROPPED_BY = {"pkg_resources": "<82"}
_Missing = list[tuple[MissingModule, Failure]]


def check(analysis: Analysis) -> Iterator[Finding]:
    groups: dict[tuple[Distribution | None, str], _Missing] = defaultdict(list)
    for fault, failure in failures.faults_of(analysis, MissingModule):
        is_deleted = failure.load.request.name in analysis.install.layout.deleted
        is_told = is_deleted or requirement_of(analysis, fault, failure)
        if failure.impact >= Impact.OPTIONAL and not is_told:
            groups[failure.load.request.owner, fault.module.partition(".")[0]].append(
                (fault, failure)
            )
    subjects = {library.name for library in analysis.subjects} if groups else set()
    for (owner, top), missing in groups.items():
        # `wrong-python-abi` tells of a target's own file with another Python's suffix.
        if rest := [p for p in missing if subjects.isdisjoint(_namesakes(analysis, p[0].module))]:
            yield _finding(analysis, owner, top, rest)


def _namesakes(analysis: Analysis, module: str) -> list[str]:
    """The binaries that would be this module, for another Python."""
    install, stem = analysis.install, module.replace(".", "/") + "."
    return [path for path in install.binaries if install.layout.display(path).startswith(stem)]


def _finding(
    analysis: Analysis, owner: Distribution | None, top: str, missing: _Missing
) -> Finding:
    fault, failure = missing[0]
    layout, line = analysis.install.layout, failure.load.request.line
    holder = analysis.owner_of_module(fault.module.rpartition(".")[0])
    others = _namesakes(analysis, fault.module)
    asker = failures.asker_name(analysis, fault, failure)
    where = failures.place(layout, line) if line and not fault.asker else asker
    if others:
        cause = f"Python {analysis.install.machine.python} does not import {leaf(others[0])}."
    elif holder:
        cause = f"{holder} has no such module."
    elif version := removed_in(top):
        cause = f"Python {release(version)} dropped it."
    else:
        cause = "no installed package has it."
    who = package(owner) if owner else posixpath.basename(asker)
    return RULE.finding(
        failures.severity_of(failure),
        [package(owner) if owner else "script", top],
        f"{who} imports {listing(f.module for f, _ in missing)}, which is not there",
        evidence=[f"at {where}"],
        why=f"{cause} {failures.consequence(analysis, failure)}",
        fix=_advice(analysis, owner, holder, top),
        files=[failures.asker_name(analysis, *pair) for pair in missing],
        imports=failures.imports(missing),
        at_odds=[owner, holder] if holder or removed_in(top) or top in _DROPPED_BY else (),
        shared_cause=None if holder else f"{top} is not installed",
    )


def _advice(
    analysis: Analysis, owner: Distribution | None, holder: Distribution | None, top: str
) -> Iterator[Remedy | str | None]:
    if holder:
        if holder is owner or not owner:
            yield "build the module for this Python, and include it in the wheel"
        else:
            yield for_owner(f"upgrade {owner.name}, or install an older {holder.name}")
        return
    project = project_of_module(top) or (top if suppliers.lends_nothing(top) else None)
    if project:
        yield installer.change(analysis.install, "install it", (project, _DROPPED_BY.get(top, "")))
    elif removed_in(top):
        yield for_owner(f"upgrade {package(owner)}, or use an older Python")
    else:
        yield for_owner(f"install the package that has {top}")
    if owner and not removed_in(top):
        yield "declare it as a dependency"


RULE = Rule("missing-module", DOCUMENTATION, check)
