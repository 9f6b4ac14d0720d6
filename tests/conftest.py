import os
import shutil
import signal
import subprocess

import pytest

from tests.support import builders
from tests.support.tools import tool


def pytest_configure():
    # A shell's background job ignores Ctrl-C, and so would the children that tests interrupt.
    signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(autouse=True)
def _isolated(tmp_path_factory, monkeypatch):
    """Keep the developer's own environment and cached facts out of every test."""
    for name in ("VIRTUAL_ENV", "CONDA_PREFIX", "LD_LIBRARY_PATH", "DYLD_LIBRARY_PATH"):
        monkeypatch.delenv(name, raising=False)
    home = tmp_path_factory.mktemp("home")
    monkeypatch.setenv("SYMSCOPE_CACHE_DIR", str(home / "cache"))
    monkeypatch.chdir(home)


@pytest.fixture(autouse=True)
def _skipped_without_named_pipes(monkeypatch):
    if not hasattr(os, "mkfifo"):
        monkeypatch.setattr(os, "mkfifo", lambda _: pytest.skip("no named pipes"), raising=False)


@pytest.fixture
def linux(tmp_path):
    return builders.Linux(tmp_path)


@pytest.fixture
def host_linux(tmp_path):
    return builders.HostLinux(tmp_path)


@pytest.fixture
def musl(tmp_path):
    return builders.Linux(tmp_path, libc="musllinux_1_2")


@pytest.fixture(params=["opcodes", "chained"])
def macos(tmp_path, request):
    return builders.MacOS(tmp_path, chained=request.param == "chained")


@pytest.fixture
def windows(tmp_path):
    return builders.Windows(tmp_path)


@pytest.fixture(scope="session")
def wine(tmp_path_factory):
    """Runs a program under a prefix and a server of its own."""
    prefix = tmp_path_factory.mktemp("wine")
    variables = os.environ | {
        "WINEPREFIX": str(prefix),
        "WINEDEBUG": "-all",
        "WINEDLLOVERRIDES": "mscoree,mshtml=d",
    }

    def start(*command, stdout=subprocess.DEVNULL):
        # What Wine starts lives on, and would hold a pipe open.
        nowhere = dict.fromkeys(("stdin", "stderr"), subprocess.DEVNULL)
        return subprocess.run(command, env=variables, timeout=300, stdout=stdout, **nowhere)

    def execute(program):
        log = program.with_suffix(".txt")
        with log.open("wb") as stream:
            status = start(tool("wine"), program, stdout=stream).returncode
        return status, log.read_text()

    start(tool("wineserver"), "--persistent=60")
    yield execute
    start(tool("wineserver"), "--kill")
    start(tool("wineserver"), "--wait")
    shutil.rmtree(prefix)
