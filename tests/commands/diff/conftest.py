import pytest

from tests.support import builders


@pytest.fixture(params=["Linux", "MacOS", "Windows"])
def system(request, tmp_path):
    return getattr(builders, request.param)(tmp_path)


@pytest.fixture
def macos(tmp_path):
    """The two forms of fixups hold the same exports, so one is enough here."""
    return builders.MacOS(tmp_path)
