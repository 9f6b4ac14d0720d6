"""Each target takes a case and an empty folder, and lets out only undocumented errors."""

import zipfile
from contextlib import suppress
from functools import cache
from pathlib import Path

from packaging.requirements import Requirement

import symscope
from symscope.binary import names
from symscope.binary.code.features import FEATURES
from symscope.binary.code.read import read_code
from symscope.binary.macho.stub import is_stub, read_stub
from symscope.binary.model import text
from symscope.binary.read import read_images
from symscope.binary.read_contents import read_contents
from symscope.binary.read_linkable import read_linkables, read_object
from symscope.binary.source import MalformedBinary
from symscope.commands.exports.snapshot_file import read_snapshot
from symscope.commands.port.sources.obstacles import obstacles
from symscope.commands.port.sources.project import read_project
from symscope.commands.port.sources.stops import Stops
from symscope.commands.port.sources.tree import SourceTree, open_source
from symscope.errors import DownloadError, InputError
from symscope.index import lock_file, pages
from symscope.index.requirements_file import read_requirements
from symscope.index.search_order import Location
from symscope.index.uv_settings import uv_settings
from symscope.inputs.install.layout import empty_layout
from symscope.inputs.install.wheel import Wheel
from symscope.platforms.machine import Machine, parse_platform, parse_python
from symscope.startup import Startup
from tests.fuzz.cases import unbundle, write

PLATFORMS = ("manylinux_2_28_x86_64", "macosx_12_0_arm64", "win_amd64")


@cache
def _machine(platform):
    return Machine(parse_platform(platform)[0], parse_python("3.11"))


def binary(case, folder):
    for read in (read_images, read_object, read_linkables, lambda c: read_contents(c).strings()):
        with suppress(MalformedBinary):
            read(case)
    for arch, features in FEATURES.items():
        with suppress(MalformedBinary):
            read_code(case, arch, tuple(features))


def macho(case, folder):
    binary(case, folder)
    if is_stub(case[:64]):
        with suppress(MalformedBinary):
            read_stub(case.decode("utf-8-sig", "replace"), "arm64")


def archives(case, folder):
    if case.startswith(b"!<"):
        return binary(case, folder)
    for name in case.split(b"\n")[:4]:
        names.scopes(name)
        names.readable.__wrapped__(text(name))
        names.library_stem(text(name))
    return None


def wheels(case, folder):
    """A whole zip, or its members. A case with no binary goes to the evaluator alone."""
    files = {} if case.startswith(b"PK") else unbundle(case)
    platform = PLATFORMS[len(case) % 3]
    tag = files.pop("tag", b"").decode("latin-1")
    path = folder / f"pkg-1.0-cp311-cp311-{tag if tag in PLATFORMS else platform}.whl"
    if files:
        with zipfile.ZipFile(path, "w") as archive:
            metadata = {"pkg-1.0.dist-info/METADATA": b"Name: pkg\nVersion: 1.0\n"}
            for name, content in (metadata | files).items():
                archive.writestr(name, content)
    else:
        path.write_bytes(case)
    with suppress(InputError):
        if tag or not files:
            symscope.check(path, no_index=True, cache=False)
            return
        layout, wheel = empty_layout(_machine(platform)), Wheel.at(path)
        wheel.install(layout)
        startup = Startup(layout, [p for p in layout.owners if "/_ext" in p])
        startup.steps("pkg")
        startup.site_steps()
        startup.loading_modules(wheel.distribution)
        startup.importers("pkg._ext")


def links(case, folder):
    from tests.fuzz.seeds import linker_inputs

    files = unbundle(case)
    write(folder, {name: text for name, text in files.items() if name != "command"})
    for name, content in linker_inputs().items():
        if not (folder / name).exists():
            (folder / name).write_bytes(content)
    with suppress(InputError):
        if "command" in files:
            symscope.link(command=[files["command"].decode("utf-8", "surrogateescape")], cwd=folder)
        else:
            symscope.link(folder)


class _Page:
    """Stands for a connection, and answers with one page."""

    def __init__(self, content, kind):
        self.content, self.headers = content, {"Content-Type": kind}
        self.text, self.url = content.decode("utf-8", "replace"), "https://index.invalid/simple/a/"

    def require_secure(self, url):
        pass

    def get(self, *arguments):
        return self


def requirements(case, folder):
    files = unbundle(case)
    write(folder, files)
    for name, content in files.items():
        path = folder / name
        with suppress(InputError, DownloadError):
            if name == "requirements.txt":
                read_requirements(path)
            elif name == "pyproject.toml":
                uv_settings(folder)
            elif name == "snapshot.json":
                read_snapshot(path)
            elif name in ("page.html", "page.json"):
                kind = "text/html" if name == "page.html" else "application/vnd.pypi.simple.v1+json"
                pages.read_project(
                    _Page(content, kind), Location("https://index.invalid/simple"), "a"
                )
                pages.read_links(None, path.as_uri())
            elif name == "pylock.toml":
                lock_file.read_lock(path, _machine(PLATFORMS[0]))
        with suppress(InputError):
            if lock_file.is_lock(path):
                lock_file.read_locked_requirements(path)


def logs(case, folder):
    (folder / "log").write_bytes(case)
    with suppress(InputError):
        symscope.explain(folder / "log", good=folder / "log" if len(case) % 4 == 0 else None)


def patches(case, folder):
    files = unbundle(case)
    write(folder / "all", files)
    with suppress(InputError):
        style = ("rise", "yocto")[len(case) % 2]
        symscope.patches(folder / "all", source=folder / "all", style=style)


def sources(case, folder):
    with suppress(InputError):
        if case.startswith((b"PK", b"\x1f\x8b", b"demo/")):
            path = folder / ("demo.zip" if case.startswith(b"PK") else "demo.tar.gz")
            path.write_bytes(case)
            tree = open_source(path)
        else:
            files = unbundle(case)
            tree = SourceTree(Path("demo"), "demo", frozenset(files), files.get)
        machine = _machine("manylinux_2_39_riscv64")
        project = read_project(tree)
        obstacles(tree, project, [machine], [Requirement("torch")], Stops(tree, project))


TARGETS = {
    "elf": binary,
    "macho": macho,
    "pe": binary,
    "archives": archives,
    "wheels": wheels,
    "links": links,
    "requirements": requirements,
    "logs": logs,
    "patches": patches,
    "sources": sources,
}
