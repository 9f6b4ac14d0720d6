import subprocess
import sys

import pytest

from symscope.cache.location import cache_dir
from symscope.errors import InputError
from symscope.index import settings
from symscope.index.settings import IndexOptions, effective_settings


@pytest.fixture
def configure(tmp_path, monkeypatch):
    """Writes pip's global, user or site file."""
    folders = [tmp_path / "global"], [tmp_path / "user"]
    monkeypatch.setattr(settings, "_config_folders", lambda: folders)
    monkeypatch.setenv("VIRTUAL_ENV", str(tmp_path / "site"))
    monkeypatch.delenv("PIP_CONFIG_FILE")

    def write(level, text):
        path = tmp_path / level / ("pip.ini" if sys.platform == "win32" else "pip.conf")
        path.parent.mkdir()
        path.write_text(text)
        return path

    return write


def test_the_default_is_pypi():
    assert effective_settings(IndexOptions()).indexes == ("https://pypi.org/simple",)


def test_nearer_files_sections_and_variables_win(configure, monkeypatch):
    configure("global", "[install]\nretries = 1\n[global]\ntimeout = 1\nproxy = far\npre = yes")
    configure("user", "[global]\nretries = 2\ndefault_timeout = 2\nproxy = far")
    configure("site", "[global]\ntimeout = 3\n[list]\ntimeout = 4")
    monkeypatch.setenv("PIP_PROXY", "near")

    found = effective_settings(IndexOptions())

    assert (found.retries, found.timeout, found.proxy) == (1, 3, "near")
    assert found.prereleases == {":all:": True}


def test_a_chosen_file_replaces_the_users(configure, monkeypatch):
    configure("user", "[global]\nretries = 2")
    monkeypatch.setenv("PIP_CONFIG_FILE", str(configure("other", "[download]\ntimeout = 7")))

    found = effective_settings(IndexOptions())

    assert (found.retries, found.timeout) == (5, 7)


def test_options_replace_the_index_and_add_to_the_extras(configure):
    configure("user", "[global]\nindex-url = https://a\nextra-index-url =\n https://b\n https://c/")

    found = effective_settings(IndexOptions("https://d", ("https://c", "https://e")))

    assert found.indexes == ("https://d", "https://b", "https://c", "https://e")


def test_no_index_keeps_only_the_links_that_exist(configure, monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    configure("user", "[global]\nno-index = true\nfind-links = user gone")

    found = effective_settings(IndexOptions("https://a"))

    assert (found.indexes, found.find_links) == ((), ((tmp_path / "user").as_uri(),))


def test_a_bad_value_is_named(monkeypatch):
    monkeypatch.setenv("PIP_RETRIES", "many")

    with pytest.raises(InputError, match="retries has the invalid value 'many'"):
        effective_settings(IndexOptions())


def test_a_bad_file_is_named_but_not_quoted(configure):
    path = configure("user", "index-url = https://me:secret@a")

    with pytest.raises(InputError) as error:
        effective_settings(IndexOptions())
    assert str(path) in str(error.value)
    assert "secret" not in str(error.value)


def test_the_cache_can_be_moved(tmp_path):
    assert cache_dir() == tmp_path / "cache"


def test_modules_needed_at_start_up_stay_light():
    code = (
        "import sys; from symscope.index import progress, requirements_file, settings;"
        "sys.exit(len({'unearth', 'httpx2', 'resolvelib'} & sys.modules.keys()))"
    )

    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
