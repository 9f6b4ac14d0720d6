"""Findings as SARIF 2.1.0, in the form that GitHub's code scanning takes."""

import hashlib
import json
import re
from collections.abc import Sequence
from importlib.metadata import version
from typing import Any
from urllib.parse import quote

from symscope.findings.records import Finding, Unchecked
from symscope.findings.rule_info import RuleInfo
from symscope.report.anchors import anchor_of
from symscope.report.common import in_full

_LONGEST_DESCRIPTION = 1024


def render(
    findings: Sequence[Finding], unchecked: Sequence[Unchecked], known: Sequence[RuleInfo]
) -> str:
    rules = [rule for rule in known if any(f.rule == rule.name for f in findings)]
    notifications = [
        {"level": "note", "message": _message(f"unchecked: {item.message}\nfix: {item.fix}")}
        for item in unchecked
    ]
    run = {
        "tool": {
            "driver": {
                "name": "symscope",
                "version": version("symscope"),
                "rules": [*map(_rule, rules)],
            }
        },
        "invocations": [{"executionSuccessful": True, "toolExecutionNotifications": notifications}],
        "results": [*map(_result, findings)],
    }
    schema = "https://json.schemastore.org/sarif-2.1.0.json"
    return json.dumps({"$schema": schema, "version": "2.1.0", "runs": [run]}, indent=2) + "\n"


def _rule(rule: RuleInfo) -> dict[str, Any]:
    first = " ".join(rule.description.partition("\n\n")[0].split()) or rule.summary
    whole = f"{rule.summary}\n\n{rule.description}"
    return {
        "id": rule.name,
        "shortDescription": {"text": rule.summary},
        "fullDescription": {"text": first[:_LONGEST_DESCRIPTION]},
        "help": {"text": whole, "markdown": whole},
    }


def _result(finding: Finding) -> dict[str, Any]:
    path, line = anchor_of(finding)
    region = {"startLine": line, "startColumn": 1, "endLine": line, "endColumn": 1}
    identity = hashlib.sha256(finding.id.encode("utf-8", "backslashreplace")).hexdigest()[:16]
    return {
        "ruleId": finding.rule,
        "level": finding.severity,
        "message": _message(in_full(finding)),
        "locations": [
            {
                "physicalLocation": {
                    "artifactLocation": {"uri": quote(path, errors="replace")},
                    "region": region,
                }
            }
        ],
        "partialFingerprints": {"primaryLocationLineHash": f"{identity}:1"},
        "properties": {"id": finding.id, "files": finding.files},
    }


def _message(text: str) -> dict[str, str]:
    """In SARIF's plain text, brackets make a link and braces a placeholder."""
    return {"text": re.sub(r"[{}]", r"\g<0>\g<0>", re.sub(r"[][\\]", r"\\\g<0>", text))}
