from collections.abc import Iterator
from typing import TYPE_CHECKING

from packaging.utils import canonicalize_name

from symscope.findings.records import Finding
from symscope.findings.rule import Rule
from symscope.findings.wording import count, listing, samples
from symscope.inputs.install.distribution import holds_on
from symscope.loader.analysis import Analysis
from symscope.rules.causes.borrowing import borrowed, repair_advice
from symscope.rules.causes.fix_command import range_advice

if TYPE_CHECKING:  # slow to import
    from packaging.requirements import Requirement

DOCUMENTATION = """A wheel uses another wheel's C++ symbols, and accepts every later release of it.

C++ libraries rarely keep their binary interface from one release to the next, so the next release
of the dependency may break the import. It is a warning, or a note for a published
package in an environment. Libraries that are used only through C
symbols are passed over.

Give the requirement an upper bound: `solve --range` finds the releases that the wheel loads with.
The finding also gives the `--exclude` flags that stop auditwheel, delocate or delvewheel from
bundling a second copy.
"""


def check(analysis: Analysis) -> Iterator[Finding]:
    machine = analysis.install.machine
    for (owner, lender), taken in borrowed(analysis).items():
        named = [r for r in owner.requirements if canonicalize_name(r.name) == lender]
        named = [r for r in named if holds_on(r, machine)] or named
        if not taken.cxx_symbols or not named or any(map(_has_ceiling, named)):
            continue
        installed = analysis.install.layout.distributions.get(lender)
        series = ".".join(installed.version.split(".")[:2]) if installed else "X.Y"
        files, image = taken.files(analysis), next(iter(taken.askers)).image
        yield RULE.finding(
            # Nothing is wrong yet, and only the maintainer can change the requirement.
            "note" if analysis.install.is_environment and owner.is_published else "warning",
            [owner.name, lender],
            f"{owner.name} uses {count(len(taken.cxx_symbols), 'C++ symbol')} of {lender}, but "
            f"`{named[0].name}{named[0].specifier}` has no upper bound",
            evidence=[
                f"from {listing(sorted(taken.libraries))}: {samples(image, taken.cxx_symbols)}",
                f"in {listing(files[: len(taken.askers)], 2)}",
            ],
            why=f"pip will install the next {lender} beside it, whose C++ interface may differ.",
            fix=[
                f"require the release that it was built against, as in {lender}=={series}.*",
                range_advice(analysis.install, owner, lender),
                repair_advice(analysis, taken.libraries),
            ],
            files=files,
            libraries=taken.libraries,
            symbols=taken.cxx_symbols,
            at_odds=[owner, installed],
        )


def _has_ceiling(requirement: "Requirement") -> bool:
    operators = {clause.operator for clause in requirement.specifier}
    return bool(requirement.url or operators & {"<", "<=", "==", "===", "~="})


RULE = Rule("loose-pin", DOCUMENTATION, check)
