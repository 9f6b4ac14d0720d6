"""The JSON Schema of every command's JSON, made from the records themselves."""

import json
from collections.abc import Mapping
from dataclasses import is_dataclass
from types import NoneType, UnionType
from typing import Any, Literal, Union, get_args, get_origin, get_type_hints

from symscope.cache.limit import CacheUsage
from symscope.commands.bisect.results import Bisection
from symscope.commands.check.each.results import WheelReport
from symscope.commands.diff.results import Diff
from symscope.commands.explain.results import Diagnosis
from symscope.commands.exports.results import Snapshot
from symscope.commands.fix.results import FixReport
from symscope.commands.licenses.results import LicenseReport
from symscope.commands.patches.results import PatchReport
from symscope.commands.port.results import PortReport
from symscope.commands.rename.results import Renaming
from symscope.commands.run.results import RunReport
from symscope.commands.solve.results import Solution, WorkingRange
from symscope.commands.tree.results import Tree
from symscope.commands.why.results import Explanation
from symscope.findings.records import Analysed, Finding, Report, public_fields
from symscope.findings.rule_info import RuleList
from symscope.linker.results import LinkReport
from symscope.report.as_json import SCHEMA

RESULTS: dict[str, type] = {
    "check": Report,
    "check-each": WheelReport,
    "solve": Solution,
    "solve-range": WorkingRange,
    "why": Explanation,
    "tree": Tree,
    "run": RunReport,
    "exports": Snapshot,
    "diff": Diff,
    "bisect": Bisection,
    "link": LinkReport,
    "fix": FixReport,
    "rename": Renaming,
    "licenses": LicenseReport,
    "explain": Diagnosis,
    "port": PortReport,
    "patches": PatchReport,
    "rules": RuleList,
    "cache": CacheUsage,
}
# These came after the schema's first release, so a stored file may lack them.
_ADDED_KEYS = {
    Finding: ("headline", "evidence", "locations", "imports", "remedies", "libraries"),
    Analysed: ("environment", "stand_ins"),
}
_PLAIN = {str: "string", int: "integer", bool: "boolean", NoneType: "null"}


def render(command: str | None) -> str:
    """Objects stay open, since a later release may add keys."""
    definitions: dict[str, Any] = {}
    names = [command] if command else list(RESULTS)
    for name in names:
        own = _of_record(RESULTS[name], definitions)
        own["properties"] = {"schema": {"const": SCHEMA}, **own["properties"]}
        definitions[name] = own | {"required": ["schema", *own["required"]]}
    document = {
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        "title": f"symscope's JSON, schema {SCHEMA}",
        "anyOf": [{"$ref": f"#/$defs/{name}"} for name in names],
    }
    # A definition a line keeps the file short, and its changes easy to see.
    lines = ",\n".join(f'    "{n}": {json.dumps(definitions[n])}' for n in sorted(definitions))
    head = ",\n".join(f'  "{key}": {json.dumps(value)}' for key, value in document.items())
    return f'{{\n{head},\n  "$defs": {{\n{lines}\n  }}\n}}\n'


def _of_record(record: Any, definitions: dict[str, Any]) -> dict[str, Any]:
    hints = get_type_hints(record)
    named = {field.name.rstrip("_"): field for field in public_fields(record)}
    properties = {key: _of(hints[field.name], definitions) for key, field in named.items()}
    added = [key for kind, keys in _ADDED_KEYS.items() if issubclass(record, kind) for key in keys]
    required = [key for key in named if key not in added]
    return {"type": "object", "properties": properties, "required": required}


def _of(hint: Any, definitions: dict[str, Any]) -> dict[str, Any]:
    origin, arguments = get_origin(hint), get_args(hint)
    if origin is Literal:
        return {"enum": list(arguments)}
    if origin in (Union, UnionType):
        return {"anyOf": [_of(one, definitions) for one in arguments]}
    if origin is tuple:
        return {"type": "array", "items": _of(arguments[0], definitions)}
    if origin is Mapping:
        return {"type": "object", "additionalProperties": _of(arguments[1], definitions)}
    if is_dataclass(hint) and isinstance(hint, type):
        definitions[hint.__name__] = _of_record(hint, definitions)
        return {"$ref": f"#/$defs/{hint.__name__}"}
    return {"type": _PLAIN[hint]}
