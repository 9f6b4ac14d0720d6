"""The components of one distribution, from its binaries and the SBOMs that it ships."""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from itertools import islice
from pathlib import Path

from symscope.binary.names import is_bundled, library_stem
from symscope.binary.source import MalformedBinary
from symscope.commands.licenses import shipped_sboms, spdx
from symscope.commands.licenses.bundled import Bundled, with_parts_below
from symscope.commands.licenses.declared import Declared
from symscope.commands.licenses.notices import Notice
from symscope.commands.licenses.origins.package import Package
from symscope.components.entries import Component, name_key
from symscope.components.identify import Identifier, Traces, Weight
from symscope.components.source_paths import NO_NAME
from symscope.inputs.install.files import READ_ERRORS, File

_PACKAGE_KINDS = ("pkg:cargo/", "pkg:golang/")
_MOST_TEXTS_OF_ABSENT_LIBRARIES = 4
_LEAST_SYMBOLS_FOR_A_LINK = 20
_SYSTEM_PACKAGES = ("pkg:rpm/", "pkg:deb/", "pkg:apk/")
_PACKAGING_SUFFIX = re.compile(r"(-libs?|[-\d.]+(t64)?)$")  # as in krb5-libs and libpq5


def _is_variant(name: str, spellings: set[str]) -> bool:
    """Whether a name extends one of the spellings, as pdfium_jbig2 and mysdk_mbedtls do."""
    key = name_key(name)
    pairs = (sorted((key, other), key=len) for other in spellings)
    is_longer = any(len(short) > 2 and long.startswith(short) for short, long in pairs)
    return is_longer or name_key(name.partition("_")[2]) in spellings


@dataclass
class Embedded:
    """A library within a package, with all the evidence for it."""

    component: Component
    versions: dict[str, None] = field(default_factory=dict)
    files: dict[str, None] = field(default_factory=dict)
    evidence: dict[str, None] = field(default_factory=dict)
    source_texts: list[Path] = field(default_factory=list)  # its licence files among the sources
    origins: dict[str, Package] = field(default_factory=dict)  # by bundled file, or crate version
    origin_texts: dict[str, bytes] = field(default_factory=dict)  # by name under licenses/

    @property
    def is_package(self) -> bool:
        """A Rust crate or a Go module."""
        return (self.component.purl or "").startswith(_PACKAGE_KINDS)


