import hashlib
from functools import cache
from pathlib import Path
from urllib.parse import quote

import pytest

from tests.index.conftest import build_wheel, isolated, server
from tests.support.builders import PYTHON, HostLinux
from tests.support.wheels import pack

__all__ = ["build_wheel", "isolated", "server"]


class Releases:
    """Publishes `core`, whose library defines some functions, and packages that call them."""

    def __init__(self, compiled, folder, server):
        self._library, self._module = compiled
        self._folder = folder
        self._server = server
        self.wheels = {}

    def core(self, version, *functions, name="core", **options):
        library = self._library(name, functions)
        return self.publish(name, version, {library.member: library.content}, **options)

    def user(self, version, *calls, name="user", of="core", requires=None, **options):
        module = self._module(name, of, calls)
        files = {module.member: module.content, f"{name}/__init__.py": "from . import ext"}
        requires = [of] if requires is None else requires
        return self.publish(name, version, files, requires=requires, **options)

    def publish(self, name, version, files=None, requires=(), padding=b"", is_pure=False):
        files = {f"{name}/__init__.py": "", **(files or {})}
        files = ({f"{name}/weights.bin": padding} if padding else {}) | files
        native = f"cp{PYTHON}-cp{PYTHON}-manylinux_2_17_{HostLinux(self._folder).arch}"
        path = pack(
            self._folder, name, files, "py3-none-any" if is_pure else native, version, requires
        )
        content = path.read_bytes()
        self._server.files[f"/files/{path.name}"] = ("application/zip", content)
        self._server.projects.setdefault(f"/simple/{name}/", []).append(
            {
                "filename": path.name,
                "url": f"../../files/{quote(path.name)}",
                "hashes": {"sha256": hashlib.sha256(content).hexdigest()},
                "size": len(content),
            }
        )
        self.wheels[f"{name}=={version}"] = path
        return path


@pytest.fixture(scope="session")
def compiled(tmp_path_factory):
    linux = HostLinux(tmp_path_factory.mktemp("solve"))

    @cache
    def library(name, functions):
        source = "".join(f"int {function}(void) {{ return 1; }}" for function in functions)
        return linux.library(f"{name}/lib{name}.so", source)

    @cache
    def module(name, of, calls):
        source = "".join(f"CALLS({function})" for function in calls)
        return linux.extension(
            f"{name}.ext", source, needs=[library(of, calls)], rpath=f"$ORIGIN/../{of}"
        )

    return library, module


@pytest.fixture
def releases(compiled, server, tmp_path, monkeypatch):
    monkeypatch.setenv("PIP_INDEX_URL", server.url)
    return Releases(compiled, Path(tmp_path, "published"), server)
