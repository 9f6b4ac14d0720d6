"""dyld's checks of a header, each tripped by one edit, on both sides of the SDK that has it."""

import struct

import pytest

import symscope
from tests.loader.macho_edits import commands
from tests.support import builders
from tests.support.results import only, verdicts

SOURCE = "int data = 1; void *malloc(unsigned long); void *get(void) { return (void *)malloc; }"
SEGMENT, UUID, BUILD_VERSION, ID_DYLIB, FUNCTION_STARTS = 0x19, 0x1B, 0x32, 0xD, 0x26
LOAD_DYLIB = 0xC
IGNORED = 0x2A  # LC_SOURCE_VERSION
FIELDS = {"address": (24, "Q"), "size": (32, "Q"), "offset": (40, "Q"), "name": (8, "16s")}
FIELDS |= {"access": (60, "I"), "flags": (68, "I"), "section_size": (112, "Q")}


def retype(old, new):
    def edit(content):
        for kind, at in list(commands(content)):
            if kind == old:
                struct.pack_into("<I", content, at, new)

    return edit


def segment(name, field, value):
    def edit(content):
        spelt = name.encode().ljust(16, b"\0")
        (at,) = (at for kind, at in commands(content) if content[at + 8 : at + 24] == spelt)
        struct.pack_into(f"<{FIELDS[field][1]}", content, at + FIELDS[field][0], value)

    return edit


@pytest.fixture(scope="module")
def intel(tmp_path_factory):
    """An Intel file needs no signature, so it can be edited."""
    macos = builders.MacOS(tmp_path_factory.mktemp("intel"), "x86_64")
    return macos, macos.extension("pkg.ext", SOURCE)


def checked(intel, edit, sdk):
    macos, module = intel
    content = bytearray(module.content)
    (at,) = (at for kind, at in commands(content) if kind == BUILD_VERSION)
    struct.pack_into("<BBH", content, at + 16, 0, sdk[1], sdk[0])
    edit(content)
    return symscope.check(macos.wheel("pkg", files={module.member: bytes(content)}), cache=False)


@pytest.mark.parametrize(
    ("edit", "allowed", "refused", "words"),
    [
        (retype(FUNCTION_STARTS, 0x80000070), (27, 0), (10, 9), "unknown required load command"),
        (retype(FUNCTION_STARTS, UUID), None, (10, 9), "wrong size"),
        (retype(ID_DYLIB, IGNORED), None, (10, 9), "missing LC_ID_DYLIB"),
        (retype(UUID, IGNORED), (11, 3), (12, 0), "without LC_UUID"),
        (segment("__LINKEDIT", "access", 3), (10, 10), (10, 11), "not 'r--'"),
        (segment("__TEXT", "access", 7), (10, 14), (10, 15), "not 'r-x'"),
        (segment("__DATA", "access", 7), (15, 5), (26, 0), "not 'rw-'"),
        (segment("__DATA", "access", 11), None, (10, 9), "__DATA segment permissions"),
        (segment("__DATA_CONST", "flags", 0), (15, 5), (26, 0), "missing SG_READ_ONLY"),
        (segment("__DATA_CONST", "name", b"__DATA"), (15, 5), (26, 0), "duplicate segment name"),
        (segment("__DATA", "size", 8), None, (10, 9), "filesize exceeds vmsize"),
        (
            segment("__TEXT", "size", 1 << 20),
            None,
            (10, 9),
            "vm range of segment '__TEXT' overlaps",
        ),
        (segment("__DATA_CONST", "offset", 0), None, (10, 9), "file range of segment"),
        (segment("__DATA", "section_size", 1 << 16), (10, 15), (11, 0), "is outside segment"),
    ],
)
def test_a_fault_is_refused_from_its_sdk_on(intel, edit, allowed, refused, words):
    finding = only(checked(intel, edit, refused), "unloadable-binary")

    assert (finding.severity, words in finding.message) == ("error", True), finding.message
    assert not allowed or verdicts(checked(intel, edit, allowed)) == []


def test_segments_out_of_order(intel):
    def swap(content):
        _, first, second, end = [at for kind, at in commands(content) if kind == SEGMENT]
        content[first:end] = content[second:end] + content[first:second]

    assert "out of order" in only(checked(intel, swap, (10, 15)), "unloadable-binary").message
    assert verdicts(checked(intel, swap, (10, 14))) == []


def test_a_module_must_link_to_something_from_sdk_15_4(tmp_path):
    macos = builders.MacOS(tmp_path, "x86_64", chained=True)
    bare, unlink = (macos, macos.extension("pkg.ext")), retype(LOAD_DYLIB, IGNORED)

    assert verdicts(checked(bare, unlink, (15, 3))) == []
    assert "libSystem" in only(checked(bare, unlink, (15, 4)), "unloadable-binary").fix


@pytest.mark.parametrize("by_apple", [True, False], ids=["ld64", "lld"])
@pytest.mark.parametrize("kind", [[], ["-bundle"]], ids=["dylib", "bundle"])
def test_what_linkers_write_passes_under_the_newest_sdk(tmp_path, by_apple, kind):
    macos = builders.MacOS(tmp_path, "x86_64", by_apple=by_apple)
    built = macos, macos.extension("pkg.ext", SOURCE, flags=kind)

    assert verdicts(checked(built, lambda _: None, (26, 0))) == []


@pytest.mark.parametrize(("release", "severity"), [("14_0", "warning"), ("15_0", "error")])
def test_a_real_older_macos_lets_it_pass(intel, tmp_path, release, severity):
    macos, module = intel
    content = bytearray(module.content)
    retype(UUID, IGNORED)(content)
    wheel = macos.wheel("pkg", files={module.member: bytes(content)})

    report = symscope.check(wheel, platform=f"macosx_{release}_x86_64", sysroot=tmp_path)

    assert only(report, "unloadable-binary").severity == severity
