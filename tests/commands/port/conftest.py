"""An index that holds the situation of ExecuTorch's port to riscv64."""

import hashlib
import io
import json
import tarfile
from pathlib import Path

import pytest

import symscope
from tests.index.conftest import build_wheel, isolated, server

__all__ = ["build_wheel", "isolated", "server"]

RISCV = "manylinux_2_39_riscv64"
X86 = "manylinux_2_28_x86_64"
NEEDS = [
    "torch>=2.13.0a0",
    "torchao>=0.18.0",
    "pytorch-tokenizers",
    "coremltools==9.0; python_version < '3.14'",
    "pywin32; sys_platform == 'win32'",
]


def native(server, release, platform, minors=range(10, 15), **details):
    for minor in minors:
        server.add(release, f"cp3{minor}-cp3{minor}-{platform}", **details)


def pyproject(name, version, build=(), needs=(), more=""):
    return (
        f"[build-system]\nrequires = {json.dumps(list(build))}\n"
        f'[project]\nname = "{name}"\nversion = "{version}"\n'
        f"dependencies = {json.dumps(list(needs))}\n{more}"
    )


def add_source(server, release, build=(), needs=(), code="ext.c", files=None):
    name, version = release.split("-")
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w:gz") as archive:
        files = {"pyproject.toml": pyproject(name, version, build, needs), code: ""} | (files or {})
        for member, text in files.items():
            info = tarfile.TarInfo(f"{release}/{member}")
            info.size = len(text)
            archive.addfile(info, io.BytesIO(text.encode()))
    filename, content = f"{release}.tar.gz", packed.getvalue()
    server.files[f"/files/{filename}"] = ("application/gzip", content)
    server.projects.setdefault(f"/simple/{name.replace('_', '-')}/", []).append(
        {
            "filename": filename,
            "url": f"../../files/{filename}",
            "hashes": {"sha256": hashlib.sha256(content).hexdigest()},
            "requires-python": None,
            "yanked": False,
        }
    )


@pytest.fixture
def port(server):
    def run(*targets, **options):
        return symscope.port(targets, **{"platform": RISCV, "index_url": server.url, **options})

    return run


@pytest.fixture
def incident(server):
    """Returns the source folder."""
    native(server, "executorch-1.4.1", X86, requires=NEEDS, python=">=3.10,<3.15")
    native(server, "torch-2.14.0", X86)
    native(server, "torch-2.13.0+cpu", RISCV, (12, 13, 14), requires=["filelock"])
    native(server, "pytorch_tokenizers-1.4.1", X86)
    native(server, "pytorch_tokenizers-1.4.1", RISCV, (12, 13, 14))
    native(server, "coremltools-9.0", RISCV, range(10, 14))
    native(server, "torchvision-0.28.0", X86, requires=["torch", "pillow"])
    server.add("pillow-12.0", f"cp310-abi3-{RISCV}")
    server.add("torchao-0.18.0", f"cp310-abi3-{X86}")
    server.add("cmake-3.31.6", f"py3-none-{X86}")
    server.add("cmake-4.1.0", f"py3-none-{RISCV}")
    add_source(server, "cmake-3.31.6", build=["scikit-build-core"])
    for pure in ("torchao-0.18.0", "filelock-3.0", "scikit_build_core-1.0", "setuptools-80.0"):
        server.add(pure)
    more = 'requires-python = ">=3.10,<3.15"\n[dependency-groups]\ntest = ["torchvision"]\n'
    folder = Path("executorch")
    folder.mkdir()
    build = ["cmake>=3.24,<4.0.0", "setuptools"]
    (folder / "pyproject.toml").write_text(pyproject("executorch", "1.4.1", build, NEEDS, more))
    (folder / "CMakeLists.txt").write_text(
        'find_package(Python)\nexecute_process(COMMAND ${Python_EXECUTABLE} -c "import torch"\n'
        "  COMMAND_ERROR_IS_FATAL ANY)\nfind_package(Torch REQUIRED)\n"
    )
    (folder / "setup.py").write_text("import subprocess\nsubprocess.run(['cmake', '.'])\n")
    (folder / "torch_pin.py").write_text('TORCH_VERSION = "2.13.0"\n')
    return folder


def blocked(report):
    return {blocker.name: blocker.pythons for blocker in report.blockers}


def cells(report, name):
    (package,) = [package for package in report.packages if package.name == name]
    return {cell.python: (cell.version, cell.status) for cell in package.availability}