class Inventory:
    def __init__(self, identifier: Identifier, declared: Declared) -> None:
        self._identifier = identifier
        self._declared = declared
        self._uncatalogued = Identifier([c for c in declared.libraries() if not self.known(c.name)])
        self._found: dict[str, Embedded] = {}
        self._imported: dict[str, set[Component]] = {}  # by each binary
        self._listed: list[tuple[str, Component, str | None]] = []  # with the SBOM, and a version
        self._bundled: dict[Bundled, list[Component]] = {}  # with its known owners
        self.unreadable: dict[str, str] = {}  # damaged files, each with the cause
        self.unread: dict[str, str] = {}  # other files, each with what was passed over in it

    @property
    def embedded(self) -> list[Embedded]:
        return sorted(self._found.values(), key=lambda e: (e.is_package, e.component.name.lower()))

    def known(self, name: str) -> Component | None:
        return self._identifier.named(name)

    def add(
        self, component: Component, version: str | None, file: str, reasons: Iterable[str]
    ) -> Embedded:
        purl = component.purl or ""
        key = purl if purl.startswith(_PACKAGE_KINDS) else name_key(component.name)
        found = self._found.setdefault(key, Embedded(component))
        if component.license and not found.component.license:
            found.component = replace(found.component, license=component.license)
        found.versions |= dict.fromkeys(filter(None, [version]))
        found.files |= dict.fromkeys(filter(None, [file]))
        found.evidence |= dict.fromkeys(
            f"{file}: {reason}" if file else reason for reason in reasons
        )
        return found

    def add_binary(self, name: str, file: File) -> None:
        leaf = name.rpartition("/")[2]
        try:
            with file.mapped() as content:
                traces = Traces(content, leaf)
        except (MalformedBinary, *READ_ERRORS) as error:
            self.unreadable[name] = str(error)
            return
        traces.folders = [f for f in traces.folders if not self._declared.is_own_folder(f)]
        traces.package_names |= {component.name for _, component, _ in self._listed}
        self._imported[name] = self._identifier.imported_by(traces)
        if traces.contents.unread:
            self.unread[name] = ", and ".join(sorted(traces.contents.unread))
        sightings = self._identifier.identify(traces)
        for sighting in (*sightings, *traces.packages):
            if sighting.weight is Weight.PROOF:
                self.add(sighting.component, sighting.version, name, sighting.evidence)
            elif notice := self._declared.naming(sighting.component):
                reasons = [f"{reason}, and {notice.name} names it" for reason in sighting.evidence]
                self.add(sighting.component, sighting.version, name, reasons)
        proven = {key for s in sightings if s.weight for key in s.component.spellings}
        self._add_uncatalogued(name, traces, proven)

    def _add_uncatalogued(self, name: str, traces: Traces, proven: set[str]) -> None:
        """`proven` has the spellings of the known libraries that are in this binary."""
        for sighting in self._uncatalogued.identify(traces):
            if sighting.weight is Weight.PROOF:
                self.add(sighting.component, sighting.version, name, sighting.evidence)
        self._add_folders(name, traces, proven)
        # Crates also give their symbols C prefixes.
        if not traces.has_rust_or_go:
            self._add_linked(name, traces, proven)
        for library, reason in traces.by_convention.items():
            if not self._declared.is_own(library):
                self.add(self.known(library) or Component(library), None, name, [reason])
        if is_bundled(name):
            file = Bundled(name, frozenset(map(library_stem, traces.contents.needs)))
            self._bundled[file] = self._owners_of_bundled(file.leaf, proven)

    def _add_folders(self, name: str, traces: Traces, proven: set[str]) -> None:
        by_name = defaultdict(list)
        for folder in traces.folders:
            if folder.may_name_a_library:
                short = self._declared.without_own_prefix(folder.name)
                by_name[folder.name if NO_NAME.fullmatch(short) else short].append(folder)
        for library, folders in by_name.items():
            sure = [f for f in folders if f.is_surely_foreign and f.holds_compiled_code]
            folder = (sure or folders)[-1]
            # A build may call a library's folder what it likes.
            holds_known = not proven.isdisjoint(map(name_key, folder.below))
            if holds_known or self._is_accounted_for(library, proven):
                continue
            if sure or traces.unknown_scopes[name_key(library)]:
                support = "" if sure else ", and symbols of that name"
                reason = f"the source path {folder.path}{support}"
                self.add(Component(library), folder.version, name, [reason])

    def _add_linked(self, name: str, traces: Traces, proven: set[str]) -> None:
        for key, library in self._declared.linked.items():
            count = traces.unknown_scopes[key]
            if count < _LEAST_SYMBOLS_FOR_A_LINK or any(known.endswith(key) for known in proven):
                continue
            if not self._is_accounted_for(library.name, proven):
                where = f"which the package gives in {library.home}"
                self.add(library, None, name, [f"{count:,} symbols have its name, {where}"])

    def _is_accounted_for(self, library: str, proven: set[str]) -> bool:
        is_known = self._identifier.owner_of_folder(library) or _is_variant(library, proven)
        return bool(is_known) or self._declared.is_own(library)

    def _owners_of_bundled(self, leaf: str, proven: set[str]) -> list[Component]:
        stem, owners_of_file = library_stem(leaf), self._identifier.owners_of_file
        # Some add their own name, as in libgdal-pkg.
        start, _, end = stem.rpartition("-")
        renamed = owners_of_file(f"{start}.so") if start and self._declared.is_own(end) else ()
        within = (key for key in sorted(proven) if name_key(stem).startswith(key))
        alike = filter(None, map(self.known, (stem, *within)))
        owners = owners_of_file(leaf) or renamed or islice(alike, 1)
        # libjpeg-turbo's file is called libjpeg.
        within_it = filter(None, map(self.known, sorted(proven)))
        forks = {original: fork for fork in within_it for original in fork.supersedes}
        return [forks.get(owner.name, owner) for owner in owners]

    def add_bundled(self, origins: Mapping[str, Package]) -> None:
        """A project's several files are one component, named after the first that is known.

        `origins` are the installed packages from which the files were copied.
        """
        projects = with_parts_below(list(self._bundled))
        by_source = {
            origins[file.name].project: owners
            for file, owners in reversed(self._bundled.items())
            if owners and file.name in origins
        }
        for file, parts in projects.items():
            origin = origins.get(file.name)
            named = (name_key(owner.name) for owner in self._identifier.owners_of_file(file.leaf))
            holders = [self._found[key] for key in named if key in self._found]
            if not holders:
                owners = next(filter(None, map(self._bundled.get, parts)), None)
                if not owners and origin:
                    owners = by_source.get(origin.project) or [self._project_of(origin)]
                if not owners and not self._is_own_part(file):
                    lowest = min(parts, key=lambda part: len(projects[part]))
                    owners = [Component(library_stem(lowest.leaf))]
                holders = [
                    self.add(o, None, file.name, ["a bundled library"]) for o in owners or ()
                ]
            if origin and holders:
                holder = next((one for one in holders if file.name in one.files), holders[0])
                holder.origins[file.name] = origin
                holder.versions = holder.versions or dict.fromkeys(filter(None, [origin.release]))

    def _project_of(self, origin: Package) -> Component:
        known = self.known(origin.project)
        return known or Component(origin.project, license=spdx.valid(origin.license))

    def _is_own_part(self, file: Bundled) -> bool:
        """Repair tools also move a package's own libraries, which seldom have a version."""
        stem = library_stem(file.leaf).removeprefix("lib")
        is_named_so = self._declared.without_own_prefix(stem) != stem or stem.endswith("wrapper")
        return is_named_so and not file.has_version

    def read_sbom(self, name: str, file: File, may_be_windows: bool) -> None:
        """Call this before `add_binary`: a crate that it lists may explain a binary's strings."""
        if not name.endswith(".json"):
            self.unread[name] = "an SBOM that is not JSON"
            return
        try:
            listed = shipped_sboms.components_in(file.read(), may_be_windows)
            self._listed += [(name, *pair) for pair in listed]
        except (ValueError, *READ_ERRORS) as error:
            self.unreadable[name] = str(error)

    def add_listed(self) -> None:
        """Adds what the SBOMs list. Call it after `add_binary`, whose versions are preferred."""
        for name, component, version in self._listed:
            purl = component.purl or ""
            known = None if purl.startswith(_PACKAGE_KINDS) else self.known(component.name)
            known = known and self._fork_of(known)
            # auditwheel names the system packages of the bundled files, which are counted already.
            if not purl.startswith(_SYSTEM_PACKAGES):
                self.add(known or component, version, "", [f"listed in {name}"])
                continue
            known = known or self.known(_PACKAGING_SUFFIX.sub("", component.name))
            if known and (seen := self._found.get(name_key(known.name))):
                own = None if seen.versions else re.sub(r"^\d+:|[-+~].*", "", version or "")
                self.add(known, own, "", [f"listed in {name}"])

    def _fork_of(self, library: Component) -> Component:
        """Notices and SBOMs call a fork by its original's name, as zlib for zlib-ng."""
        forks = (
            e.component for e in self._found.values() if library.name in e.component.supersedes
        )
        return library if name_key(library.name) in self._found else next(forks, library)

    def add_traceless(self) -> None:
        """Libraries that may leave no trace, and whose licence files the package ships."""
        named = self._declared.with_a_file_of_their_own().items()
        listed = {self._fork_of(c): notice for name, notice in named if (c := self.known(name))}
        absent = {c: notice for c, notice in listed.items() if name_key(c.name) not in self._found}
        # Some ship the licence of every folder in their sources, built or not.
        if sum(known.role != "headers" for known in absent) > _MOST_TEXTS_OF_ABSENT_LIBRARIES:
            return
        for known, notice in absent.items():
            if known.role == "headers":
                self.add(known, None, "", [f"header-only, with its licence in {notice.name}"])
            elif self._may_be_unseen(known) and not self._lies_within_another(notice, known):
                self.add(
                    known, None, "", [f"known by no string, with its licence in {notice.name}"]
                )

    def _lies_within_another(self, notice: Notice, known: Component) -> bool:
        """A copy of Eigen comes with the licence of MINPACK, which few of its users compile."""
        folders = notice.name.split("/")[1:-1]
        return any(self.known(folder) not in (None, known) for folder in folders)

    def _may_be_unseen(self, known: Component) -> bool:
        """Whether a library could be embedded without a trace: it has no strings to look for."""
        is_imported = any(known in imported for imported in self._imported.values())
        return not (known.strings or known.constants or is_imported)

    def add_implied(self) -> None:
        pending = self.embedded
        for found in pending:
            for implied in filter(None, map(self.known, found.component.implies)):
                holders = [f for f in found.files if implied not in self._imported.get(f, ())]
                if found.files and not holders:
                    continue
                is_new = name_key(implied.name) not in self._found
                own = self.add(implied, None, "", [f"implied by {found.component.name}"])
                own.files |= dict.fromkeys(holders)
                if is_new:
                    pending.append(own)
