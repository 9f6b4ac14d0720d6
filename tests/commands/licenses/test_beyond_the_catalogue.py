"""What a package's notices and source paths add to the catalogue's signatures."""

import json

import pytest

import symscope
from tests.commands.licenses.conftest import BSD, FROB

LICENSES = "pkg-1.0.dist-info/licenses"
WIBBLE = "".join(f"HIDDEN int wibble_{name}(void) {{ return 1; }}" for name in "abc")
TEXT = BSD.format("The Wibble Project")


def components(linux, source, files=None, cxx=False):
    wheel = linux.wheel("pkg", linux.extension("pkg.ext", source, cxx=cxx), files=files)
    return symscope.licenses(wheel).components


@pytest.mark.parametrize(
    "member", ["LICENSE.wibble.txt", "wibble_LICENSE", "wibble.txt", "deps/wibble-1.2/COPYING"]
)
def test_a_licence_file_names_a_library_that_the_symbols_confirm(linux, member):
    (found,) = components(linux, WIBBLE, {f"{LICENSES}/{member}": TEXT})

    assert (found.name, found.license) == ("wibble", "BSD-3-Clause")
    assert found.license_file == f"{LICENSES}/{member}"


def test_a_block_of_a_combined_file_names_one(linux):
    text = f"Name: Wibble\nFiles: src/wibble\nLicense: BSD\n{TEXT}"

    (found,) = components(linux, WIBBLE, {f"{LICENSES}/LICENSE": text})

    assert (found.name, found.license) == ("wibble", None)


@pytest.mark.parametrize(
    ("source", "files"),
    [
        (WIBBLE, {}),
        ("CALLS(wibble_a) CALLS(wibble_b) CALLS(wibble_c)", {f"{LICENSES}/wibble.txt": TEXT}),
        (WIBBLE, {"pkg/wibble/LICENSE": TEXT, "pkg/wibble/__init__.py": ""}),
        (WIBBLE.replace("wibble", "TXT"), {f"{LICENSES}/LICENSE.txt": TEXT}),
    ],
    ids=["no notice", "only imported", "its own module", "a suffix"],
)
def test_half_of_that_evidence_is_none(linux, source, files):
    assert components(linux, source, files) == ()


def test_a_faint_trace_counts_only_if_a_notice_names_the_library(linux):
    source = "HIDDEN int frob_open(void) { return 1; }"

    assert components(linux, source) == ()
    found = components(linux, source, {f"{LICENSES}/NOTICE": "This has Frob in it."})
    assert found[0].evidence[0].endswith(f"frob_open, and {LICENSES}/NOTICE names it")


def test_a_header_only_library_shows_in_the_names_of_other_code(linux):
    source = "namespace Eigen { struct Matrix; } EXPORT int solve(Eigen::Matrix *) { return 1; }"

    (found,) = components(linux, source, {f"{LICENSES}/NOTICE": "Uses Eigen."}, cxx=True)

    assert found.name == "Eigen"


def test_a_licence_file_alone_counts_only_for_a_header_only_library(linux):
    files = {f"{LICENSES}/LICENSE.{name}": TEXT for name in ("eigen", "zstd")}

    assert [found.name for found in components(linux, "", files)] == ["Eigen"]


def test_licence_files_prove_nothing_where_many_are_of_absent_libraries(linux):
    names = ("eigen", "zstd", "snappy", "libpng", "libuv", "curl")

    assert components(linux, "", {f"{LICENSES}/LICENSE.{name}": TEXT for name in names}) == ()


@pytest.mark.parametrize(
    ("path", "found"),
    [
        ("/io/third_party/wibble/a.cc", [("wibble", None)]),
        ("/build/_deps/wibble-src/a.c", [("wibble", None)]),
        ("external/com_google_re2/re2/dfa.cc", [("RE2", None)]),
        ("/tmp/libpng-1.6.43/pngread.c", [("libpng", "1.6.43")]),
        ("third_party/boringssl-with-bazel/ssl/s3.cc", [("BoringSSL", None)]),
        ("../../../libnice/agent/agent.c", [("libnice", None)]),
        ("../src/wibble/a.c", []),
        ("third_party/pkg/a.cc", []),
        ("/io/external/wibble/a.cc", []),
        ("/io/third_party/wibble/a.h", []),
    ],
)
def test_a_source_path_names_a_folder_of_foreign_code(linux, path, found):
    listed = components(linux, f'EXPORT const char *file = "{path}";')

    assert [(component.name, component.version) for component in listed] == found


