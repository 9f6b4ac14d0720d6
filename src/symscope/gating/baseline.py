"""The file of findings that a project has accepted. docs/gating.md gives its format."""

import json
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from symscope.atomic import write_output
from symscope.errors import Error, InputError
from symscope.platforms.machine import platforms_of_tag
from symscope.results import Analysed, Report
from symscope.rules.merging import SEVERITIES

VERSION = 1
UNCHECKED = "unchecked"


class Entry(NamedTuple):
    id: str
    severity: str
    platforms: tuple[str, ...]
    message: str  # for the reader of the file
    reason: str = ""

    def covers(self, severity: str) -> bool:
        """A warning that has become an error is news."""
        order = (*SEVERITIES, UNCHECKED)
        return order.index(severity) >= order.index(self.severity)


def platforms_of(analysed: Iterable[Analysed]) -> set[str]:
    """Without their releases, which change as a project moves on."""
    return {str(p.without_release()) for item in analysed for p in platforms_of_tag(item.platform)}


def read_baseline(path: Path) -> dict[str, Entry]:
    try:
        document = json.loads(path.read_bytes())
        version = document["baseline_version"]
        if version != VERSION:
            raise InputError(f"{path} is a baseline of version {version!r}: upgrade symscope")
        entries = [_entry(**fields) for fields in document["entries"]]
    except FileNotFoundError:
        raise InputError(f"{path}: no such baseline; make it with --write-baseline") from None
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path} is not a valid baseline: {error}") from None
    except (KeyError, TypeError):
        raise InputError(f"{path} is not a baseline that --write-baseline made") from None
    return {entry.id: entry for entry in entries}


def read_if_any(path: Path) -> dict[str, Entry]:
    return read_baseline(path) if path.is_file() and path.stat().st_size else {}


def _entry(
    id: str, severity: str, platforms: list[str], message: str = "", reason: str = ""
) -> Entry:
    if not all(isinstance(text, str) for text in (id, message, reason, *platforms)):
        raise ValueError(f"the entry {id!r} must hold only strings")
    if severity not in (*SEVERITIES, UNCHECKED):
        raise ValueError(f"{id} has the unknown severity {severity!r}")
    return Entry(id, severity, tuple(platforms), message, reason)


def write_baseline(path: Path, report: Report) -> dict[str, Entry]:
    """Reasons are kept, and so are the entries of platforms that this run did not look at."""
    here = platforms_of(report.analysed)
    old = read_if_any(path)
    entries = {
        id: entry._replace(platforms=tuple(sorted(elsewhere)))
        for id, entry in old.items()
        if (elsewhere := {*entry.platforms} - here)
    }
    found = [(f.id, f.severity, f.message) for f in report.findings if f.severity != "note"]
    for id, severity, message in (
        *found,
        *((u.id, UNCHECKED, u.message) for u in report.unchecked),
    ):
        other = entries.get(id)
        entries[id] = Entry(
            id,
            other.severity if other and other.covers(severity) else severity,
            tuple(sorted({*here, *(other.platforms if other else ())})),
            message.partition("\n")[0],
            old[id].reason if id in old else "",
        )
    listed = [entries[id]._asdict() for id in sorted(entries)]
    text = json.dumps({"baseline_version": VERSION, "entries": listed}, indent=2)
    try:
        write_output(path, f"{text}\n".encode())
    except OSError as error:
        raise Error(f"{path} could not be written: {error.strerror}") from None
    return entries
