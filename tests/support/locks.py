"""Projects, and locks that the real uv writes for them from a folder of wheels."""

import json
import sys
from pathlib import Path

from tests.support.tools import run, tool

SERIES = "{}.{}".format(*sys.version_info[:2])


def write_project(folder, dependencies, more=""):
    Path(folder).mkdir(parents=True, exist_ok=True)
    Path(folder, "pyproject.toml").write_text(
        f'[project]\nname = "app"\nversion = "1"\nrequires-python = "=={SERIES}.*"\n'
        f"dependencies = {json.dumps(list(dependencies))}\n{more}"
    )
    return Path(folder)


def uv(*arguments, wheels, cwd):
    flags = ("--quiet", "--no-cache", "--no-index", "--find-links", Path(wheels).resolve())
    return run(tool("uv"), *arguments, *flags, "--python", sys.executable, cwd=cwd)


def write_uv_lock(folder, dependencies, wheels, more=""):
    uv("lock", wheels=wheels, cwd=write_project(folder, dependencies, more))
    return Path(folder, "uv.lock")
