"""What `check` found in an install, kept for as long as nothing that it looked at changes."""

import hashlib
import json
import os
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import asdict, fields
from pathlib import Path
from typing import Any, NamedTuple

from symscope.inputs import cached
from symscope.inputs.install import Install
from symscope.inputs.observations import still_hold
from symscope.results import Analysed, Finding, Unchecked, with_tuples

# On a file system with coarse times, a file this new could change again and keep its stamp.
_SETTLED_AFTER = 2.0


class Outcome(NamedTuple):
    findings: Sequence[Finding]
    unchecked: Sequence[Unchecked]
    analysed: Analysed


class Remembered:
    def __init__(self, install: Install, imports: Sequence[str], folder: Path) -> None:
        self._seen = install.layout.tree.seen
        self._started = time.time()
        self._entry = folder / _key(install, imports)

    def recall(self) -> Outcome | None:
        with suppress(ValueError, KeyError, TypeError, AttributeError):
            stored = json.loads(cached.load(self._entry) or b"")
            if still_hold(stored["stamps"]):
                return Outcome(
                    [Finding(**with_tuples(one)) for one in stored["findings"]],
                    [Unchecked(**with_tuples(one)) for one in stored["unchecked"]],
                    Analysed(**with_tuples(stored["analysed"])),
                )
        return None

    def keep(self, outcome: Outcome) -> None:
        # A file may be unreadable only for now, as when the disk is full.
        is_whole = all(finding.rule != "unreadable-file" for finding in outcome.findings)
        stamps, newest_change = self._seen.stamped()
        if is_whole and newest_change < self._started - _SETTLED_AFTER:
            stored = {
                "stamps": stamps,
                "findings": [*map(asdict, outcome.findings)],
                "unchecked": [*map(asdict, outcome.unchecked)],
                "analysed": asdict(outcome.analysed),
            }
            cached.store(self._entry, json.dumps(stored).encode())


def _fields(record: Any, but: Sequence[str]) -> list[object]:
    return [getattr(record, field.name) for field in fields(record) if field.name not in but]


def _key(install: Install, imports: Sequence[str]) -> str:
    """Of all that an analysis is given. What it goes on to read is covered by its observations."""
    layout = install.layout
    given = [
        _fields(layout, but=("tree", "owners", "distributions")),
        _fields(install, but=("layout", "reader", "_by_real_path")),
        [
            (owner.name, owner.version, sorted(map(str, owner.tags)), owner.wheel, owner.companion)
            for owner in layout.distributions.values()
        ],
        layout.tree.identity(),
        (tuple(imports), os.getcwd()),
    ]
    digest = hashlib.sha256(cached.code_digest("") + ascii(given).encode())
    digest.update(b"".join(owner.metadata for owner in layout.distributions.values()))
    digest.update(ascii([*layout.owners, *(o.name for o in layout.owners.values())]).encode())
    return digest.hexdigest()[:40]
