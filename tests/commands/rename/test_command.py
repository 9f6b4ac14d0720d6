"""The command's output, and what it refuses."""

import json

import pytest

import symscope
from tests.support.results import cli

F = "int f(void) { return 1; }"


def refused(shop, message, *names, **options):
    with pytest.raises(symscope.Error, match=message):
        shop.rename(*names, **options)
    assert not (shop.folder / "out").exists()


def test_text_and_json(shop, monkeypatch):
    shop.archive("lib.a", "g++", 'namespace n { int x; } extern "C" ' + F, suffix="cc")
    monkeypatch.chdir(shop.folder)
    command = "rename", "lib.a", "--prefix", "p_", "--output-dir", "out"

    assert "-Dn=p_n" in cli(*command).stdout
    assert json.loads(cli(*command, "--format", "json").stdout) == {
        "schema": 1,
        "prefix": "p_",
        "header": "out/p_rename.h",
        "archives": [{"input": "lib.a", "output": "out/lib.a", "renamed": 2}],
        "symbols": {"_ZN1n1xE": "_ZN3p_n1xE", "f": "p_f"},
        "kept": [],
        "definitions": ["n=p_n"],
        "notes": [],
    }


def test_the_same_input_gives_the_same_bytes(shop):
    shop.archive("lib.a", "gcc", F, ar="ar rcsU")
    shop.rename("lib.a", into="a")
    shop.rename("lib.a", into="b")

    first, second = ({p.name: p.read_bytes() for p in (shop.folder / d).iterdir()} for d in "ab")
    assert sorted(first) == ["lib.a", "p_rename.h"]
    assert first == second


@pytest.mark.parametrize(
    ("compiler", "ar"),
    [
        ("gcc -flto", "gcc-ar"),
        ("gcc -flto -ffat-lto-objects", "gcc-ar"),
        ("x86_64-w64-mingw32-gcc -flto", "x86_64-w64-mingw32-gcc-ar"),
        ("clang -flto=thin", "llvm-ar"),
        ("clang -flto -ffat-lto-objects", "llvm-ar"),
        ("clang -flto --target=arm64-apple-macos12", "llvm-ar"),
    ],
)
def test_lto_is_refused_but_gets_a_header(shop, compiler, ar):
    shop.archive("lib.a", compiler, F, ar=f"{ar} rcs")

    refused(shop, r"lib\.a\(.*link-time optimisation", "lib.a")
    shop.rename("lib.a", header_only=True)
    (header,) = (shop.folder / "out").iterdir()
    assert "#else\n#define f p_f\n#endif" in header.read_text()


@pytest.mark.parametrize("prefix", ["", "1a", "a-b", "../a", "a\n", "é", "_Z"])
def test_a_prefix_that_is_no_identifier(shop, prefix):
    refused(shop, "can't start a C name", "lib.a", prefix=prefix)


@pytest.mark.parametrize("other", ["int p_f;", "int p_f(void); int g(void) { return p_f(); }"])
def test_a_new_name_that_exists(shop, other):
    shop.archive("lib.a", "gcc", F, other)

    refused(shop, "has the name p_f already", "lib.a")


def test_outputs_that_collide_and_renaming_twice(shop):
    shop.archive("lib.a", "gcc", F)
    shop.rename("lib.a", into="first")

    refused(shop, "start with p_ already", "first/lib.a")
    refused(shop, "two outputs", "lib.a", "first/lib.a", prefix="q_")
    refused(shop, "would overwrite", "lib.a", into="first/..")


def test_inputs_that_are_no_static_library(shop):
    shop.archive("lib.a", "gcc", F)
    (shop.folder / "cut.a").write_bytes((shop.folder / "lib.a").read_bytes()[:-99])
    (shop.folder / "empty.a").write_bytes(b"!<arch>\n")
    (shop.folder / "x.def").write_text("LIBRARY x.dll\nEXPORTS\nf\n")
    shop.run("llvm-dlltool -m i386:x86-64 -d x.def -l x.lib")

    refused(shop, r"absent\.a: no such file", "lib.a", "absent.a")
    refused(shop, r"cut\.a: .*cut short", "cut.a")
    refused(shop, r"empty\.a: there is no symbol", "empty.a")
    refused(shop, r"x\.def: not a static library", "x.def")
    refused(shop, "import library", "x.lib")


def test_a_damaged_alignment_never_reaches_objcopy(shop):
    member = shop.folder / shop.compile("clang --target=x86_64-linux-gnu", "f.c", F)
    # The file ends with the last section's alignment and entry size.
    content = member.read_bytes()
    member.write_bytes(content[:-16] + (1 << 62).to_bytes(8, "little") + content[-8:])
    shop.run("llvm-ar rcS lib.a f.o")

    refused(shop, r"lib\.a\(f\.o\): a section's alignment", "lib.a")


def test_odd_names_reach_neither_objcopy_nor_the_header(shop):
    shop.archive("lib.a", "clang", F + 'int odd __asm__("two words") = 1;')

    refused(shop, "can't be told to rename the symbol 'two words'", "lib.a")
    shop.rename("lib.a", header_only=True)
    assert "words" not in (shop.folder / "out/p_rename.h").read_text()


def test_an_objcopy_that_changes_nothing_is_caught(shop):
    shop.archive("lib.a", "gcc", F)
    idle = shop.folder / "idle"
    idle.write_text("#!/bin/sh\ncp in.a out.a\n")
    idle.chmod(0o755)

    refused(shop, "nothing was written: .* has no symbol p_f", "lib.a", objcopy=idle)


def test_without_objcopy_only_the_header_can_be_written(shop, monkeypatch):
    shop.archive("lib.a", "gcc", F)
    monkeypatch.setenv("PATH", str(shop.folder))

    refused(shop, "needs llvm-objcopy or objcopy", "lib.a")
    assert shop.rename("lib.a", header_only=True).symbols == {"f": "p_f"}
