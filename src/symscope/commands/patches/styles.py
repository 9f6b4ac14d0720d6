"""The two forms of `Upstream-Status`."""

import re
from collections.abc import Mapping
from dataclasses import dataclass


@dataclass(frozen=True)
class Style:
    name: str
    title: str
    statuses: Mapping[str, str]  # each status, and what its bracket must hold, if anything
    valid: re.Pattern[str]  # a whole line
    nearest: Mapping[str, str]  # what to write for a status that it lacks
    default: str  # for a patch that upstream has not seen
    first_only: bool  # else any valid line will do


_MERGED = dict.fromkeys(("Accepted", "Merged", "Backported"), "Backport")

# As ci_scripts/check_patch.py in riseproject-dev/python-wheels, but a reason may not be blank.
RISE = Style(
    "rise",
    "RISE",
    {
        "Issue": "URL",
        "Submitted": "URL",
        "Backport": "URL",
        "Inappropriate": "reason",
        "To upstream": "",
    },
    re.compile(
        r"Upstream-Status: *(?:(?:Issue|Submitted|Backport) *\[https?://\S+\]"
        r"|Inappropriate *\[\s*\S.*\]|To upstream *(?:\[.*\])?)"
    ),
    {"Pending": "To upstream", "Denied": "Inappropriate", "Inactive-Upstream": "Inappropriate"}
    | _MERGED,
    default="To upstream",
    first_only=True,
)

# As OE-core's patch-status check, plus the reason that the contributor guide demands.
YOCTO = Style(
    "yocto",
    "Yocto",
    {
        "Pending": "",
        "Submitted": "",
        "Backport": "",
        "Denied": "",
        "Inactive-Upstream": "",
        "Inappropriate": "reason",
    },
    re.compile(
        r"Upstream-Status: (?:(?:Pending|Submitted|Backport|Denied|Inactive-Upstream)(?: .+)?"
        r"|Inappropriate +\[\s*[^\s\]].*\].*)"
    ),
    {"To upstream": "Pending", "Issue": "Pending"} | _MERGED,
    default="Pending",
    first_only=False,
)

STYLES = {style.name: style for style in (RISE, YOCTO)}
