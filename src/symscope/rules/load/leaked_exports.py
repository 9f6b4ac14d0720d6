from collections import Counter, defaultdict
from collections.abc import Iterator

from symscope.components.catalogue import Component, group
from symscope.findings.records import Finding
from symscope.findings.rule import Rule
from symscope.findings.wording import count, listing, package
from symscope.inputs.install.distribution import Distribution
from symscope.loader.analysis import Analysis
from symscope.loader.model import Library
from symscope.platforms.machine import System
from symscope.rules.causes import captures, fix_command

DOCUMENTATION = """An extension module exports names that nothing imports.

Python needs only its entry point. Every other export can capture, or be captured by, another
package's copy of the same library. It is a note, one a package, for modules that leak a known
library or at least ten names, and have no clash yet. Windows is exempt: there, every import names
its DLL.

Compile with `-fvisibility=hidden`, and hide static libraries with `-Wl,--exclude-libs,ALL` or
`-load_hidden`.
"""

_LEAST_UNKNOWN = 10


def check(analysis: Analysis) -> Iterator[Finding]:
    platform = analysis.install.machine.platform
    if platform.system is System.WINDOWS:
        return
    clashing = {
        x for cause in captures.causes(analysis) for c in cause.captures for x in (c.own, c.winner)
    }
    used: dict[Library | None, set[bytes]] = defaultdict(set)
    for loaded, _, _ in analysis.distinctly_bound:
        for bindings in loaded.bindings:
            target = bindings.target
            if (
                target
                and target is not loaded.library
                and target.owner
                and target.image.entry_points
            ):
                used[target] |= bindings.names
    by_owner: dict[Distribution | None, dict[Library, dict[Component, set[bytes]]]] = defaultdict(
        dict
    )
    for library in analysis.subjects:
        if library.name in analysis.modules and library not in clashing:
            groups = group(library.image, library.strong - used[library])
            if any(c.is_listed for c in groups) or sum(map(len, groups.values())) >= _LEAST_UNKNOWN:
                by_owner[library.owner][library] = groups
    for owner, modules in by_owner.items():
        sizes: Counter[str] = Counter()
        for groups in modules.values():
            for component, names in groups.items():  # a stray prefix may have a library's name
                sizes[component.name] += len(names)
        largest = sorted(sizes.items(), key=lambda item: (-item[1], item[0]))
        files = [analysis.display(library) for library in modules]
        hide = "-Wl,--exclude-libs,ALL" if platform.is_linux else "-load_hidden"
        yield RULE.finding(
            "note",
            [package(owner)],
            f"{package(owner)} exports {count(sizes.total(), 'symbol')} that nothing imports",
            evidence=[
                listing(f"{name} ({size:,})" for name, size in largest),
                f"in {listing(files, 2)}",
            ],
            why="they clash with nothing here, but can with another package's copy of that code.",
            fix=[
                f"compile with -fvisibility=hidden, and link static libraries with {hide}",
                fix_command.VISIBILITY_SETTINGS,
                *fix_command.advice(analysis, owner, flags=["--hide", "*"]),
            ],
            files=files,
            symbols=[n for groups in modules.values() for names in groups.values() for n in names],
        )


RULE = Rule("leaked-exports", DOCUMENTATION, check)
