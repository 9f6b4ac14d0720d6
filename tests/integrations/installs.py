"""Install symscope in every way, outside the checkout, and run each of its commands.

python -m tests.integrations.installs python3.11 python3.14
"""

import os
import re
import shutil
import sys
import tempfile
from itertools import product
from pathlib import Path

import pytest

from tests.support.builders import MacOS
from tests.support.tools import run, tool
from tests.support.wheels import pack

ROOT = Path(__file__).resolve().parents[2]
UV = (sys.executable, "-m", "uv")
_PROGRAMS = "Scripts" if sys.platform == "win32" else "bin"
_MACHINE = "--platform macosx_14_0_arm64 --no-index --find-links ."
PATCH = "Upstream-Status: To upstream\n\n--- a/x\n+++ b/x\n@@ -1 +1 @@\n-old\n+new\n"
# Each line, its exit status, and words of its answer. FIRST and SECOND are wheels.
_TRIALS = (
    ("check FIRST SECOND", 1, "error[split-library]"),
    ("check FIRST SECOND --format html", 1, "<html"),
    ("check FIRST SECOND --format sarif", 1, '"2.1.0"'),
    ("why pool_create FIRST SECOND", 0, "libpool.dylib"),
    ("tree SECOND --with FIRST", 0, "libpool.dylib"),
    ("run ENV --import markupsafe", 0, "markupsafe"),
    ("exports FIRST", 0, "libpool.dylib"),
    ("diff FIRST FIRST", 0, "first"),
    (f"bisect first --exports pool_create {_MACHINE} --python PYTHON", 0, "0.9"),
    ("solve FIRST --no-index", 0, "No change is needed"),
    ("link -- ld64.lld -arch arm64 -dylib pool.o pool.o", 1, "duplicate-symbol"),
    ("fix SECOND --with FIRST --output-dir fixed", 0, "fixed"),
    ("rename libpool.a --prefix my_ --header-only --output-dir renamed", 0, "renamed"),
    ("licenses FIRST", 0, "first"),
    ("explain build.log", 1, "libpool.so"),
    ("port ./project --platform linux-riscv64 --no-index --format cibuildwheel", 0, "riscv64"),
    ("patches one.patch", 0, "To upstream"),
    ("rules", 0, "split-library"),
    ("schema check", 0, "findings"),
    ("cache", 0, "downloaded wheels"),
)


def split_wheels(folder):
    """Two wheels for macOS. The first captures half of the second's private library."""
    macos = MacOS(folder)
    pool = macos.library("first/libpool.dylib", "int pool_create(void) { return 1; } WEAK int w;")
    private = "WEAK int pool_create(void) { return 2; } WEAK int pool_run(void) { return 2; }"
    calls = "CALLS(pool_create) CALLS(pool_run)"
    ext = macos.extension(
        "second.ext", private + calls, needs=[pool], rpath="@loader_path/../first"
    )
    return macos.wheel("first", pool), macos.wheel("second", ext, requires=["first==1.0"])


def build(folder, checkout=ROOT):
    """The wheel is made from the sdist."""
    run(*UV, "build", "--quiet", "--out-dir", folder, checkout)
    return next(folder.glob("*.whl")), next(folder.glob("*.tar.gz"))


def repository(folder):
    """A git repository with the checkout's files as they are now, committed or not."""
    git = tool("git")
    names = run(git, "ls-files", "-coz", "--exclude-standard", cwd=ROOT).stdout.split("\0")
    for name in (name for name in names if (ROOT / name).is_file()):
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(ROOT / name, folder / name)
    identity = ("-c", "user.name=test", "-c", "user.email=test@example.invalid")
    for step in (["init"], ["add", "."], ["commit", "--no-gpg-sign", "-m", "Snapshot"]):
        run(git, *identity, *step, cwd=folder)
    return folder


