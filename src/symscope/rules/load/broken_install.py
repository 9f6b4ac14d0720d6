import shlex
from collections import defaultdict
from collections.abc import Iterator

from packaging.utils import canonicalize_name

from symscope.findings.records import Finding, Remedy
from symscope.findings.rule import Rule, for_owner
from symscope.findings.wording import count, leaf, listing, package
from symscope.inputs.install.distribution import Distribution
from symscope.inputs.install.model import Install
from symscope.inputs.install.record import recorded_files
from symscope.inputs.install.tree import typed_path
from symscope.loader.analysis import Analysis, Failure, Impact
from symscope.loader.model import MissingLibrary, MissingModule, MissingVersion
from symscope.loader.session import start_process
from symscope.rules.causes import damage, failures, installer, system_install
from symscope.startup.module_index import is_test_or_example

DOCUMENTATION = """What is installed is not what the installer recorded.

- A module or library that `RECORD` lists is gone. It is an error when an import needs it, and
  otherwise a warning. Tests, examples and data are passed over.
- The environment's interpreter is gone, or has become another Python. That is an error.
- An image's or a root folder's Python lacks a library, or a version of one. That is an error.
- A binary has another size than `RECORD` gives. Contents are not hashed.
- Two packages install different code at one path, as the OpenCVs do, so one overwrote the other.
- Two releases of one project are recorded, after an upgrade that was cut short.
- pip or uv replaced a native package of conda's, which conda still believes to be there.

The last four are warnings. The finding gives the command that restores the environment.
"""


def check(analysis: Analysis) -> Iterator[Finding]:
    install = analysis.install
    yield from _interpreter(install)
    yield from _unable_to_start(analysis)
    yield from _deleted(analysis)
    if not analysis.is_explicit:
        yield from _replaced(analysis)
        yield from _contested(install)
        yield from _leftovers(install)
        yield from _over_conda(install)


def _interpreter(install: Install) -> Iterator[Finding]:
    if install.interpreter_fault:
        python, prefix = install.machine.python, typed_path(install.layout.prefix)
        relink = ["uv", "venv", "--allow-existing", "--python", str(python), prefix]
        yield RULE.finding(
            "error",
            ["interpreter"],
            "the environment's interpreter is not the one that it was made with",
            evidence=[install.interpreter_fault],
            why="Python was moved, removed or upgraded, so nothing in the environment imports.",
            fix=[for_owner(f"make it anew, or link it to a Python {python}", shlex.join(relink))],
            files=[f"{prefix}/pyvenv.cfg"],
        )


def _unable_to_start(analysis: Analysis) -> Iterator[Finding]:
    """A Python that was copied into another image may have left its libraries behind."""
    install = analysis.install
    if not (install.root and install.interpreter):
        return
    faults = start_process(analysis.world).start.faults
    names = sorted({leaf(f.edge.need.name) for f in faults if isinstance(f, MissingLibrary)})
    versions = sorted({f.need.version for f in faults if isinstance(f, MissingVersion)})
    if names or versions:
        yield RULE.finding(
            "error",
            ["interpreter", "libraries"],
            f"{install.interpreter} cannot start",
            evidence=[f"it needs {listing([*names, *versions], 6)}, which the system lacks"],
            why="the interpreter's own libraries load first, so nothing imports.",
            fix=[
                *(system_install.remedies(install, names) if names else ()),
                for_owner("use the base image that this Python was built for"),
            ],
            files=[install.interpreter],
            libraries=names,
        )


def _deleted(analysis: Analysis) -> Iterator[Finding]:
    install, layout = analysis.install, analysis.install.layout
    needed: dict[Distribution, list[tuple[MissingModule, Failure]]] = defaultdict(list)
    for fault, failure in failures.faults_of(analysis, MissingModule):
        if owner := layout.deleted.get(failure.load.request.name):
            needed[owner].append((fault, failure))
    gone: dict[Distribution, list[str]] = defaultdict(list)
    for module, path in analysis.deleted_modules.items():
        if not is_test_or_example(module):
            gone[layout.deleted[path]].append(path)
    # `missing-library` tells of the libraries that something asks for.
    asked = {
        leaf(fault.edge.need.name) for fault, _ in failures.faults_of(analysis, MissingLibrary)
    }
    told = {damage.deleted_by_leaf(install).get(name) for name in asked}
    for path in sorted(layout.deleted.keys() & install.named_as_libraries):
        if not is_test_or_example(layout.display(path).replace("/", ".")):
            gone[layout.deleted[path]].append(path)
    for owner in dict.fromkeys([*needed, *gone]):
        if owner in needed or not (owner.companion or owner in told or analysis.is_explicit):
            yield _files_gone(analysis, owner, needed[owner], gone[owner])


