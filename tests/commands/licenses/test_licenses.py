import json
import zlib
from pathlib import Path

import pytest

import symscope
from symscope.commands.licenses import spdx
from tests.commands.licenses.conftest import BSD, FROB
from tests.support import builders
from tests.support.results import cli, only, verdicts
from tests.support.tools import run, tool
from tests.support.wheels import published

INFO = "pkg-1.0.dist-info"
THEIRS = BSD.format("The Frob Project")


def named(report):
    return {component.name: component for component in report.components}


@pytest.mark.parametrize("system", ["linux", "macos", "windows"])
def test_a_stripped_library_is_found_with_its_version_and_what_it_implies(tmp_path, system):
    builder = {"linux": builders.Linux, "macos": builders.MacOS, "windows": builders.Windows}[
        system
    ](tmp_path)
    ext = builder.extension("pkg.ext", FROB)

    report = symscope.licenses(builder.wheel("pkg", ext))

    frob, tiny = report.components
    assert (frob.name, frob.version, frob.files, frob.license_file) == (
        "Frob",
        "2.7.1",
        (ext.member,),
        None,
    )
    assert "the widget is jammed" in frob.evidence[0]
    assert (tiny.evidence, tiny.needs_notice) == (("implied by Frob",), False)
    assert verdicts(report) == [("warning", "missing-license")]
    assert report.findings[0].message.splitlines()[1] == "Frob"


def test_a_library_that_is_only_imported_or_mentioned_is_not_embedded(linux):
    source = "CALLS(frob_a) CALLS(frob_b) CALLS(frob_c)"
    source += 'EXPORT const char *word = "frob: out of sprockets";'

    assert (
        symscope.licenses(linux.wheel("pkg", linux.extension("pkg.ext", source))).components == ()
    )


@pytest.mark.parametrize(
    ("path", "found"),
    [
        ("/io/third_party/re2/re2/dfa.cc", ["RE2"]),
        (r"D:\\build\\_deps\\yaml-cpp-src\\src\\node.cpp", ["yaml-cpp"]),
        ("../vendor/libpng-1.6.43/pngread.c", ["libpng"]),
        ("/io/third_party/re2/re2/re2.h", []),
        ("/io/src/re2/wrapper.cc", []),
    ],
)
def test_the_path_of_a_vendored_source_is_evidence(linux, path, found):
    ext = linux.extension("pkg.ext", f'EXPORT const char *file = "{path}";')

    assert list(named(symscope.licenses(linux.wheel("pkg", ext)))) == found


@pytest.mark.parametrize(
    ("namespace", "found"),
    [("mydb_snappy", ["Snappy"]), ("snappy_v1_2", ["Snappy"]), ("unsnappy", [])],
)
def test_a_copy_in_a_private_namespace_is_found(linux, namespace, found):
    functions = "".join(f"EXPORT int {name}() {{ return 1; }}" for name in "abc")
    source = f"namespace {namespace} {{ {functions} }}"
    ext = linux.extension("pkg.ext", source, cxx=True)

    assert list(named(symscope.licenses(linux.wheel("pkg", ext)))) == found


def test_a_class_is_no_private_namespace(linux):
    methods = "".join(f"int my_snappy::{name}() {{ return 1; }}" for name in "abc")
    source = "struct EXPORT my_snappy { virtual int a(), b(), c(); };" + methods
    ext = linux.extension("pkg.ext", source, cxx=True)

    assert list(named(symscope.licenses(linux.wheel("pkg", ext)))) == []


def test_hidden_symbols_and_archives_are_evidence(linux, tmp_path):
    source = "".join(f"HIDDEN int frob_{name}(void) {{ return 1; }}" for name in "abc")
    run(
        tool("clang"),
        "-x",
        "c",
        "-c",
        "-",
        "-o",
        "f.o",
        input=builders.PRELUDE + source,
        cwd=tmp_path,
    )
    run(tool("llvm-ar"), "rcs", "libf.a", "f.o", cwd=tmp_path)

    for target in (linux.wheel("pkg", linux.extension("pkg.ext", source)), tmp_path / "libf.a"):
        assert "3 symbols, such as frob_a" in named(symscope.licenses(target))["Frob"].evidence[0]


@pytest.mark.parametrize(
    ("member", "text"),
    [
        (f"{INFO}/licenses/vendor/frob/LICENSE", THEIRS),
        (f"{INFO}/COPYING.txt", THEIRS),
        (f"{INFO}/license_files/NOTICE", THEIRS.encode("utf-16")),
        ("pkg/LICENSES/frob.txt", "".join(f" * {line}\r\n" for line in THEIRS.splitlines())),
        (f"{INFO}/LICENSE", BSD.format("Us") + "filler\n" * 2000 + "Name: Frob\n" + THEIRS),
    ],
    ids=["pep639", "dist-info", "utf16", "commented", "combined"],
)
def test_a_text_is_recognised_wherever_wheels_put_it(frob_wheel, member, text):
    report = symscope.licenses(frob_wheel(files={member: text}))

    assert (named(report)["Frob"].license_file, report.findings) == (member, ())


