from collections.abc import Iterator

from packaging.utils import canonicalize_name

from symscope.findings.records import Finding
from symscope.findings.rule import Rule
from symscope.findings.wording import listing
from symscope.inputs.install.distribution import Distribution
from symscope.loader.analysis import Analysis
from symscope.rules.causes.borrowing import borrowed, repair_advice

DOCUMENTATION = """A wheel takes a library from another wheel that it does not depend on.

It loads only where the other package happens to be installed. It is a warning. A package that is
named for an extra, or that a declared dependency requires, counts as declared.

Add the package to `dependencies`. The finding gives the `--exclude` flags that stop auditwheel,
delocate or delvewheel from bundling a second copy.
"""


def check(analysis: Analysis) -> Iterator[Finding]:
    for (owner, lender), taken in borrowed(analysis).items():
        if lender not in _declared(analysis, owner):
            files = taken.files(analysis)
            yield RULE.finding(
                "warning",
                [owner.name, lender],
                f"{owner.name} takes {listing(sorted(taken.libraries))} from {lender}, "
                "which it does not depend on",
                evidence=[f"needed by {listing(files[: len(taken.askers)], 2)}"],
                why=f"nothing makes pip install {lender} with it, and then the import fails.",
                fix=[
                    f"add {lender} to its dependencies"
                    + ", with an upper bound, as it uses C++ symbols" * bool(taken.cxx_symbols),
                    repair_advice(analysis, taken.libraries),
                ],
                files=files,
                libraries=taken.libraries,
            )


def _declared(analysis: Analysis, owner: Distribution) -> set[str]:
    installed = analysis.install.layout.distributions
    names: set[str] = set()
    pending = [owner]
    while pending:
        dependent = pending.pop()
        own = {canonicalize_name(requirement.name) for requirement in dependent.requirements}
        # Further down, only what is sure to be installed is followed.
        required = dependent.dependencies(analysis.install.machine).keys()
        pending += [installed[name] for name in required - names if name in installed]
        names |= own
    return names


RULE = Rule("undeclared-dependency", DOCUMENTATION, check)