def _files_gone(
    analysis: Analysis,
    owner: Distribution,
    needed: list[tuple[MissingModule, Failure]],
    gone: list[str],
) -> Finding:
    install, failure = analysis.install, needed[0][1] if needed else None
    paths = dict.fromkeys([*(failure.load.request.name for _, failure in needed), *gone])
    files = list(map(install.layout.display, paths))
    is_certain = failure and failure.impact is Impact.CERTAIN
    cause = (
        "they were taken out of the wheel after it was built."
        if owner.wheel
        else "they were deleted, as by uninstalling another package that had the same files."
    )
    return RULE.finding(
        "error" if is_certain else "warning",
        [owner.name, "deleted"],
        f"{owner.name} lacks {count(len(files), 'file')} that its RECORD lists",
        evidence=[listing(files)],
        why=f"{cause} "
        + (
            failures.consequence(analysis, failure)
            if failure and is_certain
            else "No import is sure to need them."
        ),
        fix=[installer.reinstall(install, [owner]) or "build the wheel again"],
        files=files,
        imports=failures.imports(needed) if is_certain else (),
    )


def _replaced(analysis: Analysis) -> Iterator[Finding]:
    install = analysis.install
    failing = (failure for failure in analysis.failures if failure.impact is Impact.CERTAIN)
    told = set(failures.involved(analysis, [(f, one) for one in failing for f in one.load.faults]))
    for owner, paths in damage.replaced(install).items():
        files = [install.layout.display(p) for p in paths if p not in install.layout.contested]
        if files and not (owner.companion or owner in told):
            yield RULE.finding(
                "warning",
                [owner.name, "replaced"],
                f"{owner.name} has {count(len(files), 'binary', 'binaries')} that it "
                "did not install",
                evidence=[listing(files)],
                why="the size is not the one in RECORD, so it was stripped, edited or overwritten.",
                fix=[installer.reinstall(install, [owner])],
                files=files,
                shared_cause="binaries were changed after they were installed",
            )


def _contested(install: Install) -> Iterator[Finding]:
    layout = install.layout
    groups: dict[frozenset[Distribution], list[str]] = defaultdict(list)
    for path, others in sorted(layout.contested.items()):
        if path in layout.owners:
            groups[frozenset([layout.owners[path], *others])].append(path)
    for rivals, paths in groups.items():
        native = [path for path in paths if path in install.binaries]
        if not native or all(rival.companion for rival in rivals):
            continue
        records = [recorded_files(layout, rival) for rival in rivals]
        differing = [path for path in native if len({own.get(path) for own in records}) > 1]
        winner = layout.owners[(differing or native)[0]]
        losers = sorted(rival.name for rival in rivals if rival is not winner)
        files = list(map(layout.display, [*differing, *paths]))
        yield RULE.finding(
            "warning" if differing else "note",
            [*sorted(rival.name for rival in rivals), "shared"],
            f"{listing(sorted(map(package, rivals)))} install "
            f"{count(len(paths), 'file')} at one place",
            evidence=[listing(files), f"the ones in use are those of {winner}"],
            why="whichever is installed last overwrites the other, and uninstalling "
            "either breaks both.",
            fix=[_keep_one(install, winner, losers)],
            files=files,
        )


def _keep_one(install: Install, winner: Distribution, losers: list[str]) -> Remedy:
    if not (install.is_environment and winner.is_published):
        return for_owner("install only one of them")
    remove = installer.pip_command(install, "uninstall", *losers)
    return for_owner("keep one", f"{remove} && {installer.reinstall_command(install, [winner])}")


def _leftovers(install: Install) -> Iterator[Finding]:
    for old in install.layout.leftovers:
        current = install.layout.distributions.get(old.name)
        if current and current in install.by_owner and not (current.companion or current.wheel):
            folder = install.layout.display(old.info_folder)
            yield RULE.finding(
                "warning",
                [old.name, "two-releases"],
                f"{old.name} is recorded both as {current.version} and as {old.version}",
                evidence=[f"the files are those of {current.version}; {folder} is left over"],
                why="one release was laid over the other, whose modules may still be imported.",
                fix=[
                    for_owner(f"delete {folder} and {old.name}'s own folder, and install it again")
                ],
                files=[folder],
            )


def _over_conda(install: Install) -> Iterator[Finding]:
    conda, layout = install.conda, install.layout
    pips = {d.name: d for d in install.by_owner if d.installer in ("pip", "uv") and d.is_published}
    for folder, own in conda.by_info_folder.items() if pips else ():
        current = pips.get(canonicalize_name(folder.partition("-")[0]))
        if current and not current.companion:
            restore = installer.conda_command(
                install, "--force-reinstall", f"{own.name}={own.version}"
            )
            remove = installer.pip_command(install, "uninstall", current.name)
            yield RULE.finding(
                "warning",
                [current.name, "over-conda"],
                f"{current.installer} put {current} over conda's {own.name} {own.version}",
                why="conda's other packages were built for its own copy, and its next update will "
                "mix the two.",
                fix=[for_owner("go back to conda's", f"{remove} && {restore}")],
                files=[layout.display(current.info_folder)],
            )


RULE = Rule("broken-install", DOCUMENTATION, check)
