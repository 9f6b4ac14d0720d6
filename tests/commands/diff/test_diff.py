import json

import pytest

import symscope
from tests.commands.diff.building import core, functions, raw, release
from tests.support import builders
from tests.support.results import cli, verdicts
from tests.support.wheels import pack, unpack


def only_change(system, old, new):
    wheels = [system.wheel("dep", built, version=v) for v, built in (("1", old), ("2", new))]
    (change,) = symscope.diff(*wheels).libraries
    return change


def aspects(change):
    return [(c.symbol, c.aspect, c.old, c.new) for c in change.changed]


def test_added_and_removed_exports_are_raw_names(system):
    old, new = release(system, "1", "kept", "gone"), release(system, "2", "kept", "fresh")

    result = cli("diff", old, new, "--format", "json")

    found = json.loads(result.stdout)
    (library,) = found["libraries"]
    assert (result.exit_code, found["findings"], found["unchecked"]) == (0, [], [])
    assert (*library["added"], *library["removed"]) == raw(system, "fresh", "gone")
    assert [(p["old"]["version"], p["new"]["version"]) for p in found["packages"]] == [("1", "2")]


def test_a_target_is_the_same_as_itself(linux):
    wheel = release(linux, "1", "f")

    assert symscope.diff(wheel, wheel).libraries == ()
    assert "The exports are the same." in cli("diff", wheel, wheel).stdout


def test_strength_kind_and_size(linux):
    old = core(linux, "int f(void) { return 0; } int table[2]; int t; int g;")
    new = core(linux, "WEAK int f(void) { return 0; } int table[4]; __thread int t; void g() {}")

    assert aspects(only_change(linux, old, new)) == [
        ("f", "strength", "strong", "weak"),
        ("g", "kind", "data", "function"),
        ("t", "kind", "data", "thread-local"),
        ("table", "size", "8", "16"),
    ]


def test_a_symbol_version(linux, tmp_path):
    def versioned(name):
        (tmp_path / name).write_text(name + " { global: f; local: *; };")
        return core(linux, functions("f"), flags=[f"-Wl,--version-script={tmp_path / name}"])

    change = only_change(linux, versioned("V1"), versioned("V2"))

    assert aspects(change) == [("f", "version", "@@V1", "@@V2")]


def test_a_function_that_becomes_a_forward(windows):
    new = core(windows, "", flags=["/export:f=other.g"])

    change = only_change(windows, core(windows, functions("f")), new)

    assert aspects(change) == [("f", "forward", "none", "other.dll!g")]


def test_needs_and_the_macos_floor(macos):
    extra = macos.library("dep/libextra.dylib")

    change = only_change(macos, core(macos, ""), core(macos, "", needs=[extra], minimum="14.0"))

    assert change.needs_added == ("@rpath/libextra.dylib",)
    assert (change.old_floor, change.new_floor) == ({"macOS": "12.0"}, {"macOS": "14.0"})


def test_the_glibc_floor_is_the_highest_version_needed(linux, tmp_path):
    script = tmp_path / "libc.map"
    script.write_text("GLIBC_2.9 { global: a; }; GLIBC_2.34 { global: b; };")
    libc = linux.library("libc.so.6", functions("a", "b"), flags=[f"-Wl,--version-script={script}"])
    old = linux.wheel("dep", core(linux, "CALLS(a)", needs=[libc]))
    newer = core(linux, "CALLS(a) CALLS(b)", needs=[libc])
    new = linux.wheel("dep", newer, tag="py3-none-manylinux_2_34_x86_64")

    text = cli("diff", old, new).stdout

    assert "GLIBC 2.9 -> 2.34: libcore.so" in text
    assert "dep 1.0 (manylinux_2_28_x86_64 -> manylinux_2_34_x86_64)" in text


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("dep.libs/libz-0123abcd.so.1.2.13", "dep.libs/libz-fedc4321.so.1.3"),
        ("dep/libarrow.so.1700", "dep/libarrow.so.2100"),
        ("dep/_m.cpython-311-x86_64-linux-gnu.so", "dep/_m.abi3.so"),
        ("dep/core/_m.so", "dep/_core/_m.so"),
        ("dep/libQt5Core.so", "dep/libQt6Core.so"),
    ],
)
def test_files_pair_across_names(linux, old, new):
    before, after = linux.library(old, functions("f")), linux.library(new, functions("f", "g"))

    change = only_change(linux, before, after)

    assert (change.old_file, change.file, change.added, change.removed) == (old, new, ("g",), ())


def test_unrelated_files_that_embed_the_same_code_do_not_pair(linux):
    def build(name, version):
        module = linux.extension(f"dep.{name}", functions("random_a", "random_b", "random_c"))
        library = linux.library(f"dep/lib{name}.so", functions("_init", "_fini", name))
        return linux.wheel("dep", module, library, version=version)

    diff = symscope.diff(build("a", "1"), build("b", "2"))

    assert [change.status for change in diff.libraries] == ["removed", "added"] * 2


def test_a_new_hash_alone_is_no_change(linux):
    def build(version, digits):
        bundled = linux.library(f"dep.libs/libz-{digits}.so.1", functions("f"))
        return linux.wheel("dep", bundled, core(linux, "", needs=[bundled]), version=version)

    assert symscope.diff(build("1", "0123abcd"), build("2", "fedc4321")).libraries == ()


