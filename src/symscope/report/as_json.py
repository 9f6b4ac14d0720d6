"""Any result as one JSON object. The same result gives the same bytes."""

import json
from typing import Any

from symscope.findings.records import json_object

SCHEMA = 1


def render(result: Any) -> str:
    keys = json_object(result)
    return json.dumps({"schema": SCHEMA, **keys}, indent=2, default=json_object) + "\n"