@pytest.mark.parametrize("text", [BSD.format("Us"), BSD.format("Us") + "We also use Frob."])
def test_the_wheels_own_bsd_text_covers_no_other_holder(frob_wheel, text):
    report = symscope.licenses(frob_wheel(files={f"{INFO}/LICENSE": text}))

    assert verdicts(report) == [("warning", "missing-license")]


def test_a_text_in_a_folder_that_only_begins_like_the_library_is_not_its_own(frob_wheel):
    files = {f"{INFO}/licenses/frob-tools/LICENSE": BSD.format("Us")}

    assert verdicts(symscope.licenses(frob_wheel(files=files))) == [("warning", "missing-license")]


@pytest.mark.parametrize("form", ["text", "html"])
def test_check_takes_components_from_the_settings_that_it_is_given(frob_wheel, form):
    def names_frob(*options):
        return "Frob" in cli("check", frob_wheel(), "--licenses", "--format", form, *options).stdout

    assert not names_frob("--no-config")
    Path("pyproject.toml").rename("other.toml")
    assert names_frob("--config", "other.toml")


def test_check_looks_for_licences_only_on_request(frob_wheel):
    assert verdicts(symscope.check(frob_wheel())) == []
    assert cli("check", frob_wheel(), "--licenses", "--fail-on=warning").exit_code == 1


@pytest.mark.parametrize(
    ("expression", "notice", "copyleft"),
    [
        ("MIT", True, False),
        ("Zlib", False, False),
        ("MIT OR Unlicense", False, False),
        ("Zlib AND (MIT OR Apache-2.0)", True, False),
        ("BSD-3-Clause OR GPL-2.0-only", True, False),
        ("LGPL-2.1-or-later", True, True),
        ("GPL-3.0-or-later WITH GCC-exception-3.1", False, False),
    ],
)
def test_what_an_expression_asks(expression, notice, copyleft):
    assert (spdx.asks_for_notice(expression), spdx.is_copyleft(expression)) == (notice, copyleft)


def test_an_unknown_bundled_library_is_listed_and_unchecked(linux):
    report = symscope.licenses(
        linux.wheel("pkg", linux.library("pkg.libs/libodd-0123abcd.so.1", 'char w[] = "word";'))
    )

    assert [(c.name, c.license) for c in report.components] == [("libodd", None)]
    assert (report.findings, report.unchecked[0].libraries) == ((), ("libodd",))


def test_crates_and_go_modules_get_their_licences_from_a_shipped_sbom(linux):
    crates = [{"name": "itoa", "version": "1.0.9"}, {"name": "cc", "version": "1", "kind": "build"}]
    data = ",".join(map(str, zlib.compress(json.dumps({"packages": crates}).encode())))
    source = f'__attribute__((section(".dep-v0"))) unsigned char list[] = {{{data}}};'
    source += r'char go[] = "path\tx\ndep\tgolang.org/x/sys\tv0.5.0\th1:\n";'
    listed = {"name": "itoa", "purl": "pkg:cargo/itoa@1.0.9", "licenses": [{"expression": "MIT"}]}
    files = {f"{INFO}/sboms/rust.json": json.dumps({"components": [listed]})}

    report = symscope.licenses(linux.wheel("pkg", linux.extension("pkg.ext", source), files=files))

    assert [(c.name, c.version, c.license) for c in report.components] == [
        ("golang.org/x/sys", "v0.5.0", None),
        ("itoa", "1.0.9", "MIT"),
    ]


def test_a_part_of_the_package_under_its_own_licence_is_no_component(linux):
    def entry(name, license):
        return {"bom-ref": f"pkg#{name}", "name": name, "licenses": [{"expression": license}]}

    sbom = {
        "metadata": {"component": {"bom-ref": "pkg", "licenses": [{"expression": "ISC"}]}},
        "components": [entry("shim", "ISC"), entry("borrowed", "MIT")],
    }
    files = {f"{INFO}/sboms/own.json": json.dumps(sbom)}

    report = symscope.licenses(linux.wheel("pkg", linux.extension("pkg.ext", ""), files=files))

    assert list(named(report)) == ["borrowed"]


