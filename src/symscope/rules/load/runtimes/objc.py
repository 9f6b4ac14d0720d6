"""One Objective-C class in two images."""

from collections import defaultdict
from collections.abc import Iterator

from symscope.findings.records import Finding
from symscope.findings.rule import Rule
from symscope.findings.wording import count, listing, package
from symscope.loader.analysis import Analysis
from symscope.loader.model import Library


def check(analysis: Analysis, rule: Rule[Analysis]) -> Iterator[Finding]:
    holders = defaultdict(list)
    for loaded in analysis.coexisting:
        for name in loaded.image.objc_classes:
            holders[name].append(loaded.library)
    by_packages: dict[tuple[str, ...], dict[str, list[Library]]] = defaultdict(dict)
    for name, libraries in holders.items():
        if len(libraries) > 1 and any(map(analysis.is_subject, libraries)):
            by_packages[tuple(sorted({package(x.owner) for x in libraries}))][name] = libraries
    for packages, classes in by_packages.items():
        files = list(dict.fromkeys(analysis.display(x) for own in classes.values() for x in own))
        yield rule.finding(
            "warning",
            [*packages, "objc"],
            f"{count(len(classes), 'Objective-C class is', 'Objective-C classes are')} defined "
            f"twice in {listing(packages)}: {listing(sorted(classes))}",
            evidence=[f"in {listing(files)}"],
            why="class names are global. The runtime warns on import and uses one of the two, "
            "whose layout the other library may not expect.",
            fix=["give the classes a prefix of their own, or leave that part of the library out"],
            files=files,
            symbols=[name.encode() for name in classes],
        )
