"""One package's components, set against the texts that it ships."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from symscope.binary.linkable import STATIC_SUFFIXES
from symscope.binary.names import is_bundled
from symscope.commands.licenses import notices, results, spdx
from symscope.commands.licenses.declared import ADDED_TEXT, Declared
from symscope.commands.licenses.inventory import Embedded, Inventory
from symscope.commands.licenses.origins import texts as origin_texts
from symscope.commands.licenses.origins.package import Package
from symscope.commands.licenses.origins.search import packages_of
from symscope.commands.licenses.shipped_sboms import OWN_NAME, origins_in
from symscope.commands.licenses.sources import Sources
from symscope.components.entries import name_key
from symscope.components.identify import Identifier
from symscope.inputs.install.distribution import Distribution
from symscope.inputs.install.files import READ_ERRORS, DiskFile
from symscope.inputs.install.model import Install
from symscope.inputs.install.tree import is_within
from symscope.platforms.machine import System


class Survey(NamedTuple):
    owner: Distribution
    embedded: list[Embedded]
    components: list[results.Component]  # in the same order
    unreadable: dict[str, str]  # damaged files, each with the cause
    unread: dict[str, str]  # other files, each with what was passed over in it


def surveys(install: Install, identifier: Identifier, sources: Sources) -> Iterator[Survey]:
    layout = install.layout
    paths = defaultdict(list)
    for path, owner in layout.owners.items():
        if not owner.companion or any(is_within(path, named) for named in install.named_paths):
            paths[owner].append(path)
    # In a folder without metadata, a licence at the top is meant for everything.
    loose = [path for owner, own in paths.items() if not owner.metadata for path in own]
    for owner in sorted(paths, key=lambda owner: owner.name):
        shipped, unread = notices.notices_among(layout, paths[owner] if owner.metadata else loose)
        declared = Declared(shipped, map(layout.display, paths[owner]), owner.name, owner.metadata)
        inventory = Inventory(identifier, declared)
        inventory.unread |= unread
        binaries = _add_files(inventory, install, sorted(paths[owner]), sources)
        if binaries:
            sources.add_to(inventory, binaries)
            inventory.add_traceless()
        yield _survey(owner, inventory, shipped, sources)


def survey_of_archive(path: Path, identifier: Identifier, sources: Sources) -> Survey:
    """A static library or an object, which ships no text."""
    inventory = Inventory(identifier, Declared([], [], path.stem))
    inventory.add_binary(path.as_posix(), DiskFile(str(path)))
    return _survey(Distribution(path.name), inventory, [], sources)


def _survey(
    owner: Distribution, inventory: Inventory, shipped: list[notices.Notice], sources: Sources
) -> Survey:
    inventory.add_implied()
    if sources.machine_roots:
        origin_texts.add_crates(inventory.embedded)
        origin_texts.add_bundled(inventory.embedded)
    sources.find_texts(inventory, shipped)
    embedded = inventory.embedded
    records = [_record(owner, found, shipped, sources) for found in embedded]
    return Survey(owner, embedded, records, inventory.unreadable, inventory.unread)


def _add_files(
    inventory: Inventory, install: Install, paths: list[str], sources: Sources
) -> list[str]:
    """Adds a package's SBOMs and binaries to the inventory, and returns the binaries' names."""
    layout = install.layout
    origins: dict[str, Package] = {}
    for path in paths:
        name = layout.display(path)
        if ".dist-info/sboms/" in name and (file := layout.tree.file(path)):
            if not name.endswith(OWN_NAME):
                inventory.read_sbom(name, file, install.machine.platform.system is System.WINDOWS)
                continue
            with suppress(*READ_ERRORS):
                origins = origins_in(file.read())
    binaries = {}
    # A library's first evidence is the one that is shown.
    for path in sorted(paths, key=lambda path: path not in install.named_as_libraries):
        binary = install.with_test_programs.get(path)
        name = layout.display(path)
        # A link is its target's duplicate.
        is_code = (binary and binary.path == path and not binary.error) or path.endswith(
            STATIC_SUFFIXES
        )
        if is_code and (file := layout.tree.file(path)):
            binaries[name] = file
            inventory.add_binary(name, file)
    bundled = {name: file for name, file in binaries.items() if is_bundled(name)}
    inventory.add_bundled(origins | packages_of(bundled, sources.machine_roots))
    inventory.add_listed()
    return list(binaries)


def _record(
    owner: Distribution, found: Embedded, shipped: list[notices.Notice], sources: Sources
) -> results.Component:
    component, license = found.component, found.component.license
    own_text = sources.text_of(found.source_texts[0]).plain if found.source_texts else ""
    if found.origins or any(map(component.owns_file, found.files)):
        # One distribution's copyright file often names the authors of another library.
        shipped = [
            notice
            for notice in shipped
            if not ADDED_TEXT.search(notice.name) or notices.is_named_after(component, notice)
        ]
    notice = notices.covering(
        component, shipped, own_text, name_key(owner.name) in component.spellings
    )
    return results.Component(
        name=component.name,
        version=", ".join(found.versions) or None,
        license=license,
        files=tuple(found.files),
        evidence=tuple(found.evidence),
        license_file=notice.name if notice else None,
        package=str(owner),
        purl=component.purl,
        home=component.home,
        needs_notice=spdx.asks_for_notice(license) if license else None,
        copyleft=spdx.is_copyleft(license) if license else None,
        source_files=tuple(map(sources.relative, found.source_texts)),
        origins=tuple(
            results.Origin(
                manager=package.manager,
                package=package.name,
                version=package.version,
                file=key if key in found.files else None,
            )
            for key, package in found.origins.items()
        ),
        origin_files=tuple(found.origin_texts),
    )
