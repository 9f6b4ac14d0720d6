from collections import defaultdict
from collections.abc import Callable, Collection, Iterator
from dataclasses import replace
from pathlib import Path

from symscope.binary.model import Format
from symscope.binary.names import library_stem
from symscope.findings.records import Finding, Severity
from symscope.findings.rule import Rule
from symscope.findings.wording import count, listing, samples, symbol
from symscope.linker import system
from symscope.linker.line import Input
from symscope.loader.model import Library
from symscope.platforms.python_api import API_NAME
from symscope.rules.causes.near_matches import near_match
from symscope.rules.link import reordering, undefined
from symscope.rules.link.scene import Scene

DOCUMENTATION = """Nothing on the link line supplies a symbol that the link needs.

The finding says why: an archive stands before its user, `--as-needed` dropped a library, a static
library's functions are declared `dllimport`, a library of the build tree or a runtime is not
linked, or only a near match exists. An archive that stands too early is reported for a shared
library too, where GNU ld says nothing and the load fails.

It is an error. References in code that `--gc-sections` or `-dead_strip` drops don't count. Where
that is not followed, as for MinGW, a reference from an archive member is a warning.
"""

_MOST_SEARCHED = 8


def check(scene: Scene) -> Iterator[Finding]:
    link, causes = scene.link, undefined.causes(scene)
    for archive, names in causes.too_early.items():
        users = {unit.input for name in names for unit in link.unresolved[name]}
        last = next((x for x in reversed(link.inputs) if x in users), link.inputs[-1])
        why = f"{archive.path.name} defines it, but the linker has passed it by then."
        fix = reordering.move_behind(scene, archive, last, names)
        yield _finding(scene, archive.path.name, names, why, fix, [archive.name])
    for shared, names in causes.dropped.items():
        why = f"{shared.path.name} defines it, but stands before its user, so --as-needed drops it."
        fix = scene.in_user_terms(f"put {scene.called(shared.path)} last")
        yield _finding(scene, shared.path.name, names, why, fix, [shared.name])
    for archive, names in causes.static.items():
        why = f"it is declared dllimport, but {archive.path.name} is a static library."
        fix = "define that library's macro for static use, which is often NAME_STATIC"
        yield _finding(scene, archive.path.name, names, why, fix, [archive.name])
    yield from _defined_elsewhere(scene)
    yield from _defined_nowhere(scene, causes.nowhere)


def _finding(
    scene: Scene,
    key: str,
    names: Collection[bytes],
    why: str,
    fix: str,
    others: Collection[str] = (),
    remark: str = "",
) -> Finding:
    link = scene.link
    users = [unit for name in sorted(names) for unit in link.unresolved[name]]
    may_be_dropped = users and all(unit.member is not None for unit in users)
    severity: Severity = (
        "warning" if may_be_dropped and not undefined.causes(scene).are_live else "error"
    )
    files = [unit.name for unit in users] or [link.output]
    shown = samples(link.names, set(map(undefined.bare, names)), 3)
    return RULE.finding(
        severity,
        [*scene.subject(), library_stem(key)],
        f"{scene.title} has {count(len(names), 'undefined symbol')}",
        evidence=[f"{listing(files, 2) if users else 'an export list or option'}: {shown}", remark],
        why=why + " The link works, and the load fails." * link.allows_undefined,
        fix=[fix],
        files=[files[0], *others, *files],
        symbols=map(undefined.bare, names),
    )


def _defined_elsewhere(scene: Scene) -> Iterator[Finding]:
    elsewhere = undefined.causes(scene).elsewhere
    by_library: dict[Path, list[bytes]] = defaultdict(list)
    for name, definer in elsewhere.items():
        user = scene.tree.user_of(definer.path) if definer.path.suffix in (".o", ".obj") else None
        by_library[user.path_of(user.output or "") if user else definer.path].append(name)
    for library, names in by_library.items():
        holders = [elsewhere[name].name for name in names]
        why = f"{listing(holders, 2)} defines it, but is not linked."
        fix = scene.in_user_terms(f"add {scene.called(library)}")
        yield _finding(scene, library.name, names, why, fix, holders)


def _defined_nowhere(scene: Scene, names: set[bytes]) -> Iterator[Finding]:
    link = scene.link
    flag = "-undefined dynamic_lookup" if link.format is Format.MACHO else "Python::Module"
    runtimes: dict[str, tuple[Callable[[bytes], object], str, str]] = {
        "libm": (system.is_math_name, "the maths library", "add -lm"),
        "c++": (system.is_cxx_runtime_name, "the C++ library", "link with the C++ compiler"),
        "python": (API_NAME.match, "Python", f"for an extension module, link with {flag}"),
    }
    for key, (is_its, owner, fix) in runtimes.items():
        own = {name for name in names if is_its(link.names.plain_name(undefined.bare(name)))}
        if own and (key != "libm" or link.format is Format.ELF):
            names = names - own
            yield _finding(scene, key, own, f"it belongs to {owner}, which is not linked.", fix)
    if not names:
        return
    libraries = {
        _as_library(scene, source): source for source in link.inputs if not source.is_system
    }
    for name in sorted(names, key=lambda name: (len(name), name))[:_MOST_SEARCHED]:
        if near := near_match(link.names, undefined.bare(name), None, libraries):
            holder = libraries[near.library].name
            remark = f"exists: {symbol(link.names, near.name)} in {holder}"
            yield _finding(scene, "nowhere", names, near.cause, near.fix, [holder], remark)
            return
    why = "no input defines it, and no object in the build folder."
    yield _finding(scene, "nowhere", names, why, "add the source file or library that defines it")


def _as_library(scene: Scene, source: Input) -> Library:
    exports = dict.fromkeys(undefined.names_in(source), 0)
    return Library(source.name, replace(scene.link.names, exports=exports))


RULE = Rule("undefined-symbol", DOCUMENTATION, check)