@pytest.mark.parametrize(("crate", "found"), [("zlib-rs", False), ("libz-sys", True)])
def test_a_translation_into_rust_is_not_the_original(linux, crate, found):
    texts = ["invalid distance too far back", "invalid literal/lengths set"]
    texts.append(f"/.cargo/registry/src/index/{crate}-0.5.1/src/lib.rs")
    source = "EXPORT const char *texts[] = {" + ", ".join(f'"{text}"' for text in texts) + "};"

    assert ("zlib" in [component.name for component in components(linux, source)]) == found


@pytest.mark.parametrize(("calls", "is_within"), [("", True), ("CALLS(pixman_image_ref)", False)])
def test_a_dependency_is_implied_only_if_it_is_not_imported(linux, calls, is_within):
    source = f'EXPORT char *_cairo_name = "cairo"; {calls}'
    wheel = linux.wheel("pkg", linux.library("pkg/libcairo.so.2", source))

    assert ("pixman" in [c.name for c in symscope.licenses(wheel).components]) == is_within


def test_symbols_that_the_catalogue_explains_make_no_second_library(linux):
    source = WIBBLE.replace("wibble", "png_read")

    found = components(linux, source, {f"{LICENSES}/LICENSE.png_read": TEXT})

    assert [component.name for component in found if component.name != "zlib"] == ["libpng"]


def test_a_path_among_the_signatures_is_also_known_with_backslashes(linux):
    source = r'EXPORT const char *files[] = {"crypto\\ex_data.c", "crypto\\evp\\digest.c"};'

    assert [component.name for component in components(linux, source)] == ["OpenSSL"]


def test_python_that_comes_with_a_vendored_library_does_not_make_it_the_packages_own(linux):
    source = 'EXPORT const char *file = "/io/3rdparty/wibble/a.cc";'

    (found,) = components(linux, source, {"pkg/3rdparty/wibble/__init__.py": ""})

    assert found.name == "wibble"


@pytest.mark.parametrize(("crate", "found"), [("zlib-rs", False), ("libz-sys", True)])
def test_an_sbom_also_tells_of_a_translation(linux, crate, found):
    source = 'char *texts[] = {"invalid distance too far back", "invalid literal/lengths set"};'
    sbom = json.dumps({"components": [{"name": crate, "purl": f"pkg:cargo/{crate}@1"}]})

    listed = components(linux, source, {"pkg-1.0.dist-info/sboms/rust.json": sbom})

    assert ("zlib" in [component.name for component in listed]) == found


def test_each_tree_sitter_grammar_is_a_library(linux):
    symbols = ("c_sharp", "wibble", "wibble_external_scanner_scan")
    source = "".join(f"HIDDEN int tree_sitter_{name}(void) {{ return 1; }}" for name in symbols)

    found = components(linux, source + "CALLS(tree_sitter_imported)")

    assert [component.name for component in found] == ["tree-sitter-c-sharp", "tree-sitter-wibble"]


@pytest.mark.parametrize(
    ("how", "found"), [("static", True), ("codec imported", False), ("FFmpeg imported", False)]
)
def test_a_static_ffmpeg_holds_what_it_was_configured_with(linux, how, found):
    source = 'EXPORT const char *texts[] = {"--prefix=/ --enable-libwibble", "Lavc61", "Lavf61"};'
    source += "CALLS(avcodec_open2)" * (how == "FFmpeg imported")
    needs = [linux.library("libwibble.so.3")] * (how == "codec imported")
    wheel = linux.wheel("pkg", linux.extension("pkg.ext", source, needs=needs))

    assert ("libwibble" in [c.name for c in symscope.licenses(wheel).components]) == found


def test_a_program_among_the_tests_is_shipped_though_check_leaves_it_unread(linux):
    wheel = linux.wheel("pkg", linux.extension("pkg.ext"), linux.library("pkg/tests/tool", FROB))

    assert "Frob" in [component.name for component in symscope.licenses(wheel).components]
    assert symscope.check(wheel).analysed[0].binaries == 1


