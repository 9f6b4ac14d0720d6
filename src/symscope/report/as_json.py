"""Any result as one JSON object. The same result gives the same bytes."""

import json
from collections.abc import Mapping
from dataclasses import fields, is_dataclass
from typing import Any

SCHEMA = 1


def render(result: Any) -> str:
    keys = _as_object(result)
    return json.dumps({"schema": SCHEMA, **keys}, indent=2, default=_as_object) + "\n"


def _as_object(record: Any) -> dict[str, Any]:
    if isinstance(record, Mapping):
        return dict(record)
    if not is_dataclass(record):
        raise TypeError(f"{type(record).__name__} is not a result")
    # `from_` only has its underscore because `from` is a keyword.
    return {field.name.rstrip("_"): getattr(record, field.name) for field in fields(record)}
