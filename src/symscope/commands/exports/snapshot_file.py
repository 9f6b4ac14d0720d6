"""Reading back the JSON of `exports`. Its records' annotations are the schema."""

import json
from collections.abc import Mapping
from dataclasses import MISSING, replace
from pathlib import Path
from types import NoneType, UnionType
from typing import Any, get_args, get_origin, get_type_hints

from symscope.commands.exports.results import Snapshot
from symscope.errors import InputError
from symscope.files.overwrites import reads
from symscope.findings.records import public_fields
from symscope.platforms.machine import parse_python, platforms_of_tag

# Raise it when an older symscope would misread the file. A new key needs no new version.
VERSION = 1

_WORDS = {str: "a string", int: "a whole number", list: "a list", dict: "an object"}


class NotJson(InputError):
    pass


def read_snapshot(path: Path) -> Snapshot:
    reads(path)
    try:
        stored = json.loads(path.read_bytes())
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None
    except (ValueError, RecursionError) as error:
        raise NotJson(f"{path}: not a snapshot, as it is not valid JSON ({error})") from None
    version = stored.get("snapshot_version") if isinstance(stored, dict) else None
    if type(version) is not int or version < 1:
        raise InputError(
            f"{path}: not a snapshot, as it has no snapshot_version number. "
            "`symscope exports TARGET --format json` writes one"
        )
    if version > VERSION:
        raise InputError(
            f"{path}: a version {version} snapshot, and this symscope reads up to version "
            f"{VERSION}. Upgrade symscope"
        )
    try:
        snapshot: Snapshot = _as(Snapshot, stored, "")
        _check_machines(snapshot)
    except ValueError as error:
        raise InputError(f"{path}: a damaged snapshot: {error}") from None
    return _with_damage_marked(snapshot)


def _with_damage_marked(snapshot: Snapshot) -> Snapshot:
    ids = snapshot.unreadable
    if ids is None:  # the first snapshots told damage only by the start of an id
        ids = tuple(one.id for one in snapshot.unchecked if one.id.startswith("unreadable-file:"))
    items = tuple(replace(item, is_damage=item.id in ids) for item in snapshot.unchecked)
    return replace(snapshot, unchecked=items, unreadable=ids)


def _as(form: Any, value: Any, where: str) -> Any:
    if form in (str, int):
        return _expect(form, value, where)
    origin, arguments = get_origin(form), get_args(form)
    if origin is UnionType:
        return None if value is None and NoneType in arguments else _as(arguments[0], value, where)
    if origin is tuple:
        items = enumerate(_expect(list, value, where))
        return tuple(_as(arguments[0], item, f"{where}[{at}]") for at, item in items)
    members = _expect(dict, value, where)
    if origin is Mapping:
        return {key: _as(arguments[1], item, f"{where}.{key}") for key, item in members.items()}
    hints = get_type_hints(form)
    # A key with a default came later than the first snapshots.
    stored = (f for f in public_fields(form) if f.name in members or f.default is MISSING)
    fields = {field.name: hints[field.name] for field in stored}
    if absent := [name for name in fields if name not in members]:
        raise ValueError(f"{where}.{absent[0]} is missing")
    return form(**{n: _as(field, members[n], f"{where}.{n}") for n, field in fields.items()})


def _expect(kind: type, value: Any, where: str) -> Any:
    if type(value) is not kind:
        raise ValueError(f"{where} is not {_WORDS[kind]}")
    return value


def _check_machines(snapshot: Snapshot) -> None:
    if not snapshot.inventories:
        raise ValueError(".inventories is empty")
    for inventory in snapshot.inventories:
        if not platforms_of_tag(inventory.platform):
            raise ValueError(f"{inventory.platform!r} is not a platform")
        if not parse_python(inventory.python):
            raise ValueError(f"{inventory.python!r} is not a Python version")