def test_environments_keep_each_packages_files_apart(linux, tmp_path):
    def package(name):
        return linux.wheel(name, linux.extension(f"{name}._core"))

    old = unpack(tmp_path / "old", package("a"), release(linux, "1", "f"))
    new = unpack(tmp_path / "new", package("b"), release(linux, "2", "f"))

    diff = symscope.diff(old, new)

    assert [(c.package, c.status) for c in diff.libraries] == [("a", "removed"), ("b", "added")]
    assert "  - a 1.0\n  + b 1.0\n  dep 1 -> 2\n" in cli("diff", old, new).stdout


def test_two_single_binaries_pair_whatever_their_names(linux):
    old, new = linux.library("a.so", functions("f")), linux.library("b.so", functions("g"))

    (change,) = symscope.diff(old.path, new.path).libraries

    assert (change.added, change.removed) == (("g",), ("f",))


def test_a_requirement_is_fetched_for_the_other_sides_machine(macos):
    old, new = release(macos, "1", "f"), release(macos, "2", "g")

    diff = symscope.diff("dep==1", new, no_index=True, find_links=old.parent)

    assert [change.added for change in diff.libraries] == [("_g",)]


def test_a_pure_release_that_turns_native(macos, tmp_path):
    pure = pack(tmp_path, "dep", {"dep/__init__.py": ""})

    (change,) = symscope.diff(pure, release(macos, "2", "f")).libraries

    assert (change.status, change.platform, change.added) == ("added", "macos-arm64", ("_f",))


def test_two_systems_are_refused(linux, macos):
    result = cli("diff", release(linux, "1", "f"), release(macos, "1", "f"))

    assert result.exit_code == 2
    assert "linux-x86_64 and the new one for macos-arm64" in result.stderr


def test_a_platform_without_a_counterpart_is_unchecked(linux, macos):
    wheel = release(linux, "1", "f")
    release(macos, "1", "f")

    result = cli("diff", wheel.parent, wheel, "--strict")

    assert result.exit_code == 1
    assert "dep 1 for macos-arm64" in result.stdout


def test_a_damaged_library_is_an_error_and_not_a_removal(linux):
    good = core(linux, functions("f"))
    broken = linux.wheel("dep", files={good.member: good.content[:100]}, version="2")

    for old in (linux.wheel("dep", good), broken):
        diff = symscope.diff(old, broken)
        assert (verdicts(diff), diff.libraries) == ([("error", "unreadable-file")], ())
    result = cli("diff", broken, broken)
    assert result.exit_code == 1
    assert "The exports are the same" not in result.stdout


def test_a_library_for_another_processor_is_not_passed_over(linux, tmp_path):
    foreign = builders.Linux(tmp_path, "aarch64").library("dep/libcore.so")

    diff = symscope.diff(release(linux, "1", "f"), linux.wheel("dep", foreign, version="2"))

    assert [item.files for item in diff.unchecked] == [("dep/libcore.so",)]


def test_a_damaged_wheel_stops_the_command(linux):
    old, new = release(linux, "1", "f"), release(linux, "2", "f")
    new.write_bytes(b"PK")

    result = cli("diff", old, new)

    assert result.exit_code == 2
    assert f"{new}: not a readable zip archive" in result.stderr


def test_many_additions_fit_a_screen_and_verbose_has_them_all(linux):
    names = [f"xnn_k{n}" for n in range(300)] + [f"p{n}_open" for n in range(200)]
    wheels = release(linux, "1", "f"), release(linux, "2", "f", *names)

    text = cli("diff", *wheels).stdout

    assert len(text.splitlines()) < 24
    assert "+ 300 XNNPACK" in text
    assert set(names) <= set(cli("diff", *wheels, "-v").stdout.split())


def test_names_cannot_move_the_cursor(linux):
    new = core(linux, 'int f(void) __asm__("a\\033[2Jb"); int f(void) { return 0; }')
    wheels = release(linux, "1", "g"), linux.wheel("dep", new, version="2")

    assert "a\\x1b[2Jb" in cli("diff", *wheels).stdout
    assert "a\\x1b[2Jb" in cli("exports", wheels[1]).stdout


def test_it_leads_with_the_floor_and_the_versions_of_bundled_libraries(macos):
    def wheel(version, png, odd, minimum):
        stated = f'char v[] = "libpng version {png}";'
        return macos.wheel(
            "dep",
            macos.library("dep/.dylibs/libpng16.16.dylib", stated, minimum=minimum),
            macos.library(f"dep/.dylibs/libodd.{odd}.dylib", functions("odd")),
            core(macos, functions(f"since_{version}")),
            version=version,
        )

    text = cli("diff", wheel("1", "1.6.40", "3.1", "12.0"), wheel("2", "1.6.49", "3.2", "14.0"))

    assert text.stdout.split("\n\n")[1:3] == [
        "Platform floor\n  macOS 12.0 -> 14.0: libpng16.16.dylib",
        "Bundled libraries\n  libodd.dylib 3.1 -> 3.2\n  libpng16 1.6.40 -> 1.6.49",
    ]
