"""Rewrite the list of the libraries and symbols that only later manylinux tags promise, or none.

    python scripts/list_manylinux_exceptions.py

The source is the policy of the installed auditwheel, github.com/pypa/auditwheel.
"""

import json
from importlib.metadata import distribution
from pathlib import Path

LIST = Path(__file__).parent.parent / "src/symscope/platforms/data/symbols/manylinux_exceptions.txt"


def exceptions() -> str:
    """Each name, followed by the first release from which on every policy allows it, if any."""
    path = distribution("auditwheel").locate_file("auditwheel/policy/manylinux-policy.json")
    policies = {
        tuple(map(int, policy["name"].split("_")[1:])): policy
        for policy in json.loads(Path(str(path)).read_bytes())
        if policy["name"] != "linux"
    }
    releases = sorted(policies)
    libraries = set(policies[releases[-1]]["lib_whitelist"])
    lines = {}
    for release, later in zip(releases, [*releases[1:], None], strict=True):
        policy = policies[release]
        for name in (libraries - set(policy["lib_whitelist"])).union(*policy["blacklist"].values()):
            lines[name] = f"{name} {later[0]}.{later[1]}\n" if later else f"{name}\n"
    return "".join(sorted(lines.values()))


if __name__ == "__main__":
    LIST.write_text(exceptions())
