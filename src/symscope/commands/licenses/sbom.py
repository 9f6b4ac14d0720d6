"""Components as a CycloneDX document. It has no time or serial number, so it is reproducible."""

import json
import re
from collections import defaultdict
from collections.abc import Sequence
from typing import Any
from urllib.parse import quote

from symscope.commands.licenses.results import Component
from symscope.commands.licenses.shipped_sboms import ORIGIN


def cyclonedx(components: Sequence[Component], packages: Sequence[str] = ()) -> str:
    """`packages` are named as in reports: a name, and perhaps a space and a version."""
    by_package: dict[str, list[dict[str, Any]]] = defaultdict(list, {name: [] for name in packages})
    for component in components:
        entries = by_package[component.package]
        entries.append(_library(component, f"{component.package}/{len(entries)}/{component.name}"))
    holders = [_package(package) for package in by_package]
    libraries = [entry for entries in by_package.values() for entry in entries]
    metadata: dict[str, Any] = {
        "tools": {"components": [{"type": "application", "name": "symscope"}]}
    }
    if len(holders) == 1:
        metadata["component"] = holders.pop()
    document = {
        "bomFormat": "CycloneDX",
        "specVersion": "1.6",
        "version": 1,
        "metadata": metadata,
        "components": holders + libraries,
        "dependencies": [
            {"ref": package, "dependsOn": [entry["bom-ref"] for entry in entries]}
            for package, entries in by_package.items()
        ],
    }
    return json.dumps(document, indent=2) + "\n"


def _package(package: str) -> dict[str, Any]:
    name, _, version = package.partition(" ")
    purl = f"pkg:pypi/{quote(name)}@{quote(version)}" if version else None
    return _without_blanks(
        {"type": "library", "bom-ref": package, "name": name, "version": version, "purl": purl}
    )


def _with_version(purl: str, version: str) -> str:
    """In a package URL, the version comes before the qualifiers and the subpath."""
    name = re.split(r"[?#]", purl)[0]
    return purl if "@" in name else f"{name}@{quote(version, safe='')}{purl.removeprefix(name)}"


def _library(component: Component, reference: str) -> dict[str, Any]:
    version, purl = component.version, component.purl
    is_one_version = version and ", " not in version
    return _without_blanks(
        {
            "type": "library",
            "bom-ref": reference,
            "name": component.name,
            "version": version,
            "purl": _with_version(purl, version) if purl and version and is_one_version else purl,
            "licenses": component.license and [{"expression": component.license}],
            "externalReferences": component.home and [{"type": "website", "url": component.home}],
            "evidence": component.files
            and {"occurrences": [{"location": f} for f in component.files]},
            "properties": [
                *({"name": "symscope:evidence", "value": e} for e in component.evidence),
                *(
                    {"name": ORIGIN, "value": f"{o.manager} {o.package} {o.version} {o.file}"}
                    for o in component.origins
                    if o.file
                ),
            ],
        }
    )


def _without_blanks(entry: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in entry.items() if value}
