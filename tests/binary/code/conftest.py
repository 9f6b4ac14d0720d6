import pytest

from tests.support import builders

_SYSTEMS = {
    "linux-x86_64": lambda folder: builders.Linux(folder),
    "linux-arm64": lambda folder: builders.Linux(folder, "aarch64"),
    "macos-x86_64": lambda folder: builders.MacOS(folder, "x86_64"),
    "macos-arm64": lambda folder: builders.MacOS(folder, chained=True),
    "windows-x86_64": lambda folder: builders.Windows(folder),
    "windows-arm64": lambda folder: builders.Windows(folder, "arm64"),
}


@pytest.fixture(params=_SYSTEMS)
def system(request, tmp_path):
    """Each format on each architecture."""
    return _SYSTEMS[request.param](tmp_path)
