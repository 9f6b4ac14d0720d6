"""A loopback package index, tiny wheels, and isolation from this host's pip settings."""

import base64
import hashlib
import json
import os
import threading
import zipfile
from contextlib import ExitStack, contextmanager
from html import escape
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import quote, unquote

import pytest

from symscope.index import connection, wheel_cache
from symscope.index.client import Index
from symscope.index.progress import Progress
from symscope.index.settings import IndexOptions
from symscope.platforms.machine import Machine, Platform, Python, System


@pytest.fixture(autouse=True)
def isolated(monkeypatch, tmp_path):
    for name in list(os.environ):
        if name.startswith(("PIP_", "UV_")) or name.upper().endswith(("_PROXY", "_CA_BUNDLE")):
            monkeypatch.delenv(name)
    # Loading the system's certificates is slow, and these servers have none.
    (tmp_path / "certificates").mkdir()
    monkeypatch.setenv("PIP_CERT", str(tmp_path / "certificates"))
    monkeypatch.setenv("PIP_CONFIG_FILE", os.devnull)
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path / "user"))
    monkeypatch.setenv("APPDATA", str(tmp_path / "user"))
    monkeypatch.setenv("UV_NO_SYSTEM_CONFIG", "1")
    monkeypatch.setenv("NO_PROXY", "*")
    monkeypatch.setenv("NETRC", str(tmp_path / "netrc"))
    monkeypatch.setenv("SYMSCOPE_CACHE_DIR", str(tmp_path / "cache"))
    monkeypatch.setattr("unearth.auth.KEYRING_DISABLED", True)
    monkeypatch.setattr(connection, "_FIRST_PAUSE", 0)
    monkeypatch.setattr(wheel_cache, "_temporary_roots", [])


@pytest.fixture
def linux():
    return Machine(Platform(System.GLIBC, "x86_64", (2, 28)), Python((3, 11)))


@pytest.fixture
def windows():
    return Machine(Platform(System.WINDOWS, "x86_64"), Python((3, 12)))


