import sys
import tempfile
from pathlib import Path

import pytest

from tests.fuzz.cases import bundle
from tests.fuzz.targets import TARGETS
from tests.support.tools import unavailable


@pytest.fixture
def bounded():
    """Calls a function within the limits on time and memory."""
    if sys.platform != "linux":
        unavailable("the limits need Linux")
    from tests.fuzz.limits import memory_limit, time_limit

    def call(function, *arguments, **keywords):
        with memory_limit(), time_limit():
            return function(*arguments, **keywords)

    return call


@pytest.fixture
def survives(bounded, tmp_path):
    """Gives a case, or files by name, to a target."""

    def run(target, case):
        with tempfile.TemporaryDirectory(dir=tmp_path) as folder:
            case = bundle(case) if isinstance(case, dict) else case
            bounded(TARGETS[target], case, Path(folder))

    return run
