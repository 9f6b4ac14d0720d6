import os
import re
import sysconfig

import pytest

from tests.integrations.installs import ROOT, split_wheels


@pytest.fixture(autouse=True)
def _on_the_path(monkeypatch):
    """Other programs start symscope by name."""
    monkeypatch.setenv("PATH", sysconfig.get_path("scripts") + os.pathsep + os.environ["PATH"])


@pytest.fixture(scope="session")
def wheels(tmp_path_factory):
    return split_wheels(tmp_path_factory.mktemp("split"))


@pytest.fixture
def recipe():
    """The one code block of the manual's page that has these words."""
    page = (ROOT / "docs/integrations.md").read_text(encoding="utf-8")

    def find(words):
        (block,) = [b for b in re.findall(r"```\w+\n(.*?)```", page, re.DOTALL) if words in b]
        return block

    return find