def test_a_damaged_sbom_is_reported_and_the_rest_still_listed(frob_wheel):
    report = symscope.licenses(frob_wheel(files={f"{INFO}/sboms/x.json": "[1"}))

    assert only(report, "unreadable-file").files == (f"{INFO}/sboms/x.json",)
    assert "Frob" in named(report)


@pytest.mark.parametrize(
    ("entry", "cause"),
    [
        ('name = "X"\nstring = ["a"]', "unknown key 'string'"),
        ('name = "X"\nstrings = "a"', "must be a list"),
        ('name = "X"\nlicense = "BSD"', "BSD"),
        ('name = "X"\nversions = ["1"]', "one group"),
        ("name = ", "pyproject.toml"),
        pytest.param("name = " + "[" * 5000, "nested too deeply", id="deep"),
    ],
)
def test_a_bad_entry_is_refused_with_its_cause(frob_wheel, entry, cause):
    Path("pyproject.toml").write_text(f"[[tool.symscope.components]]\n{entry}\n")

    result = cli("licenses", frob_wheel())

    assert (result.exit_code, cause.lower() in result.stderr.lower()) == (2, True)


def test_a_finding_names_the_versions_of_both_copies(linux):
    def zlib_of(version):
        banner = f'HIDDEN char banner[] = " inflate {version} Copyright 1995 Mark Adler ";'
        names = ("inflateEnd", "inflateReset")  # one name alone is no copy of a library
        return banner + "".join(f"int {name}(void) {{ return 0; }} CALLS({name})" for name in names)

    preload = "import ctypes; ctypes.CDLL(__path__[0] + '/libold.so', ctypes.RTLD_GLOBAL)"
    first = linux.wheel(
        "first",
        linux.library("first/libold.so", zlib_of("1.2.11")),
        files={"first/__init__.py": preload},
    )
    second = linux.wheel("second", linux.extension("second.ext", zlib_of("1.3.1")))

    message = only(symscope.check([first, second]), "interposed-library").message

    assert "second's zlib" in message
    assert "versions: 1.3.1 in ext." in message
    assert "1.2.11 in libold.so" in message


@pytest.mark.parametrize(
    ("library", "rules"), [("libcore.so", ["borrowed-library"]), ("libcpuinfo.so", [])]
)
def test_borrowing_an_incidental_export_is_a_note(linux, library, rules):
    core = linux.library(f"base/{library}", "int cpuinfo_initialize(void) { return 1; }")
    ext = linux.extension(
        "app.ext", "CALLS(cpuinfo_initialize)", needs=[core], rpath="$ORIGIN/../base"
    )

    report = symscope.check(
        linux.wheel("app", ext, requires=["base"]), with_=linux.wheel("base", core)
    )

    assert [finding.rule for finding in report.findings] == rules


@pytest.mark.real_wheels
@pytest.mark.parametrize(
    ("platform", "more"),
    [("manylinux_2_28_x86_64", {"volk", "CMSIS-NN"}), ("macosx_14_0_arm64", {"Eigen", "KleidiAI"})],
)
def test_executorch_embeds_more_than_it_says_and_imports_two_libraries(platform, more):
    report = symscope.licenses(published("executorch==1.4.1", platform))

    found = {name.lower() for name in named(report)}
    expected = "XNNPACK flatbuffers flatcc pocketfft pybind11 nlohmann/json RE2 SentencePiece PCRE2"
    assert {
        n.lower() for n in (*expected.split(), "Abseil", "protobuf", "FFHT", "FP16", "FXdiv", *more)
    } <= found
    assert "linux" not in platform or found.isdisjoint(("cpuinfo", "pthreadpool"))
    assert verdicts(report) == [("warning", "missing-license")]
    assert named(report)["XNNPACK"].license_file is None


@pytest.mark.real_wheels
@pytest.mark.parametrize(
    ("requirement", "shipped", "lacking"),
    [
        # For libquadmath it has the LGPL's short notice, and not its text.
        ("numpy==2.4.6", {"OpenBLAS", "pocketfft"}, {"libquadmath"}),
        # pocketfft's text is in a private folder, and its holder has other libraries too.
        ("scipy==1.17.1", {"OpenBLAS", "pocketfft", "Qhull"}, {"HiGHS", "SuperLU"}),
        ("pillow==13.0.0", {"FreeType", "libwebp"}, set()),
    ],
)
def test_a_popular_wheel_is_not_warned_of_a_text_that_it_ships(requirement, shipped, lacking):
    report = symscope.licenses(published(requirement, "manylinux_2_28_x86_64"))

    assert shipped <= {found.name for found in report.components if found.license_file}
    assert all(named(report)[name].license_file is None for name in lacking)
    assert bool(report.findings) == bool(lacking)