def test_many_uses_of_a_header_only_librarys_types_need_no_notice(linux):
    uses = "".join(f"EXPORT int {name}(DLTensor *) {{ return 1; }}" for name in "abc")

    (found,) = components(linux, f"struct DLTensor; {uses}", cxx=True)

    assert found.name == "DLPack"


def texts(*literals):
    listed = ", ".join(map(json.dumps, literals))
    return f"EXPORT const char *const all[] = {{{listed}}};"


def names(linux, source, files=None):
    return [component.name for component in components(linux, source, files)]


def test_one_string_is_enough_where_an_entry_says_so(linux):
    assert names(linux, texts("(a: numpy.ndarray[numpy.float64[m, n]]) -> None")) == ["Eigen"]


@pytest.mark.parametrize(("rest", "expected"), [("", ["Frob", "Tiny"]), ("more text" * 40, [])])
def test_messages_among_rusts_count_only_if_they_end_as_cs_do(linux, rest, expected):
    messages = (f"frob: {text}{rest}" for text in ("the widget is jammed", "out of sprockets"))

    assert names(linux, texts("/rustc/0123/library/core/src/fmt.rs", *messages)) == expected


@pytest.mark.parametrize(
    "path",
    [
        "https://frob.example/deps/frob/src/frob.c",
        "/gcc/libstdc++-v3/src/c++17/fast_float/fast_float.h",
        "/usr/include/tbb/concurrent_queue.h",
        "/usr/include/absl/container/flat_hash_map.h",
        "/pkg/vendor/build/parser.c",
        "third_party/llvm/compiler-rt/lib/builtins/divti3.c",
    ],
)
def test_a_path_that_only_looks_like_a_librarys_is_no_evidence(linux, path):
    assert names(linux, texts(path)) == []


@pytest.mark.parametrize(
    "path", ["/_deps/frobrepo-src/a.c", "/_deps/my_frob-src/a.c", "/_deps/mine-src/src/frob/a.c"]
)
def test_another_name_for_a_known_librarys_folder_adds_none(linux, path):
    source = texts(path, "frob: the widget is jammed", "frob: out of sprockets")

    assert names(linux, source) == ["Frob", "Tiny"]


def test_a_licence_file_alone_counts_for_a_library_that_has_no_strings(linux):
    assert names(linux, "", {f"{LICENSES}/LICENSE.pffft": TEXT}) == ["PFFFT"]


def test_not_if_the_file_came_with_another_librarys_sources(linux):
    assert names(linux, "", {"pkg/external/eigen/COPYING.pffft": TEXT}) == []


def test_a_bundled_file_may_carry_the_packages_name(linux):
    wheel = linux.wheel("pkg", linux.library("pkg.libs/libzstd-pkg-0123abcd.so.1"))

    assert [found.name for found in symscope.licenses(wheel).components] == ["zstd"]


@pytest.mark.parametrize(
    ("base", "part", "is_linked", "expected"),
    [
        ("libzstd-0123abcd.so.1.5.7", "libzstream-0123abcd.so.1.5.7", True, ["zstd"]),
        ("libQQcore-0123abcd.so.8.1", "libQQbin-0123abcd.so.8.1", True, ["libQQcore"]),
        ("libQQcore-0123abcd.so.8.1", "libQQbin-0123abcd.so.8.1", False, ["libQQbin", "libQQcore"]),
        ("libQQcore-0123abcd.so.8.1", "libQQbin-0123abcd.so.2.0", True, ["libQQbin", "libQQcore"]),
        ("libQQcore-0123abcd.so.8.1", "libwib-0123abcd.so.8.1", True, ["libQQcore", "libwib"]),
    ],
)
def test_the_bundled_files_of_one_project_are_one_component(linux, base, part, is_linked, expected):
    lower = linux.library(f"pkg.libs/{base}")
    upper = linux.library(f"pkg.libs/{part}", needs=[lower] if is_linked else [])
    found = symscope.licenses(linux.wheel("pkg", lower, upper)).components

    assert [component.name for component in found] == expected
    assert sum(len(component.files) for component in found) == 2


