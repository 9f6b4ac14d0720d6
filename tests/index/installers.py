"""Asking pip, uv and symscope the same question under the same settings."""

import json
import re
import sys
from pathlib import Path

from packaging.requirements import Requirement

from symscope.errors import DownloadError
from symscope.index.client import Index
from symscope.index.progress import Progress
from symscope.index.requirements_file import read_requirements
from symscope.index.settings import IndexOptions
from tests.support.tools import run, tool


def ours(requirement, machine, options=None):
    """The version that symscope chooses and can download, or None."""
    with Index(options or IndexOptions(), Progress()) as index:
        try:
            wheel = index.find(Requirement(requirement), machine)
            index.download([wheel])
        except DownloadError:
            return None
    return str(wheel.version)


def ours_from_file(path, machine):
    file = read_requirements(Path(path))
    return ours(str(file.requirements[0].requirement), machine, file.options)


def pips(*arguments):
    install = "install --dry-run --no-deps --no-cache-dir --disable-pip-version-check -q --report -"
    done = run(sys.executable, "-m", "pip", *install.split(), *arguments, check=False, input="")
    return None if done.returncode else json.loads(done.stdout)["install"][0]["metadata"]["version"]


def uv(*arguments, **options):
    return run(tool("uv"), *arguments, "--no-cache", "--python", sys.executable, **options)


def uvs(source, *arguments):
    done = uv("pip", "compile", source, "--no-header", *arguments, check=False)
    return None if done.returncode else re.search(r"==(\S+)", done.stdout)[1]
