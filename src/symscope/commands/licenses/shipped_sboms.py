"""The SBOMs that a wheel already carries, in CycloneDX or SPDX JSON."""

import json
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from symscope.commands.licenses.origins.package import Package
from symscope.components.crates import unlinked
from symscope.components.entries import Component

OWN_NAME = "symscope.cdx.json"
ORIGIN = "symscope:origin"  # a property: the manager, its package, the version and the file


def components_in(document: bytes, may_be_windows: bool) -> list[tuple[Component, str | None]]:
    """Each with its version. Raises ValueError for a damaged document."""
    try:
        top = json.loads(document)
        subject = top.get("metadata", {}).get("component", {})
        others = [entry for entry in top.get("components", []) if not _is_part(entry, subject)]
        absent = _unlinked_crates(top, may_be_windows)
        others = [entry for entry in others if entry.get("bom-ref") not in absent]
        found = [*_cyclonedx(others), *_spdx(top.get("packages", []))]
    except (KeyError, TypeError, AttributeError, RecursionError) as error:
        raise ValueError(f"not an SBOM ({error!r})") from None
    return [pair for pair in found if not (pair[0].purl or "").startswith("pkg:pypi/")]


def _unlinked_crates(top: dict[str, Any], may_be_windows: bool) -> set[str]:
    crates = (e for e in top.get("components", []) if str(e.get("purl")).startswith("pkg:cargo/"))
    names = {entry["bom-ref"]: str(entry["name"]) for entry in crates if "bom-ref" in entry}
    needs = {entry["ref"]: entry.get("dependsOn", ()) for entry in top.get("dependencies", [])}
    return unlinked(names, needs, may_be_windows) & names.keys()


def origins_in(document: bytes) -> dict[str, Package]:
    """What symscope's own SBOM recorded of each bundled file, on the machine that built it."""
    found = {}
    # Without the record, the files are still recognised by their contents.
    with suppress(ValueError, KeyError, TypeError, AttributeError, RecursionError):
        for entry in json.loads(document)["components"]:
            license = next((str(one["expression"]) for one in entry.get("licenses", ())), None)
            for origin in (p["value"] for p in entry["properties"] if p["name"] == ORIGIN):
                manager, name, version, file = origin.split(" ", 3)
                project, release = str(entry["name"]), str(entry.get("version", ""))
                found[file] = Package(manager, name, version, project, release, license, {})
    return found


def _is_part(entry: dict[str, Any], subject: dict[str, Any]) -> bool:
    """A folder of the package, or a crate of its workspace, under the package's own licence."""
    is_within = entry.get("bom-ref", "").startswith((f"{subject.get('bom-ref')}#", "path+file:"))
    return bool(is_within and entry.get("licenses", []) == subject.get("licenses"))


def _cyclonedx(entries: list[dict[str, Any]]) -> Iterator[tuple[Component, str | None]]:
    for entry in entries:
        if entry.get("scope", "required") == "required" and entry.get("type") != "application":
            choices = entry.get("licenses", [])
            ids = [
                choice.get("expression") or choice.get("license", {}).get("id")
                for choice in choices
            ]
            license = " AND ".join(
                f"({one})" if " " in one and len(ids) > 1 else one for one in ids if one
            )
            yield _component(entry["name"], license, entry.get("purl"), entry.get("version"))
            yield from _cyclonedx(entry.get("components", []))


def _spdx(entries: list[dict[str, Any]]) -> Iterator[tuple[Component, str | None]]:
    for entry in entries:
        references = entry.get("externalRefs", [])
        purls = [r["referenceLocator"] for r in references if r.get("referenceType") == "purl"]
        license = entry.get("licenseConcluded", "").replace("NOASSERTION", "")
        yield _component(entry["name"], license, next(iter(purls), None), entry.get("versionInfo"))


def _component(name: Any, license: str, purl: Any, version: Any) -> tuple[Component, str | None]:
    bare = str(purl).partition("?")[0].partition("@")[0] if purl else None
    component = Component(str(name), license=license or None, purl=bare)
    return component, str(version) if version else None
