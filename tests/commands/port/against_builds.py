"""Set `port`'s verdict on published sdists against really building and importing them.

    python -m tests.commands.port.against_builds

It needs what scripts/provoke_failures.py needs, and runs the packages' code as that does.
"""

import socket
import tempfile
from pathlib import Path

from packaging.requirements import Requirement

import symscope
from scripts.provoke_failures import provoke
from symscope.index.client import Index
from symscope.index.progress import Progress
from symscope.index.settings import IndexOptions
from symscope.platforms.machine import host_platform

# A release, a Python and a module that the build makes.
PAIRS = [
    ("yarl==1.8.2", "3.12", "yarl._quoting_c"),
    ("cchardet==2.1.7", "3.11", "cchardet"),
    ("httptools==0.5.0", "3.13", "httptools"),
    ("immutables==0.15", "3.14", "immutables._map"),
    ("demjson==2.2.4", "3.11", "demjson"),
    ("bitarray==1.2.2", "3.12", "bitarray"),
    ("yarl==1.8.2", "3.11", "yarl._quoting_c"),
    ("httptools==0.6.1", "3.12", "httptools"),
    ("markupsafe==2.0.1", "3.13", "markupsafe._speedups"),
    ("ciso8601==2.3.1", "3.13", "ciso8601"),
    ("lru-dict==1.3.0", "3.14", "lru"),
    ("zope.interface==5.4.0", "3.12", "zope.interface"),
]


def verdict(index, requirement, python):
    wanted = Requirement(requirement)
    source = next(s for s in index.listing(wanted.name).sources if s.version in wanted.specifier)
    with index.fetched(source) as path:
        report = symscope.port(path, platform=str(host_platform()), python=python)
    return python in report.pythons, bool(report.unchecked)


def main():
    agreeing = 0
    with (
        Index(IndexOptions(), Progress()) as index,
        tempfile.TemporaryDirectory() as work,
        socket.socket() as refusing,
    ):
        refusing.bind(("127.0.0.1", 0))
        proxy = f"http://127.0.0.1:{refusing.getsockname()[1]}"
        for requirement, python, module in PAIRS:
            install = f"uv pip install --no-binary {Requirement(requirement).name} {requirement}"
            recipe = {"python": python, "run": f"{install} && python -c 'import {module}'"}
            works = provoke(recipe, Path(work), proxy)[0] == 0
            is_possible, is_unsure = verdict(index, requirement, python)
            agreeing += works == is_possible
            print(f"{requirement} on {python}: {works=}, {is_possible=}, {is_unsure=}", flush=True)
    print(f"{agreeing} of {len(PAIRS)} agree")


if __name__ == "__main__":
    main()
