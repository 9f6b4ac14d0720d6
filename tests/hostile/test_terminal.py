"""No name moves the cursor, changes a colour or fakes a line, in any command's text."""

from pathlib import Path

import pytest
from click.testing import CliRunner

from symscope.cli import symscope as commands
from symscope.report.terminal import harmless
from tests.support.builders import Linux
from tests.support.children import posix_only
from tests.support.tools import run, tool
from tests.support.wheels import pack, unpack

pytestmark = posix_only
EVIL = "\x1b]0;x\x07\x1b[35m\r\x9b\u202e\nFORGED"
MARK = "Q" * len(EVIL.encode())


def poisoned(content):
    return content.replace(MARK.encode(), EVIL.encode())


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    root = tmp_path_factory.mktemp("evil")
    linux = Linux(root)
    gone = linux.library(f"libgone{MARK}.so")
    source = f"int leak{MARK}(void) {{ return 1; }} CALLS(absent{MARK})"
    core = linux.library(f"pkg/lib{MARK}.so", source)
    built = [
        core,
        linux.extension("pkg.ext", source, needs=[core], rpath=f"$ORIGIN:/home/{MARK}"),
        linux.extension("pkg.lost", needs=[gone]),
    ]
    files = {b.member.replace(MARK, EVIL): poisoned(b.content) for b in built}
    files |= {f"pkg/cut{EVIL}.so": b"\x7fELF", f"top{EVIL}/x.so": poisoned(core.content)}
    tag = linux.wheel("pkg", files=files, requires=[f"dep{EVIL}"]).stem.split("-", 2)[2]
    pack(root / "old", "pkg", {"pkg/__init__.py": ""}, tag, version="0.9")
    site = unpack(root / "site", *(root / "wheels").iterdir())
    (site / "pkg-1.0.dist-info").rename(site / f"pkg{EVIL}-1{EVIL}.dist-info")
    pack(root / "refused", "pkg", {f"../{EVIL}": ""})
    (root / "x.c").write_text(f"int absent{MARK}(void); int f{MARK}() {{ return absent{MARK}(); }}")
    run(tool("clang"), "--target=x86_64-linux-gnu", "-c", root / "x.c", "-o", root / "x.o")
    (root / f"x{EVIL}.o").write_bytes(poisoned((root / "x.o").read_bytes()))
    run(tool("llvm-ar"), "rcs", root / "libx.a", root / "x.o")
    (root / f"lib{EVIL}.a").write_bytes(poisoned((root / "libx.a").read_bytes()))
    (root / "patches").mkdir()
    (root / f"patches/{EVIL}.patch").write_text("--- a/x\n+++ b/x\n@@ -1 +1 @@\n-a\n+b\n")
    (root / f"{EVIL}.log").write_text("a.o: undefined reference to `x\x07\x9b\u202e'\n")
    return root


@pytest.mark.parametrize(
    "arguments",
    [
        *(
            [*command, target]
            for command in (["check"], ["why", "*"], ["tree"], ["exports"], ["licenses"])
            for target in ("wheels", "site", "refused")
        ),
        ["check", "--each", "refused", "wheels", f"gone{EVIL}.whl"],
        ["run", "wheels"],
        ["diff", "old", "wheels"],
        ["diff", "site", "old"],
        ["fix", "wheels/*.whl", "--hide=leak*", "--dry-run"],
        ["link", "--", "ld.lld", f"x{EVIL}.o", f"lib{EVIL}.a", "-o", f"out{EVIL}"],
        ["rename", f"lib{EVIL}.a", "--prefix=p_", "--output-dir=out", "--header-only"],
        ["patches", "patches"],
        ["explain", f"{EVIL}.log"],
        ["bisect", "pkg", f"--exports=leak{EVIL}", "--no-index", "-f", "old", "-f", "wheels"],
        ["port", "pkg", "--platform=linux-riscv64", "--no-index", "-f", "wheels"],
    ],
    ids=ascii,
)
def test_names_are_escaped(folder, monkeypatch, arguments):
    monkeypatch.chdir(folder)
    monkeypatch.setattr("symscope.report.terminal.harmless", str)  # the renderers must manage alone
    command, *rest = arguments
    rest = [str(next(Path().glob(a))) if a == "wheels/*.whl" else a for a in rest]

    result = CliRunner().invoke(
        commands, [command, "-v", *rest], color=True, catch_exceptions=False
    )

    shown = result.stdout_bytes.decode() + result.stderr_bytes.decode()
    assert "Usage:" not in shown
    assert "\x1b[35m" not in shown
    assert harmless(shown) == shown
    # `run` quotes the child's exceptions, whose lines are its own.
    assert command == "run" or not any(
        line.removeprefix("symscope:").lstrip().startswith("FORGED") for line in shown.split("\n")
    )


def test_the_last_guard_keeps_only_our_styles():
    assert harmless("\x1b[1mé\x1b[0m\x1b[2J\r\x9b\n") == "\x1b[1mé\x1b[0m\\x1b[2J\\r\\x9b\n"