def test_a_bundled_file_named_after_the_library_within_it_adds_none(linux):
    wheel = linux.wheel("pkg", linux.library("pkg.libs/libfrob_lib-0123abcd.so.1", FROB))

    assert [found.name for found in symscope.licenses(wheel).components] == ["Frob", "Tiny"]


@pytest.mark.parametrize(("function", "expected"), [("_zip_open", ["libzip"]), ("ZIP_Open", [])])
def test_a_file_that_only_has_a_librarys_name_is_not_it(linux, function, expected):
    source = texts("some data") + f"EXPORT int {function}(void) {{ return 1; }}"
    wheel = linux.wheel("pkg", linux.library("pkg/lib/libzip.so", source))

    assert [found.name for found in symscope.licenses(wheel).components] == expected


@pytest.mark.parametrize("path", ["/io/third_party/wibble/a.h", "/io/contrib/wibble/a.c"])
def test_symbols_confirm_a_folder_that_leaves_doubt(linux, path):
    assert names(linux, texts(path) + WIBBLE) == ["wibble"]
    assert names(linux, texts(path) + WIBBLE + "CALLS(wibble_imported)") == []


def test_so_does_a_namespace(linux):
    source = 'namespace WibBle { const char *file() { return "/io/extern/wib_ble/a.hpp"; } }'

    assert [found.name for found in components(linux, source, cxx=True)] == ["wib_ble"]


def test_a_folder_may_carry_the_packages_name(linux):
    assert names(linux, texts("/vcpkg/buildtrees/pkg-wibble/src/a.c")) == ["wibble"]
    assert names(linux, texts("../subprojects/pkg-core/src/a.c")) == ["pkg-core"]


def test_a_folder_that_holds_a_known_release_adds_no_library(linux):
    path = "/3rd_party/build.x64/frob-1.2/a.c"

    assert names(linux, texts(path)) == ["Frob", "Tiny"]


@pytest.mark.parametrize(
    ("file", "expected"),
    [
        ("libpkg_common-0123abcd.so", []),
        ("libetcd_wrapper-0123abcd.so", []),
        ("libpkg_common-0123abcd.so.2", ["libpkg_common"]),
    ],
)
def test_a_bundled_file_may_be_the_packages_own(linux, file, expected):
    wheel = linux.wheel("pkg", linux.library(f"pkg.libs/{file}"))

    assert [found.name for found in symscope.licenses(wheel).components] == expected


def test_a_forks_bundled_file_does_not_add_the_original(linux):
    source = WIBBLE.replace("wibble", "jsimd")
    wheel = linux.wheel("pkg", linux.library("pkg.libs/libjpeg-0123abcd.so.62", source))

    assert [found.name for found in symscope.licenses(wheel).components] == ["libjpeg-turbo"]


def test_a_program_is_not_the_library_of_its_name(linux):
    source = texts("some data") + "EXPORT int run(void) { return 1; }"
    wheel = linux.wheel("pkg", linux.library("pkg/bin/uv", source))

    assert symscope.licenses(wheel).components == ()


def test_a_module_that_mypyc_compiled_is_no_c_library(linux):
    source = WIBBLE.replace("wibble_", "wibble___")

    assert names(linux, source, {f"{LICENSES}/wibble.txt": TEXT}) == []


def test_a_static_variable_is_no_private_namespace(linux):
    source = "static volatile int diff_fmt; EXPORT int get() { return diff_fmt; }"

    assert components(linux, source, cxx=True) == ()


def test_pointers_to_a_librarys_functions_are_not_the_library(linux):
    source = "".join(f"HIDDEN void *frob_{name}_ptr;" for name in ("open", "read", "close"))

    assert names(linux, source) == []
    assert names(linux, source.replace("_ptr", "")) == ["Frob", "Tiny"]


def test_the_parts_of_a_project_unpacked_into_vendor_are_no_libraries(linux):
    assert names(linux, texts("/src/vendor/Parser/tokenizer.c")) == []


@pytest.mark.parametrize(
    ("path", "expected"),
    [("caml/skiplist.h", []), ("/src/third_party/one/skiplist.h", ["skiplist"])],
)
def test_a_lone_header_among_a_projects_own_is_no_library(linux, path, expected):
    assert names(linux, texts(path)) == expected
