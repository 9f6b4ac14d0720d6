import os
import shutil
from pathlib import Path

import pytest

from tests.inputs.places import faulty
from tests.support.builders import Linux
from tests.support.wheels import pack


@pytest.fixture(autouse=True)
def _no_pip_settings(monkeypatch):
    for name in list(os.environ):
        if name.startswith("PIP_") or name.upper().endswith("_PROXY"):
            monkeypatch.delenv(name)
    monkeypatch.setenv("PIP_CONFIG_FILE", os.devnull)


@pytest.fixture(scope="session")
def built(tmp_path_factory):
    linux = Linux(tmp_path_factory.mktemp("built"))
    core = linux.library("lost/lib/libcore.so")
    # Its advice names the wheel's path.
    lost = linux.wheel("lost", core, linux.extension("lost.ext", needs=[core]))
    faulty(linux, "bad")
    linux.wheel("good", linux.extension("good.ext"))
    pack(lost.parent, "pure", {"pure.py": ""})
    return lost.parent


@pytest.fixture
def house(built):
    """bad, good, lost and pure, by a relative path."""
    return shutil.copytree(built, Path("wheel house"))
