"""Files from Apple's own linker go through `check` and `fix`, and Apple's tools read the result."""

import pytest

import symscope
from tests.commands.fix import apple
from tests.commands.fix.test_macho import fixed, slots, split
from tests.support import builders, conda
from tests.support.results import verdicts
from tests.support.tools import run


@pytest.fixture(params=["arm64", "x86_64"])
def arch(request):
    return request.param


@pytest.fixture(params=["opcodes", "chained"])
def chained(request):
    return request.param == "chained"


def assert_apples_tools_read(path, arch):
    """codesign_allocate insists on __LINKEDIT's order, and on its having no gaps."""
    for flags in ("-l", "-Iv", "-tV"):
        done = run(conda.apple("otool"), flags, path)
        assert done.stderr == ""
        assert not any(word in done.stdout for word in ("malformed", "past end", "Inconsistent"))
    allocated = path.with_name("allocated")
    done = run(conda.apple("codesign_allocate"), "-i", path, "-a", arch, "16384", "-o", allocated)
    assert done.stderr == ""
    assert "LC_CODE_SIGNATURE" in run(conda.apple("otool"), "-l", allocated).stdout


@pytest.mark.parametrize("by_apple", [True, False], ids=["ld64", "lld"])
def test_a_split_library_is_found_and_mended(tmp_path, arch, chained, by_apple):
    macos = builders.MacOS(tmp_path, arch, chained, by_apple)
    ext, core = split(macos)
    companion = macos.wheel("core", core)

    assert verdicts(
        symscope.check(macos.wheel("app", ext, requires=["core<2"]), with_=companion)
    ) == [("error", "split-library")]
    report, path = fixed(macos, ext, with_=companion)

    assert verdicts(report) == []
    assert slots(path, chained) == [s for s in slots(ext.path, chained) if "pool" not in s[1]]
    apple.assert_signed(path)
    assert_apples_tools_read(path, arch)


def test_a_run_path_is_added(tmp_path, arch, chained):
    macos = builders.MacOS(tmp_path, arch, chained, by_apple=True)
    own = macos.library("app/lib/libown.dylib", "int f(void) { return 1; }")
    ext = macos.extension("app.ext", "CALLS(f)", needs=[own], flags=["-headerpad", "100"])

    _, path = fixed(macos, ext, own)

    assert "@loader_path/lib" in run(conda.apple("otool"), "-l", path).stdout
    assert_apples_tools_read(path, arch)
