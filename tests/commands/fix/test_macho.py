import re
import shutil
import struct
from pathlib import Path

import lief
import pytest

import symscope
from tests.commands.fix import apple, pools
from tests.support import builders
from tests.support.results import reaches, verdicts
from tests.support.tools import run, tool
from tests.support.wheels import unpack

# Slots on both sides of those that go, and a pointer into the middle of a definition.
NEIGHBOURS = """
WEAK int a_first(void) { return 1; } WEAK int z_last(void) { return 2; } WEAK int pool_sizes[400];
void *malloc(unsigned long);
void *table[] = {a_first, pool_create, z_last, &pool_sizes[3], malloc, &pool_sizes[300], z_last};
"""


def split(macos):
    core = macos.library("core/libcore.dylib", pools.OLD + "WEAK int any_template;")
    source = pools.WEAK_NEW + pools.USER + NEIGHBOURS
    ext = macos.extension("app.ext", source, needs=[core], rpath="@loader_path/../core")
    return ext, core


def fixed(macos, ext, *others, **options):
    wheel = macos.wheel("app", ext, *others, requires=["core<2"])
    report = symscope.fix(wheel, output_dir="out", **options)
    assert report.outcome == "fixed", report.refusals
    return report, unpack("site", *report.written) / ext.member


def slots(path, chained):
    """Each address that is bound by name, as LLVM sees it."""
    table = apple.objdump(path, *(["--dyld-info"] if chained else ["--bind", "--weak-bind"]))
    return sorted(re.findall(r"(0x[0-9A-F]+) .* (_\w+)$", table, re.MULTILINE))


def test_captured_weak_binds_go_and_the_others_stay_where_they_were(macos):
    ext, core = split(macos)

    report, path = fixed(macos, ext, with_=macos.wheel("core", core))

    assert verdicts(report) == []
    assert [(m.symbol, m.before, m.after) for m in report.bindings] == [
        ("_pool_create", (core.member,), (ext.member,))
    ]
    others = [slot for slot in slots(ext.path, macos.chained) if "pool" not in slot[1]]
    assert {name for _, name in others} >= {"_a_first", "_z_last", "_malloc"}
    assert slots(path, macos.chained) == others
    assert apple.exports(path) == [{"_PyInit_ext", "_threads", "_a_first", "_z_last", "_table"}]
    assert "_pool" not in apple.objdump(path, "--exports-trie")
    apple.assert_signed(path)


def test_a_chained_bind_becomes_a_rebase_to_the_same_definition(tmp_path):
    macos = builders.MacOS(tmp_path, chained=True)
    ext, core = split(macos)

    _, path = fixed(macos, ext, with_=macos.wheel("core", core))

    parsed = lief.MachO.parse(str(path))
    at = {symbol.name: symbol.value for symbol in parsed.at(0).symbols}
    rows = re.findall(r"(0x\w+) +0x\w+ +rebase +(0x\w+)", apple.objdump(path, "--dyld-info"))
    rebases = {int(slot, 16): int(target, 16) for slot, target in rows}
    assert [rebases[at["_table"] + 8 * index] for index in (1, 3, 5)] == [
        at["_pool_create"],
        at["_pool_sizes"] + 12,
        at["_pool_sizes"] + 1200,
    ]


def test_every_slice_is_edited(tmp_path):
    builds = [split(builders.MacOS(tmp_path, arch)) for arch in ("x86_64", "arm64")]
    universal = []
    for thin in zip(*builds, strict=True):
        path = tmp_path / thin[0].path.name
        run(tool("llvm-lipo"), "-create", *(part.path for part in thin), "-output", path)
        universal.append(builders.Built(thin[0].member, path))
    macos = builders.MacOS(tmp_path, "universal2")

    _, path = fixed(macos, universal[0], with_=macos.wheel("core", universal[1]))

    assert ["_pool_create" in names for names in apple.exports(path)] == [False, False]
    assert "_pool" not in apple.objdump(path, "--arch=all", "--weak-bind")
    apple.assert_signed(path)


def test_a_flat_lookup_is_tied_to_the_library_that_it_links_to(macos):
    core = macos.library("core/libcore.dylib", pools.OLD)
    rival = macos.extension("core.ext", needs=[core], rpath="@loader_path")
    own = macos.library("app/libown.dylib", pools.NEW)
    # With a flat namespace, the linker opens the dependencies' dependencies too.
    Path("sdk/usr/lib").mkdir(parents=True)
    shutil.copy(own.path.with_name("libSystem.tbd"), "sdk/usr/lib/libSystem.B.tbd")
    flags = ["-flat_namespace", "-syslibroot", "sdk"]
    ext = macos.extension("app.ext", pools.USER, needs=[own], rpath="@loader_path", flags=flags)
    other = macos.wheel("core", core, rival)

    report, path = fixed(macos, ext, own, with_=other)

    order = ["core.ext", "app.ext"]
    assert reaches("pool_create", [*report.written, other], ext, imports=order) == own.member
    table = apple.objdump(path, "--dyld-info" if macos.chained else "--lazy-bind")
    assert re.search(r"libown +_pool_create", table)


@pytest.mark.parametrize("name", ["@rpath/libown.dylib", "/build/libown.dylib"])
def test_a_library_that_the_wheel_holds_is_made_findable(macos, name):
    own = macos.library("app/lib/libown.dylib", pools.NEW, name=name)
    ext = macos.extension("app.ext", pools.USER, needs=[own], flags=["-headerpad", "100"])

    report, path = fixed(macos, ext, own)

    assert reaches("pool_create", report.written, ext) == own.member
    assert "@loader_path/lib" in apple.objdump(path, "--private-headers")
    apple.assert_signed(path)


def test_a_full_header_is_refused(macos):
    own = macos.library(f"app/{'deep/' * 40}libown.dylib", pools.NEW)
    ext = macos.extension("app.ext", pools.USER, needs=[own])

    report = symscope.fix(macos.wheel("app", ext, own), output_dir="out")

    assert report.outcome == "refused"
    assert "-headerpad_max_install_names" in report.refusals[0].reason


def test_a_repeated_rpath_is_removed(macos):
    ext = macos.extension("app.ext", rpath="@loader_path/a", flags=["-rpath", "@loader_path/b"])
    ext.path.write_bytes(ext.content.replace(b"@loader_path/b", b"@loader_path/a"))

    _, path = fixed(macos, ext)

    assert apple.objdump(path, "--rpaths").split()[1:] == ["@loader_path/a"]
    apple.assert_signed(path)


def test_an_unsigned_file_is_signed(macos):
    _, path = fixed(macos, macos.extension("app.ext", flags=["-no_adhoc_codesign"]))

    apple.assert_signed(path)


def test_it_says_when_a_developers_signature_is_replaced(macos):
    ext = macos.extension("app.ext", "int spare;")
    content = bytearray(ext.content)
    struct.pack_into(">I", content, content.rindex(b"\xfa\xde\x0c\x02") + 12, 0)
    ext.path.write_bytes(content)

    report, _ = fixed(macos, ext, hide="spare")

    assert "replaces a developer's signature" in report.edits[0].changes[0]
