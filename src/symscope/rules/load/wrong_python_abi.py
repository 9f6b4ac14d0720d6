import posixpath
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import NamedTuple

from symscope.binary.model import Kind, text
from symscope.findings.records import Finding, Severity
from symscope.findings.rule import Rule
from symscope.findings.wording import leaf, listing, package, release
from symscope.inputs.install.distribution import Distribution
from symscope.inputs.install.model import Install
from symscope.loader.analysis import Analysis, Impact
from symscope.loader.model import Library, MissingLibrary, MissingSymbols
from symscope.platforms import python_api
from symscope.platforms.machine import FIRST_WITH_ABI3T, Python, Release, parse_python
from symscope.platforms.suffixes import extension_suffixes
from symscope.rules.causes import failures

DOCUMENTATION = """A module does not fit the Pythons that its wheel claims.

- Its file name has another Python's or platform's suffix, so `import` never finds it.
- It links to another version's `pythonXY.dll`, or to a libpython, which many interpreters lack.
- It uses C API functions that this version lacks.
- The wheel is tagged `abi3` or `py3`, and so claims every later Python, but the module has one
  version's suffix or DLL, or uses functions that some of those versions lack. Only Python 3.15 and
  later know `.abi3t.so`, `python3t.dll` and a platform after `.abi3`, and an `abi3t` wheel claims
  the free-threaded builds too.

These are errors. It is a warning when an `abi3` module uses functions outside the stable ABI that
all known versions still have, and when a wheel bundles a libpython of its own.

Build once for each Python, or define `Py_LIMITED_API` as the tag's version. Don't link a module to
libpython: in CMake, use `Python::Module`.
"""

_VERSIONED_SUFFIX = re.compile(
    r"\.(cpython-\d+[\w-]*|cp\d+t?-\w+|pypy[\w-]+|abi3t?(?:-[\w-]+)?)\.(so|pyd)$"
)
_VERSIONED_DLL = re.compile(r"python[23]\d+t?\.dll", re.IGNORECASE)
_RELINK = "don't link it to libpython: in CMake, use Python::Module instead of Python::Python"
_REBUILD = "build it for the Python that the wheel is tagged for"
_LIMIT = "build it for the stable ABI (Py_LIMITED_API), or tag the wheel for one Python"
_FREE_THREADING = "build it with Py_TARGET_ABI3T under a cp315 tag, or drop abi3t from the tag"


class _Problem(NamedTuple):
    severity: Severity
    key: str
    what: str  # with {} for the details
    why: str
    fix: str


_Found = tuple[Library, _Problem, Iterable[str | bytes]]


def check(analysis: Analysis) -> Iterator[Finding]:
    groups: dict[tuple[Distribution | None, str], list[_Found]] = defaultdict(list)
    for source in (_suffixes, _failed_loads, _links, _stable_abi):
        for library, problem, details in source(analysis):
            groups[library.owner, problem.key].append((library, problem, details))
    for (owner, key), found in groups.items():
        problem = min((problem for _, problem, _ in found), key=lambda p: p.severity)
        details = sorted({d for _, own, ds in found if own == problem for d in ds}, key=str)
        symbols = [detail for detail in details if isinstance(detail, bytes)]
        plain = found[0][0].image.plain_name
        shown = [text(plain(d)) if isinstance(d, bytes) else d for d in details]
        files = [analysis.display(library) for library, own, _ in found if own == problem]
        yield RULE.finding(
            problem.severity,
            [package(owner), key],
            f"{package(owner)} {problem.what.format(listing(shown))}",
            evidence=[f"in {listing(files)}"],
            why=problem.why,
            fix=[problem.fix],
            files=files,
            libraries=shown if key == "link" else (),
            symbols=symbols,
        )


def _oldest_of_many(owner: Distribution | None) -> Release | None:
    """The first of the Pythons that an abi3 or py3 wheel claims. None if it claims only one."""
    tags = owner.tags if owner else frozenset()
    wide = [t for t in tags if t.abi.startswith("abi3") or t.interpreter.startswith("py3")]
    versions = [python.version if (python := parse_python(t.interpreter)) else (3, 0) for t in wide]
    return min(versions, default=None)