def with_pip(source, python, folder):
    run(python, "-m", "venv", folder)
    run(folder / _PROGRAMS / "python", "-m", "pip", "install", "--no-compile", source)
    return folder


def with_uv_tool(source, python, folder):
    places = {"UV_TOOL_DIR": str(folder), "UV_TOOL_BIN_DIR": str(folder / "bin")}
    run(*UV, "tool", "install", "--python", python, source, env=os.environ | places)
    return folder / "symscope"


def files_of(package):
    files = (path for path in package.rglob("*") if path.is_file() and path.suffix != ".pyc")
    return {path.relative_to(package) for path in files}


def try_install(environment, wheels, folder, trials=_TRIALS, checkout=ROOT):
    (package,) = environment.glob("[Ll]ib/**/site-packages/symscope")
    assert files_of(package) == files_of(checkout / "src/symscope")
    _lay_inputs(wheels, folder)
    names = {"FIRST": wheels[0], "SECOND": wheels[1], "ENV": environment}
    names["PYTHON"] = "{}.{}".format(*sys.version_info)
    variables = os.environ | {"SYMSCOPE_CACHE_DIR": str(folder / "cache")}
    for name in ("PYTHONPATH", "PYTHONDONTWRITEBYTECODE"):
        variables.pop(name, None)

    def symscope(line):
        words = (names.get(word, word) for word in line.split())
        program = environment / _PROGRAMS / "symscope"
        return run(program, *words, check=False, cwd=folder, env=variables)

    listed = re.findall(r"^  (\w+) ", symscope("--help").stdout.partition("Commands:")[2], re.M)
    assert set(listed) == {line.split()[0] for line, _, _ in _TRIALS}
    for line, status, words in trials:
        done = symscope(line)
        is_right = done.returncode == status and words in done.stdout
        assert is_right, f"{line}: status {done.returncode}\n{done.stdout[:2000]}{done.stderr}"


def _lay_inputs(wheels, folder):
    (folder / "project").mkdir(parents=True)
    texts = {
        "one.patch": PATCH,
        "pool.c": "int pool_create(void) { return 1; }",
        "build.log": "ImportError: libpool.so: cannot open shared object file: "
        "No such file or directory\n",
        "project/pyproject.toml": '[build-system]\nrequires = []\nbuild-backend = "backend"\n'
        '[project]\nname = "demo"\nversion = "1"\n',
        "project/CMakeLists.txt": "project(demo C)\nfind_package(ZLIB REQUIRED)\n",
    }
    for name, text in texts.items():
        (folder / name).write_text(text)
    shutil.copy(wheels[0], folder)
    pack(folder, "first", {}, wheels[0].stem.split("-", 2)[2], version="0.9")
    run(tool("clang"), "--target=arm64-apple-macos12", "-c", "pool.c", cwd=folder)
    run(tool("llvm-ar"), "rcs", "libpool.a", "pool.o", cwd=folder)


def main(pythons):
    with tempfile.TemporaryDirectory() as temporary:
        scratch = Path(temporary).resolve()
        wheels = split_wheels(scratch)
        checkout = repository(scratch / "repository")
        wheel, sdist = build(scratch / "dist", checkout)
        sources = {"wheel": wheel, "sdist": sdist, "git": f"git+{checkout.as_uri()}"}
        ways = product(pythons, sources, (with_pip, with_uv_tool))
        for number, (python, source, install) in enumerate(ways):
            print(python, source, install.__name__, end=": ", flush=True)
            environment = install(sources[source], python, scratch / f"install-{number}")
            # The files are the same, so the other commands are run once on each Python.
            trials = _TRIALS if (source, install) == ("wheel", with_pip) else _TRIALS[:1]
            try_install(environment, wheels, scratch / f"work-{number}", trials, checkout)
            print("ok")


if __name__ == "__main__":
    try:
        main(sys.argv[1:] or [sys.executable])
    except (pytest.skip.Exception, pytest.fail.Exception) as problem:
        sys.exit(str(problem))
