from collections import defaultdict
from collections.abc import Iterator

from symscope.findings.records import Finding
from symscope.findings.rule import Rule, for_owner
from symscope.findings.wording import listing, package
from symscope.inputs.install.distribution import Distribution
from symscope.loader.analysis import Analysis, Failure
from symscope.loader.contracts.cython import LOST_FUNCTIONS
from symscope.loader.model import BrokenContract
from symscope.rules.causes import damage, failures

DOCUMENTATION = """A Cython module takes a C function from another package, which has lost it.

`cimport` of a function is resolved as the module is imported, by its name and signature. If the
installed release has dropped the name or changed the signature, the import fails with `does not
export expected C function` or `has wrong signature`. It is an error, or a warning when a `try`
hides it.

Names are read on x86-64 and arm64. A signature counts as present if any of the other module's
functions has it. The sizes of imported types are not compared.

Install the release that it was built against, or rebuild it.
"""

_Broken = list[tuple[BrokenContract, Failure]]


def check(analysis: Analysis) -> Iterator[Finding]:
    groups: dict[tuple[Distribution | None, Distribution | None], _Broken] = defaultdict(list)
    for fault, failure in failures.faults_of(analysis, BrokenContract):
        if fault.breach.term == LOST_FUNCTIONS:
            groups[fault.asker.library.owner, fault.breach.provider].append((fault, failure))
    for (owner, provider), broken in groups.items():
        (fault, failure), install = broken[0], analysis.install
        module, *lost = fault.breach.details
        files = list(dict.fromkeys(analysis.display(f.asker.library) for f, _ in broken))
        remedies = list(filter(None, damage.remedies(install, [owner, provider])))
        other = f"install the release of {package(provider)} that it was built against"
        yield RULE.finding(
            failures.severity_of(failure),
            [package(owner), package(provider)],
            f"{package(owner)} needs C functions that {provider} no longer has in that form",
            evidence=[
                f"{files[0]} takes from {module}: {listing((name.strip() for name in lost), 2)}",
                f"also affected: {listing(files[1:])}" if files[1:] else "",
                *damage.evidence(install, [owner, provider]),
            ],
            why="it was compiled against another release. "
            f"{failures.consequence(analysis, failure)}",
            fix=[*(remedies or [for_owner(other)]), f"rebuild it, and pin {package(provider)}"],
            files=files,
            symbols=[name.encode() for f, _ in broken for name in f.breach.details[1:]],
            imports=failures.imports(broken),
            at_odds=[owner, provider],
        )


RULE = Rule("cython-import", DOCUMENTATION, check)