def _suffixes(analysis: Analysis) -> Iterator[_Found]:
    install = analysis.install
    for library in analysis.subjects:
        accepted = extension_suffixes(install.machine)
        folder, name = posixpath.split(library.name)
        module, match = name.partition(".")[0], _VERSIONED_SUFFIX.search(name)
        # An import hook chooses among such builds as `MPI.mpich.abi3.so`.
        is_variant = match and name != module + match[0] and match[0] in accepted
        if not match or is_variant or module not in library.image.entry_points:
            continue
        beside, stem = install.layout.tree.list_dir(folder), f"{module}."
        twins = [n for n in beside if n.startswith(stem) and n.endswith((".so", ".pyd"))]
        is_wide = _oldest_of_many(library.owner) and not install.is_environment
        is_one_version = "abi3" not in match[0] and len(twins) == 1
        if "abi3" in match[0] and python_api.is_too_new(install.machine.python):
            accepted = (*accepted, match[0])  # it may have learnt more
        if not any(module + suffix in twins for suffix in accepted):
            why = f"Python {install.machine.python} looks only for {listing(accepted, joint='or')}."
            what, fix = "has modules named {}, which this Python never imports", _REBUILD
        elif is_wide and not is_one_version and (left := _left_out(install, library, twins)):
            why = f"pip installs the wheel on Python {left}, which never imports them."
            what, fix = "claims many Pythons, but has modules named {}", _renaming(library)
        elif is_wide and is_one_version:
            why = "pip installs the wheel on every later Python, and only one imports them."
            what, fix = "claims many Pythons, but has modules named {}", _LIMIT
        else:
            continue
        if not _has_sibling_for_us(analysis, library, module):
            yield library, _Problem("error", "suffix", what, why, fix), [match[0]]


def _oldest_of_each_build(owner: Distribution | None) -> list[Python]:
    """The first Python with the GIL that a stable-ABI wheel claims, and the first without."""
    found: dict[bool, Python] = {}
    for tag in owner.tags if owner else ():
        if tag.abi in ("abi3", "abi3t") and (named := parse_python(tag.interpreter)):
            is_free = tag.abi == "abi3t"
            python = Python(
                max(named.version, FIRST_WITH_ABI3T) if is_free else named.version, is_free
            )
            found[is_free] = min(found.get(is_free, python), python)
    return sorted(found.values())


def _left_out(install: Install, library: Library, twins: list[str]) -> Python | None:
    """A Python that the wheel claims, and that finds none of a module's files."""
    endings = {name[name.index(".") :] for name in twins}
    for python in _oldest_of_each_build(library.owner):
        suffixes = extension_suffixes(replace(install.machine, python=python))
        if endings.isdisjoint(suffixes) and not python_api.is_too_new(python):
            return python
    return None


def _renaming(library: Library) -> str:
    if any(python.free_threaded for python in _oldest_of_each_build(library.owner)):
        return _FREE_THREADING
    return "name them .abi3.so, or tag the wheel cp315 or later"


def _has_sibling_for_us(analysis: Analysis, library: Library, module: str) -> bool:
    """A package may keep one build for each Python, in folders that it chooses among."""
    return any(
        other is not library
        and other.owner is library.owner
        and module in other.image.entry_points
        and posixpath.dirname(other.name) != posixpath.dirname(library.name)
        and leaf(other.name) != leaf(library.name)
        for other in analysis.subjects
    )


def _failed_loads(analysis: Analysis) -> Iterator[_Found]:
    python = analysis.install.machine.python
    for absent, failure in failures.faults_of(analysis, MissingLibrary):
        name = absent.edge.need.name
        if absent.asker and python_api.is_libpython(name) and failure.impact > Impact.UNREACHED:
            is_dll = name.lower().endswith(".dll")
            why = (
                f"Python {python} has no such DLL, so the import fails."
                if is_dll
                else "many interpreters have no such library, and a second one can crash."
            )
            fix = (
                (_LIMIT if _oldest_of_many(absent.asker.library.owner) else _REBUILD)
                if is_dll
                else _RELINK
            )
            problem = _Problem(failures.severity_of(failure), "link", "links to {}", why, fix)
            yield absent.asker.library, problem, [name]
    for undefined, failure in failures.faults_of(analysis, MissingSymbols):
        plain = undefined.asker.image.plain_name
        names = [name for name in undefined.bindings.names if python_api.versions_with(plain(name))]
        if names and failure.impact > Impact.UNREACHED:
            having = listing(map(release, python_api.versions_with(plain(min(names)))), 7)
            why = (
                f"it was compiled against other headers: {text(plain(min(names)))} is in {having}."
            )
            what = f"uses {{}}, which Python {python} lacks"
            problem = _Problem(failures.severity_of(failure), "api", what, why, _REBUILD)
            yield undefined.asker.library, problem, names


