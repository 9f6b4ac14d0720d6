import shlex

import pytest

import symscope
from tests.support import conda
from tests.support.builders import PRELUDE
from tests.support.tools import run, tool

TRIPLES = {
    "linux": "x86_64-linux-gnu",
    "arm": "aarch64-linux-gnu",
    "macos": "arm64-apple-macos12",
    "intel": "x86_64-apple-macos12",
    "ios": "arm64-apple-ios15",
    "windows": "x86_64-pc-windows-msvc",
    "mingw": "x86_64-w64-mingw32",
}
LD64 = "ld64.lld -arch arm64 -platform_version macos 12 12 -dylib"


class Bench:
    """A folder in which to compile objects, and to link them for real or in prediction."""

    def __init__(self, folder):
        self.folder = folder
        self.system = "linux"

    def write(self, name, text):
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)

    def object(self, name, source, *flags, system=None, cxx=False):
        system = system or self.system
        pic = ["-fPIC"] * (system in ("linux", "arm") and "-fno-pic" not in flags)
        compiler = [tool("clang"), f"--target={TRIPLES[system]}", "-x", "c++" if cxx else "c"]
        run(*compiler, *pic, *flags, "-c", "-", "-o", name, input=PRELUDE + source, cwd=self.folder)

    def archive(self, name, *flags, **sources):
        """One member for each keyword."""
        for member, source in sources.items():
            self.object(f"{member}.o", source, *flags)
        self.run(f"llvm-ar rcs {name} {' '.join(f'{member}.o' for member in sources)}")
        for member in sources:
            (self.folder / f"{member}.o").unlink()

    def shared(self, name, source, options=""):
        self.object("shared.o", source)
        linker = {
            "linux": f"ld.lld -shared -o {name}",
            "macos": f"{LD64} -undefined dynamic_lookup -o {name}",
            "windows": f"lld-link /dll /noentry /nodefaultlib /out:{name}",
        }
        self.run(f"{linker[self.system]} shared.o {options}")
        (self.folder / "shared.o").unlink()

    def run(self, line, check=True):
        program, *words = shlex.split(line)
        path = conda.apple("ld") if program == "ld64" else tool(program)
        return run(path, *words, cwd=self.folder, check=check)

    def links(self, line):
        return self.run(line, check=False).returncode == 0

    def predict(self, line):
        return symscope.link(command=shlex.split(line), cwd=self.folder)


@pytest.fixture
def bench(tmp_path):
    return Bench(tmp_path)
