"""The file of findings that a project has accepted. docs/gating.md gives its format."""

import json
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple

from symscope.commands.check.extent import GRADES, Extent, extents_of
from symscope.errors import Error, InputError
from symscope.files.atomic import write_output
from symscope.findings.records import Analysed, Finding, Report, Unchecked
from symscope.findings.wording import release
from symscope.platforms.machine import platforms_of_tag

VERSION = 2
_LISTS = ("files", "symbols", "libraries")


class Entry(NamedTuple):
    id: str
    severity: str  # the gravest on any platform
    # By platform. None is from version 1, which recorded no more than the id and the severity.
    extents: Mapping[str, Extent | None]
    message: str  # for the reader of the file
    reason: str = ""

    def news(self, found: Mapping[str, Extent]) -> Iterator[str]:
        """What a finding of this id has that was not accepted."""
        for platform, extent in sorted(found.items()):
            if platform not in self.extents:
                yield f"the platform {platform}"
                continue
            recorded = self.extents[platform]
            accepted = recorded.severity if recorded else self.severity
            if GRADES.index(extent.severity) < GRADES.index(accepted):
                yield f"the severity {extent.severity}"
            if recorded:
                yield from extent.beyond(recorded)


def platforms_of(analysed: Iterable[Analysed]) -> set[str]:
    """Without their releases, which change as a project moves on."""
    return {str(p.without_release()) for item in analysed for p in platforms_of_tag(item.platform)}


def read_baseline(path: Path) -> dict[str, Entry]:
    try:
        document = json.loads(path.read_bytes())
        version = document["baseline_version"]
        if version not in (1, VERSION):
            raise InputError(f"{path} is a baseline of version {version!r}: upgrade symscope")
        entries = [_entry(version, **fields) for fields in document["entries"]]
    except FileNotFoundError:
        raise InputError(f"{path}: no such baseline; make it with --write-baseline") from None
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path} is not a valid baseline: {error}") from None
    except (KeyError, TypeError, AttributeError):
        raise InputError(f"{path} is not a baseline that --write-baseline made") from None
    return {entry.id: entry for entry in entries}


def read_if_any(path: Path) -> dict[str, Entry]:
    return read_baseline(path) if path.is_file() and path.stat().st_size else {}


def _entry(
    version: int,
    /,
    id: str,
    severity: str,
    platforms: list[str],
    message: str = "",
    reason: str = "",
    **later: Any,
) -> Entry:
    _require_valid(id, severity, [message, reason], platforms)
    recorded: Any = later["accepts"] if version > 1 else dict.fromkeys(platforms)
    extents = {p: None if recorded[p] is None else _extent(id, **recorded[p]) for p in platforms}
    return Entry(id, severity, extents, message, reason)


def _extent(id: str, /, severity: str, **fields: Any) -> Extent:
    lists = [fields.get(name, []) for name in _LISTS]
    _require_valid(id, severity, *lists)
    floors = {
        family: tuple(map(int, number.split(".")))
        for family, number in fields.get("floors", {}).items()
    }
    files, symbols, libraries = map(frozenset, lists)
    return Extent(severity, files, symbols, libraries, floors)


def _require_valid(id: str, severity: str, *lists: list[str]) -> None:
    for texts in ([id], *lists):
        if not isinstance(texts, list) or not all(isinstance(text, str) for text in texts):
            raise ValueError(f"the entry {id!r} must hold only strings")
    if severity not in GRADES:
        raise ValueError(f"{id} has the unknown severity {severity!r}")


def _as_json(entry: Entry) -> dict[str, object]:
    def recorded(extent: Extent) -> dict[str, object]:
        lists = {name: sorted(getattr(extent, name)) for name in _LISTS}
        floors = {family: release(number) for family, number in extent.floors.items()}
        fields = {"severity": extent.severity, **lists, "floors": floors}
        return {name: value for name, value in fields.items() if value}

    extents = sorted(entry.extents.items())
    return {
        "id": entry.id,
        "severity": entry.severity,
        "platforms": [platform for platform, _ in extents],
        "message": entry.message,
        "reason": entry.reason,
        "accepts": {platform: extent and recorded(extent) for platform, extent in extents},
    }


def write_baseline(path: Path, report: Report) -> dict[str, Entry]:
    """Reasons are kept, and so are the entries of platforms that this run did not look at."""
    here = platforms_of(report.analysed)
    old = read_if_any(path)
    entries = {
        id: entry._replace(extents=elsewhere)
        for id, entry in old.items()
        if (elsewhere := {p: extent for p, extent in entry.extents.items() if p not in here})
    }
    items: list[Finding | Unchecked] = [*report.findings, *report.unchecked]
    for item in items:
        if found := extents_of(item, here):
            other = entries.get(item.id)
            grades = [extent.severity for extent in found.values()]
            entries[item.id] = Entry(
                item.id,
                min([*grades, *([other.severity] if other else [])], key=GRADES.index),
                {**(other.extents if other else {}), **found},
                item.headline if isinstance(item, Finding) else item.message,
                old[item.id].reason if item.id in old else "",
            )
    listed = [_as_json(entries[id]) for id in sorted(entries)]
    text = json.dumps({"baseline_version": VERSION, "entries": listed}, indent=2)
    try:
        write_output(path, f"{text}\n".encode())
    except OSError as error:
        raise Error(f"{path} could not be written: {error.strerror}") from None
    return entries