def _links(analysis: Analysis) -> Iterator[_Found]:
    """Links to an interpreter that this machine happens to satisfy."""
    for loaded in analysis.coexisting:
        library = loaded.library
        for edge in loaded.edges if analysis.is_subject(library) else ():
            name, target = edge.need.name, edge.target.library
            if not python_api.is_libpython(name) or edge.need.delayed:
                continue
            is_wide = _oldest_of_many(library.owner) and not analysis.install.is_environment
            is_wide = is_wide and not _VERSIONED_SUFFIX.search(library.name)
            if is_wide and edge.place and _VERSIONED_DLL.fullmatch(name):
                why = "pip installs the wheel on every later Python, and only one has that DLL."
                what = "claims many Pythons, but links to {}"
                yield library, _Problem("error", "link", what, why, _LIMIT), [name]
            elif is_wide and edge.place and (left := _lacking_dll(library.owner, name)):
                why = f"pip installs the wheel on Python {left}, which has no such DLL."
                fix = _FREE_THREADING if left.free_threaded else "tag the wheel cp315 or later"
                what = "claims many Pythons, but links to {}"
                yield library, _Problem("error", "link", what, why, fix), [name]
            elif (target.owner or target.supplier) and library.image.kind is not Kind.EXECUTABLE:
                why = "that is a second interpreter in the process, and one that is never started."
                yield library, _Problem("warning", "link", "links to {}", why, _RELINK), [name]


def _lacking_dll(owner: Distribution | None, dll: str) -> Python | None:
    for python in _oldest_of_each_build(owner):
        lacks = {"python3.dll": python.free_threaded, "python3t.dll": not python.has_abi3t}
        if lacks.get(dll.lower()):
            return python
    return None


def _stable_abi(analysis: Analysis) -> Iterator[_Found]:
    for library in analysis.subjects:
        tags = library.owner.tags if library.owner else ()
        oldest = _oldest_of_many(library.owner)
        is_abi3 = any(tag.abi.startswith("abi3") for tag in tags)
        if not oldest or not is_abi3 or library not in analysis.reached:
            continue
        if python_api.is_too_new(Python(oldest)):
            continue  # what its stable ABI holds is not known
        image = library.image
        strong = {name for group in image.references if not group.weak for name in group.names}
        used = {
            n for n in strong - library.exported if python_api.versions_with(image.plain_name(n))
        }
        outside = {n for n in used if not _is_stable(text(image.plain_name(n)), oldest)}
        claimed = {v for v in python_api.listed_versions() if v >= oldest}
        lacking = {n: claimed - set(python_api.versions_with(image.plain_name(n))) for n in outside}
        if gone := [name for name in outside if lacking[name]]:
            versions = listing(map(release, sorted(set().union(*lacking.values()))), 7)
            what = f"claims Python {release(oldest)} and later, but uses {{}}"
            severity: Severity = "warning" if analysis.install.is_environment else "error"
            why = f"the import fails on {versions}, for want of one of them."
            yield library, _Problem(severity, "api", what, why, _LIMIT), gone
        elif outside:
            what = f"uses {{}}, outside the stable ABI of {release(oldest)}"
            why = "every known Python has what it uses, but a later one may drop or change that."
            severity = "note" if analysis.install.is_environment else "warning"
            yield library, _Problem(severity, "api", what, why, _LIMIT), outside


def _is_stable(name: str, oldest: Release) -> bool:
    import abi3info  # slow to import, and only abi3 wheels need it
    from abi3info.models import Symbol

    entry = abi3info.FUNCTIONS.get(Symbol(name)) or abi3info.DATAS.get(Symbol(name))
    return entry is not None and (entry.added.major, entry.added.minor) <= oldest


RULE = Rule("wrong-python-abi", DOCUMENTATION, check)
