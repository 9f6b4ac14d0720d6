from collections import defaultdict
from collections.abc import Iterator

from symscope.findings.records import Finding
from symscope.findings.rule import Rule
from symscope.findings.wording import count, listing, package
from symscope.inputs.install.distribution import Distribution
from symscope.loader.analysis import Analysis, Failure
from symscope.loader.contracts import entry_point_of
from symscope.loader.model import NoEntryPoint
from symscope.rules.causes import damage, failures

DOCUMENTATION = """An extension module does not export the function through which Python starts it.

`import pkg.name` looks for `PyInit_name`. It is absent when the file was renamed after it was
built, when C++ mangled the name, or when hidden visibility or an export list left it out.

It is an error, or a warning when a `try` hides the failure. A library that is named like a module,
but that only ctypes or another binary loads, is passed over.
"""


def check(analysis: Analysis) -> Iterator[Finding]:
    groups: dict[Distribution | None, list[tuple[NoEntryPoint, Failure]]] = defaultdict(list)
    for fault, failure in failures.faults_of(analysis, NoEntryPoint):
        groups[fault.asker.library.owner].append((fault, failure))
    for owner, lacking in groups.items():
        fault, failure = lacking[0]
        files = list(dict.fromkeys(analysis.display(f.asker.library) for f, _ in lacking))
        cause, advice = _diagnosis(fault)
        yield RULE.finding(
            failures.severity_of(failure),
            [package(owner)],
            f"{package(owner)} has {count(len(files), 'module')} without an entry point",
            evidence=[
                f"{files[0]} does not export {_wanted(fault)}",
                f"also affected: {listing(files[1:])}" if files[1:] else "",
                *damage.evidence(analysis.install, [owner]),
            ],
            why=f"{cause} {failures.consequence(analysis, failure)}",
            fix=[advice, *damage.remedies(analysis.install, [owner])],
            files=files,
            symbols=[_wanted(f).encode() for f, _ in lacking],
            imports=failures.imports(lacking),
            at_odds=[owner],
        )


def _wanted(fault: NoEntryPoint) -> str:
    name = entry_point_of(fault.module)
    return f"PyInit_{name}" if fault.module.rpartition(".")[2].isascii() else f"PyInitU_{name}"


def _diagnosis(fault: NoEntryPoint) -> tuple[str, str]:
    """The cause, and its fix."""
    image, wanted = fault.asker.image, _wanted(fault)
    if others := sorted(image.entry_points):
        return (
            f"it was built as the module {listing(others)}.",
            "give the file and the module in its source the same name",
        )
    if any(wanted.encode() in name for name in image.exports):
        return "the name has C++ linkage.", "declare it with PyMODINIT_FUNC"
    return (
        "the function is hidden, or was never linked in.",
        f"declare {wanted} with PyMODINIT_FUNC, and name it in any export list",
    )


RULE = Rule("missing-entry-point", DOCUMENTATION, check)
