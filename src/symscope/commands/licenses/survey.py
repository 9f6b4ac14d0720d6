"""One package's components, set against the texts that it ships."""

from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from symscope.binary.linkable import STATIC_SUFFIXES
from symscope.commands.licenses import notices, results, spdx
from symscope.commands.licenses.declared import Declared
from symscope.commands.licenses.inventory import Embedded, Inventory
from symscope.commands.licenses.shipped_sboms import OWN_NAME
from symscope.commands.licenses.sources import Sources
from symscope.components.identify import Identifier
from symscope.inputs.install.distribution import Distribution
from symscope.inputs.install.files import DiskFile
from symscope.inputs.install.model import Install
from symscope.inputs.install.tree import is_within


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
        binaries = _add_files(inventory, install, sorted(paths[owner]))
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
    sources.find_texts(inventory, shipped)
    embedded = inventory.embedded
    records = [_record(owner, found, shipped, sources) for found in embedded]
    return Survey(owner, embedded, records, inventory.unreadable, inventory.unread)


def _add_files(inventory: Inventory, install: Install, paths: list[str]) -> list[str]:
    """Adds a package's SBOMs and binaries to the inventory, and returns the binaries' names."""
    layout = install.layout
    for path in paths:
        name = layout.display(path)
        is_sbom = ".dist-info/sboms/" in name
        if is_sbom and not name.endswith(OWN_NAME) and (file := layout.tree.file(path)):
            inventory.read_sbom(name, file)
    binaries = []
    # A library's first evidence is the one that is shown.
    for path in sorted(paths, key=lambda path: path not in install.named_as_libraries):
        binary = install.with_test_programs.get(path)
        name = layout.display(path)
        # A link is its target's duplicate.
        is_code = (binary and binary.path == path and not binary.error) or path.endswith(
            STATIC_SUFFIXES
        )
        if is_code and (file := layout.tree.file(path)):
            binaries.append(name)
            inventory.add_binary(name, file)
    inventory.add_bundled()
    inventory.add_listed()
    return binaries


def _record(
    owner: Distribution, found: Embedded, shipped: list[notices.Notice], sources: Sources
) -> results.Component:
    component, license = found.component, found.component.license
    own_text = sources.text_of(found.source_texts[0]).plain if found.source_texts else ""
    notice = notices.covering(component, shipped, own_text)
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
    )
