"""Under each of pip's settings, symscope takes what pip takes."""

import hashlib
import os
import sys
from pathlib import Path

import pytest

from symscope.errors import DownloadError, InputError
from symscope.index.lock_file import read_lock
from symscope.index.requirements_file import read_requirements
from tests.index.installers import ours_from_file, pips
from tests.support.tools import run, tool

KEYRING = """
import keyring.backend, os

class Keyring(keyring.backend.KeyringBackend):
    priority = 1
    def get_password(self, service, username):
        return "secret" if (service, username) == (os.environ["SERVICE"], "me") else None
    def set_password(self, *_): ...
"""


@pytest.fixture
def agreed(server, linux, monkeypatch):
    monkeypatch.setenv("PIP_INDEX_URL", server.url)
    monkeypatch.setenv("PIP_RETRIES", "0")
    server.add("demo-1.0")

    def ask(text="demo"):
        Path("r.txt").write_text(text)
        version = ours_from_file("r.txt", linux)
        assert version == pips("-r", "r.txt")
        return version

    return ask


def test_an_index_that_answers_403_is_passed_over(agreed, start_server):
    extra = start_server()
    extra.faults["/simple/demo/"] = [403] * 9

    assert agreed(f"--extra-index-url {extra.url}\ndemo") == "1.0"


@pytest.mark.parametrize(
    ("text", "version"),
    [
        ("--no-require-hashes\ndemo", "1.0"),
        ("--all-releases other,Demo\ndemo", "2.0rc1"),
        ("--all-releases :all: --only-final demo\ndemo", "1.0"),
        ("--only-final :all:\ndemo>1", None),
    ],
)
def test_which_releases_count(agreed, server, text, version):
    server.add("demo-2.0rc1")

    assert agreed(text) == version


def test_netrc_applies_again_after_a_redirect(agreed, server, start_server, tmp_path):
    front = start_server()
    front.login, server.login = "front:key", "me:secret"
    front.redirects["/simple/demo/"] = f"http://localhost:{server.server_port}/simple/demo/"
    (tmp_path / "netrc").write_text("machine localhost login me password secret")

    assert agreed(f"-i http://front:key@{front.host}/simple\ndemo") == "1.0"
    assert front.authorization not in server.logins


def test_a_redirect_to_a_file_is_refused(server, index, tmp_path):
    (tmp_path / "page.html").write_text("<a>")
    server.redirects["/simple/demo/"] = f"file://localhost{tmp_path}/page.html"

    with pytest.raises(DownloadError, match="redirects to a file: URL"):
        index.wheels("demo")


def test_a_user_name_alone_is_a_token(agreed, server):
    server.login = "token:"

    assert agreed(f"-i http://token@{server.host}/simple\ndemo") == "1.0"


@pytest.mark.parametrize(
    ("provider", "service", "version"),
    [
        ("import", "{url}/", "1.0"),
        ("subprocess", "{host}", "1.0"),
        ("disabled", "{host}", None),
    ],
)
def test_a_password_in_the_keyring(
    agreed, server, monkeypatch, tmp_path, provider, service, version
):
    server.login = "me:secret"
    (tmp_path / "one_password.py").write_text(KEYRING)
    # pip passes over a `keyring` program in its own environment.
    (tmp_path / "keyring").symlink_to(tool("keyring"))
    monkeypatch.setenv("PATH", str(tmp_path), prepend=os.pathsep)
    monkeypatch.setenv("PYTHONPATH", str(tmp_path), prepend=os.pathsep)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setenv("PYTHON_KEYRING_BACKEND", "one_password.Keyring")
    monkeypatch.setenv("SERVICE", service.format(url=server.url, host=server.host))
    monkeypatch.setenv("PIP_KEYRING_PROVIDER", provider)
    monkeypatch.setenv("PIP_NO_INPUT", "1")
    monkeypatch.setattr("keyring.core._keyring_backend", None)
    monkeypatch.setattr("unearth.auth.KEYRING_DISABLED", False)

    assert agreed(f"-i http://me@{server.host}/simple\ndemo") == version


@pytest.mark.parametrize("variable", ["PIP_PROXY", "http_proxy"])
def test_a_proxy(agreed, server, start_server, monkeypatch, variable):
    """The proxy answers for `server`, which hears nothing."""
    proxy = start_server()
    origin = f"http://{server.host}"
    proxy.projects = {origin + path: files for path, files in server.projects.items()}
    proxy.files = {origin + path: file for path, file in server.files.items()}
    monkeypatch.delenv("NO_PROXY")
    monkeypatch.setenv(variable, f"http://{proxy.host}")

    assert agreed() == "1.0"
    assert not server.requests


def test_a_lock_that_pip_wrote(server, index, linux):
    server.add("app-1.0", requires=["demo"])
    server.add("demo-1.0")
    run(sys.executable, "-m", "pip", "lock", "--no-cache-dir", "-i", server.url, "app")

    paths = index.download(read_lock(Path("pylock.toml"), linux).wheels)

    assert [path.name.partition("-py")[0] for path in paths] == ["app-1.0", "demo-1.0"]


@pytest.mark.parametrize("line", ["./{}", "demo @ {folder}/{}"])
@pytest.mark.parametrize("name", ["demo-1.0-py3-none-any.whl", "demo-1.0.tar.gz", "libdemo.so"])
def test_a_local_files_hash_is_verified(line, name):
    Path(name).write_bytes(b"content")
    digest = hashlib.sha256(b"content").hexdigest()
    Path("r.txt").write_text(
        f"{line.format(name, folder=Path.cwd().as_uri())} --hash=sha256:{digest}"
    )
    read_requirements(Path("r.txt"))

    Path(name).write_bytes(b"changed")

    with pytest.raises(InputError, match=r"r\.txt, line 1: .* has the wrong hash"):
        read_requirements(Path("r.txt"))


def test_a_folder_has_no_hash():
    Path("r.txt").write_text(f". --hash=sha256:{'0' * 64}")

    with pytest.raises(InputError, match="cannot be verified"):
        read_requirements(Path("r.txt"))