@pytest.fixture
def build_wheel(tmp_path):
    """Builds `demo-1.0` as a pure wheel in tmp_path/wheels, or with the tag given."""

    def build(release, tag="py3-none-any", requires=(), python=None, padding=0):
        name, version = release.split("-")[:2]
        lines = ["Metadata-Version: 2.1", f"Name: {name}", f"Version: {version}"]
        lines += [f"Requires-Dist: {requirement}" for requirement in requires]
        lines += [f"Requires-Python: {python}"] if python else []
        path = tmp_path / "wheels" / f"{release}-{tag}.whl"
        path.parent.mkdir(exist_ok=True)
        with zipfile.ZipFile(path, "w") as archive:
            archive.writestr(f"{name}-{version}.dist-info/METADATA", "\n".join(lines))
            archive.writestr(
                f"{name}-{version}.dist-info/WHEEL",
                f"Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: {tag}\n",
            )
            archive.writestr(f"{name}-{version}.dist-info/RECORD", "")
            archive.writestr(f"{name}/data", bytes(padding))
        return path

    return build


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        server, path = self.server, unquote(self.path)
        server.requests.append((self.command, path, self.headers["Range"]))
        server.logins.append(self.headers["Authorization"])
        fault = server.faults[path].pop(0) if server.faults.get(path) else None
        kind, body = server.content(path)
        status, headers = 200, {"Content-Type": kind, **server.headers}
        if fault == "stall":
            server.stopping.wait(5)
            return
        if server.login and self.headers["Authorization"] != server.authorization:
            status, body = 401, b""
        elif path in server.redirects:
            status, body, headers["Location"] = 302, b"", server.redirects[path]
        elif isinstance(fault, int) or body is None:
            status, body = fault or 404, b""
        elif self.headers["Range"] and server.ranges:
            first, last = map(int, self.headers["Range"].removeprefix("bytes=").split("-"))
            headers["Content-Range"] = f"bytes {first}-{last}/{len(body)}"
            status, body = 206, body[first : last + 1]
        self.send_response(status)
        for name, value in {**headers, "Content-Length": len(body)}.items():
            self.send_header(name, value)
        self.end_headers()
        if self.command == "GET":
            self.wfile.write(body[: len(body) // 2] if fault == "cut" else body)

    do_HEAD = do_GET

    def log_message(self, *_):
        pass


class Server(ThreadingHTTPServer):
    """`faults` maps a path to what its next requests meet: a status, "cut" or "stall"."""

    def __init__(self, build_wheel):
        super().__init__(("127.0.0.1", 0), Handler)
        self.build_wheel = build_wheel
        self.host = f"127.0.0.1:{self.server_port}"
        self.url = f"http://{self.host}/simple"
        self.projects, self.files, self.faults, self.requests = {}, {}, {}, []
        self.html, self.ranges, self.login = False, True, None
        self.headers, self.redirects, self.logins = {}, {}, []
        self.stopping = threading.Event()

    @property
    def authorization(self):
        return f"Basic {base64.b64encode(self.login.encode()).decode()}"

    def add(self, release, *args, yanked=False, metadata=None, **details):
        path = self.build_wheel(release, *args, **details)
        content = path.read_bytes()
        self.files[f"/files/{path.name}"] = ("application/zip", content)
        if metadata:
            self.files[f"/files/{path.name}.metadata"] = ("text/plain", metadata)
        entry = {
            "filename": path.name,
            "url": f"../../files/{quote(path.name)}",
            "hashes": {"sha256": hashlib.sha256(content).hexdigest()},
            "size": len(content),
            "requires-python": details.get("python"),
            "yanked": yanked,
            "core-metadata": metadata and {"sha256": hashlib.sha256(metadata).hexdigest()},
        }
        project = release.split("-")[0].replace("_", "-").lower()
        self.projects.setdefault(f"/simple/{project}/", []).append(entry)
        return entry

    def content(self, path):
        if path not in self.projects:
            return self.files.get(path, ("text/plain", None))
        if not self.html:
            page = json.dumps({"files": self.projects[path]})
            return "application/vnd.pypi.simple.v1+json", page.encode()
        anchors = [
            f'<a href="{file["url"]}#sha256={file["hashes"]["sha256"]}" '
            f'data-requires-python="{escape(file["requires-python"] or "")}" '
            f"{'data-yanked' if file['yanked'] else ''}>{file['filename']}</a>"
            for file in self.projects[path]
        ]
        return "text/html", "\n".join(anchors).encode()

    def downloads(self):
        """The wheels that were asked for whole."""
        return [
            path.removeprefix("/files/")
            for method, path, span in self.requests
            if method == "GET" and path.endswith(".whl") and not span
        ]

    def handle_error(self, *_):
        """Clients hang up on answers that they don't want."""


@contextmanager
def serving(build_wheel):
    with Server(build_wheel) as server:
        threading.Thread(target=server.serve_forever, args=[0.005], daemon=True).start()
        yield server
        server.stopping.set()
        server.shutdown()


@pytest.fixture
def server(build_wheel):
    with serving(build_wheel) as server:
        yield server


@pytest.fixture
def start_server(build_wheel):
    with ExitStack() as stack:
        yield lambda: stack.enter_context(serving(build_wheel))


class Recorder(Progress):
    def __init__(self):
        self.events = []

    def plan(self, files, total_bytes):
        self.events.append(("plan", files, total_bytes))

    def start(self, filename, size):
        self.events.append(("start", filename, size))

    def advance(self, filename, bytes_done):
        self.events.append(("advance", filename, bytes_done))

    def finish(self, filename):
        self.events.append(("finish", filename))


@pytest.fixture
def progress():
    return Recorder()


@pytest.fixture
def open_index(server, progress):
    with ExitStack() as stack:
        yield lambda **options: stack.enter_context(
            Index(IndexOptions(**{"index_url": server.url, **options}), progress)
        )


@pytest.fixture
def index(open_index):
    return open_index()
