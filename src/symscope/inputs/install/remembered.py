"""What `check` found in an install, kept for as long as nothing that it looked at changes."""

import os
import time
from collections.abc import Sequence
from dataclasses import fields
from pathlib import Path
from typing import Any

from symscope.cache import entries
from symscope.findings import edits, records
from symscope.findings.records import Report
from symscope.inputs.install.model import Install
from symscope.inputs.install.observations import still_hold

# On a file system with coarse times, a file this new could change again and keep its stamp.
_SETTLED_AFTER = 2.0


class Remembered:
    def __init__(self, install: Install, imports: Sequence[str], folder: Path) -> None:
        self._seen = install.layout.tree.seen
        self._started = time.time()
        self._entry = folder / _key(install, imports)

    def recall(self) -> Report | None:
        stamps, report = entries.load(self._entry, records, edits) or ({}, None)
        return report if still_hold(stamps) else None

    def keep(self, report: Report) -> None:
        # A file may be unreadable only for now, as when the disk is full.
        is_whole = all(finding.rule != "unreadable-file" for finding in report.findings)
        stamps, newest_change = self._seen.stamped()
        if is_whole and newest_change < self._started - _SETTLED_AFTER:
            entries.store(self._entry, (stamps, report))


def _fields(record: Any, but: Sequence[str]) -> list[object]:
    return [getattr(record, field.name) for field in fields(record) if field.name not in but]


def _key(install: Install, imports: Sequence[str]) -> str:
    """Of all that an analysis is given. What it goes on to read is covered by its observations."""
    layout = install.layout
    return entries.key(
        _fields(
            layout, but=("tree", "owners", "distributions", "deleted", "contested", "leftovers")
        ),
        [*layout.deleted, *sorted(layout.contested), *map(str, layout.leftovers)],
        _fields(install, but=("layout", "reader", "_by_real_path")),
        [
            (_fields(owner, but=("tags",)), sorted(map(str, owner.tags)))
            for owner in layout.distributions.values()
        ],
        "\0".join([*layout.owners, *(owner.name for owner in layout.owners.values())]),
        layout.tree.identity(),
        tuple(imports),
        os.getcwd(),
    )
