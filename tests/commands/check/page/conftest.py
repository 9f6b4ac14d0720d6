import os

import pytest

from tests.commands.check.page.tab import Tab
from tests.support.tools import tool, unavailable

FLAGS = (
    "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking "
    "--disable-component-update --disable-sync --disable-dev-shm-usage --window-size=1180,900"
).split()


@pytest.fixture(scope="session")
def chromium(tmp_path_factory):
    try:
        from selenium import webdriver
    except ImportError:
        unavailable("selenium is missing")
    options = webdriver.ChromeOptions()
    options.binary_location = tool("chromium")
    is_root = hasattr(os, "geteuid") and os.geteuid() == 0
    profile = f"--user-data-dir={tmp_path_factory.mktemp('chromium')}"
    for flag in (*FLAGS, profile, *(["--no-sandbox"] if is_root else [])):
        options.add_argument(flag)
    options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
    # Given the driver's path, Selenium downloads and reports nothing.
    with webdriver.Chrome(options, webdriver.ChromeService(tool("chromedriver"))) as driver:
        yield driver


@pytest.fixture
def tab(chromium, tmp_path):
    """Any error in the console fails the test, a breach of the security policy too."""
    opened = Tab(chromium, tmp_path)
    yield opened
    assert opened.errors() == []
