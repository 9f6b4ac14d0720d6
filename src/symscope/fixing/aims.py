"""From findings, and from the request to hide, to the edits that should settle them."""

import posixpath
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

from symscope.binary.model import Format, Kind
from symscope.components.catalogue import group, is_standard
from symscope.fixing.edit import Edit, Edits, combined
from symscope.fixing.needs import Needs
from symscope.fixing.state import State
from symscope.loader.analysis import Analysis, Impact
from symscope.loader.model import Library, MissingLibrary
from symscope.platforms.machine import System
from symscope.platforms.promises import linux_library
from symscope.results import Finding
from symscope.rules import captures, failures, fix_command
from symscope.rules.captures import Capture
from symscope.views.patterns import SymbolPattern

_FOR_UNLOADABLE = {
    "stack": Edit(clear_stack=True),
    "signature": Edit(sign=True),
    "rpath": Edit(drop_repeated_rpaths=True),
}


def cures(state: State, needs: Needs) -> dict[str, Edits]:
    """By finding, the gravest first. A note is left alone: that is how the wheel has always run."""
    found: dict[str, list[Edits]] = defaultdict(list)
    for analysis, findings in state.findings_by_analysis.items():
        planner = _Planner(state, analysis, needs)
        for finding in findings:
            if finding.severity != "note":
                found[finding.id] += planner.edits_for(finding)
    return {name: edits for name in state.findings if (edits := combined(found[name]))}


def requested(
    state: State, needs: Needs, patterns: Sequence[SymbolPattern]
) -> tuple[Edits, dict[str, set[bytes]]]:
    """The edits that hide what matches, and for each file the matches that have to stay."""
    edits = []
    kept: dict[str, set[bytes]] = defaultdict(set)
    for _, file, library in state.libraries():
        image = library.image
        if image.kind is not Kind.EXECUTABLE:
            names = frozenset(n for p in patterns for n in p.select(image, image.exports))
            edits.append({file: Edit(hide=names - needs.of(file))})
            kept[file] |= names & needs.of(file)
    return combined(edits), kept


class _Planner:
    def __init__(self, state: State, analysis: Analysis, needs: Needs) -> None:
        self._analysis, self._needs, self._holds = analysis, needs, state.holds
        self._own = {file: lib for owner, file, lib in state.libraries() if owner is analysis}

    def edits_for(self, finding: Finding) -> Iterable[Edits]:
        kind = finding.id.rpartition(":")[2]
        files = [file for file in finding.files if file in self._own]
        if self._analysis.install.machine.platform.system is System.WINDOWS:
            return ()
        if finding.rule in ("split-library", "interposed-library"):
            return self._for_captures(finding)
        if finding.rule == "missing-library":
            return self._for_missing_libraries(files)
        if finding.rule == "unloadable-binary" and kind in _FOR_UNLOADABLE:
            return [dict.fromkeys(files, _FOR_UNLOADABLE[kind])]
        if finding.rule == "duplicate-runtime" and kind == "libstdc++":
            return [self._for_private_libstdcxx(file, finding) for file in files]
        if finding.rule == "duplicate-runtime" and kind in ("statics", "templates"):
            names = {name.encode() for name in finding.symbols}
            return [self._withdraw(self._own[f], names - self._needs.shared[f]) for f in files]
        return ()

    def _for_captures(self, finding: Finding) -> Iterator[Edits]:
        for cause in captures.causes(self._analysis):
            if finding.id == ":".join([finding.rule, *cause.subject]):
                yield from map(self._for_capture, cause.captures)

    def _for_capture(self, capture: Capture) -> Edits:
        asker, own, taken = capture.asker, capture.own, capture.taken
        if self._holds(asker) and asker is own:
            return self._withdraw(own, taken)
        if self._holds(asker) and asker.image.format is Format.MACHO:
            edges = capture.scenario.process.loaded[asker].edges
            if need := next((e.need.name for e in edges if e.target.library is own), None):
                redirect = frozenset((name, need) for name in taken | capture.kept)
                return {self._analysis.display(asker): Edit(redirect=redirect)}
        return self._withdraw(capture.winner, taken) if self._holds(capture.winner) else {}

    def _withdraw(self, library: Library, names: Iterable[bytes]) -> Edits:
        """Make these names the library's own affair, with the rest of the code they belong to."""
        file, image = self._analysis.display(library), library.image
        offending = library.exported.intersection(names)
        everything = group(image, image.exports)
        rest = set().union(*(everything[component] for component in group(image, offending)))
        # A library's other exports are its interface, which more than the inputs may use.
        spare = rest - self._needs.of(file) if image.entry_points else set()
        return self._private(library, offending | spare, offending)

    def _private(self, library: Library, names: frozenset[bytes], tied: frozenset[bytes]) -> Edits:
        file = self._analysis.display(library)
        required = self._needs.required[file]
        return {file: Edit(hide=names - required, pin=tied & required & library.image.referenced)}

    def _for_private_libstdcxx(self, file: str, finding: Finding) -> Edits:
        """All of it goes: half a C++ runtime must not meet the other half of another."""
        library = self._own[file]
        promise = linux_library(System.GLIBC, "libstdc++.so.6")
        if any(need.name == "libstdc++.so.6" for need in library.image.needs) or not promise:
            return {}  # it is named as the other copy's user
        names = frozenset(n for n in library.exported if n in promise.exports or is_standard(n))
        return self._private(library, names, names & {name.encode() for name in finding.symbols})

    def _for_missing_libraries(self, files: Sequence[str]) -> Iterator[Edits]:
        for fault, failure in failures.faults_of(self._analysis, MissingLibrary):
            copy = fix_command.held_copy(self._analysis, fault)
            if copy and fault.asker and failure.impact is not Impact.UNREACHED:
                file = self._analysis.display(fault.asker.library)
                folder = posixpath.relpath(*map(posixpath.dirname, (copy.path, fault.asker.path)))
                if file in files:
                    yield {file: Edit(reach=frozenset([(fault.edge.need.name, folder)]))}
